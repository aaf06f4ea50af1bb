// The two passes of portable/rigidity.h, over ranges of control points.

inline float4 measure_rigidity(const RigidityJob& job, int begin, int end) {
  const portable::Rigidity r = job.constants;
  float4 sum = portable::zero4();
  for (int point = begin; point < end; ++point) {
    sum += job.dimension == 2 ? portable::measure_rigidity(&r, job.points, job.fixed, job.moving, 2, point,
                                                           job.count, job.adjoints)
                              : portable::measure_rigidity(&r, job.points, job.fixed, job.moving, 3, point,
                                                           job.count, job.adjoints);
  }
  return sum;
}

inline void gather_rigidity(const RigidityJob& job, int begin, int end, float scale, float4* gradient) {
  const portable::Rigidity r = job.constants;
  for (int point = begin; point < end; ++point) {
    gradient[point] =
        scale * (job.dimension == 2 ? portable::gather_rigidity(&r, job.adjoints, 2, point, job.count)
                                    : portable::gather_rigidity(&r, job.adjoints, 3, point, job.count));
  }
}
