// The operators of dense registration. Each makes the voxels of one Spot, and reads neighbours only from
// layers that it does not write. Displacements are in voxels, which are cubes.
//
// This file has no guard: the CPU includes it once for each instruction set. Its includer provides
//
//   Lanes, all(x)                          a float for each voxel of a Spot; a constant
//   get(s, layers, channel), put(..., v)   the Spot's own voxels
//   near(s, layers, channel, dx, dy, dz)   their neighbours, holding the edge
//   Cell, find_cell(s, shift, cell)        where the voxels land, holding the edge
//   read_cell(s, cell, layers, channel)    linear interpolation there
//   root, larger, smaller, exponential
//   OPERATOR(name)                         a function of (s, a, b, c, d, e, k), in which DIM is a constant

#define FEATURES (DIM == 3 ? 12 : 6)
#define ALONG(axis, by) (axis) == 0 ? (by) : 0, (axis) == 1 ? (by) : 0, (axis) == 2 ? (by) : 0
#define SLOPE(layers, channel, axis) \
  ((near(s, layers, channel, ALONG(axis, 1)) - near(s, layers, channel, ALONG(axis, -1))) * all(0.5f))

/// b = (a, a^2).
OPERATOR(square) {
  const Lanes value = get(s, a, 0);
  put(s, b, 0, value);
  put(s, b, 1, value * value);
}

/// Warps the moving image b by the field a into c. With the fixed image d, e = (c, c^2, c d).
OPERATOR(warp_moments) {
  const Lanes shift[3] = {get(s, a, 0), get(s, a, 1), DIM == 3 ? get(s, a, 2) : all(0.0f)};
  Cell cell;
  find_cell(s, shift, &cell);
  const Lanes warped = read_cell(s, &cell, b, 0);
  put(s, c, 0, warped);
  put(s, e, 0, warped);
  put(s, e, 1, warped * warped);
  put(s, e, 2, warped * get(s, d, 0));
}

/// From the local means a of warp_moments and b of square, with weights c: d = covariance^2 / (variance
/// variance), and a = the three factors of its derivative. k[0] is added to each variance.
OPERATOR(correlate) {
  const Lanes moving = get(s, a, 0);
  const Lanes fixed = get(s, b, 0);
  const Lanes covariance = get(s, a, 2) - fixed * moving;
  const Lanes fixed_variance = larger(get(s, b, 1) - fixed * fixed, all(0.0f)) + all(lane(k, 0));
  const Lanes moving_variance = larger(get(s, a, 1) - moving * moving, all(0.0f)) + all(lane(k, 0));
  const Lanes gain = covariance / moving_variance;
  const Lanes of_fixed = get(s, c, 0) * gain / fixed_variance;
  const Lanes of_moving = of_fixed * gain;
  put(s, d, 0, of_fixed * covariance);
  put(s, a, 0, of_fixed);
  put(s, a, 1, of_moving);
  put(s, a, 2, of_moving * moving - of_fixed * fixed);
}

/// From the local means a of correlate's factors, the fixed image b and the warped one c: a = half the
/// gradient of the summed correlation by a displacement that is applied before the field.
OPERATOR(correlation_force) {
  const Lanes by_value = get(s, a, 0) * get(s, b, 0) - get(s, a, 1) * get(s, c, 0) + get(s, a, 2);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis)
      put(s, a, axis, axis < DIM ? by_value * SLOPE(c, 0, axis) : all(0.0f));
}

/// b = the squared differences between those neighbours of a, k[0] voxels away, that lie on different axes:
/// the self-similarity context of Heinrich et al. (2013). In 2D, opposite neighbours are compared too.
OPERATOR(compare_neighbours) {
  const int reach = (int)lane(k, 0);
  Lanes around[6];
  VW_UNROLL for (int i = 0; i < 2 * DIM; ++i) around[i] =
      near(s, a, 0, ALONG(i / 2, i % 2 == 0 ? -reach : reach));
  int channel = 0;
  VW_UNROLL for (int i = 0; i < 2 * DIM; ++i) {
    VW_UNROLL for (int j = 0; j < i; ++j) {
      const Lanes difference = around[i] - around[j];
      if (DIM == 2 || i / 2 != j / 2) put(s, b, channel++, difference * difference);
    }
  }
}

/// Turns the local means a of compare_neighbours into descriptors, which no change of contrast alters. k[0]
/// is a floor on their mean, below which noise fades to a flat descriptor.
OPERATOR(describe) {
  Lanes least = get(s, a, 0);
  Lanes total = all(0.0f);
  for (int channel = 0; channel < FEATURES; ++channel) {
    least = smaller(least, get(s, a, channel));
    total = total + get(s, a, channel);
  }
  const Lanes scale = all(1.0f) / (larger(total * all(1.0f / FEATURES) - least, all(0.0f)) + all(lane(k, 0)));
  for (int channel = 0; channel < FEATURES; ++channel)
    put(s, a, channel, exponential((least - get(s, a, channel)) * scale));
}

/// Warps the descriptors b by the field a into c.
OPERATOR(warp_features) {
  const Lanes shift[3] = {get(s, a, 0), get(s, a, 1), DIM == 3 ? get(s, a, 2) : all(0.0f)};
  Cell cell;
  find_cell(s, shift, &cell);
  VW_ROLLED for (int channel = 0; channel < FEATURES; ++channel)
      put(s, c, channel, read_cell(s, &cell, b, channel));
}

/// From the fixed descriptors b, the warped ones c and weights d: e = minus their squared distance, and a =
/// half its gradient.
OPERATOR(feature_force) {
  Lanes force[3] = {all(0.0f), all(0.0f), all(0.0f)};
  Lanes distance = all(0.0f);
  for (int channel = 0; channel < FEATURES; ++channel) {
    const Lanes difference = get(s, b, channel) - get(s, c, channel);
    distance = distance + difference * difference;
    VW_UNROLL for (int axis = 0; axis < DIM; ++axis) force[axis] =
        force[axis] + difference * SLOPE(c, channel, axis);
  }
  const Lanes weight = get(s, d, 0);
  put(s, e, 0, all(0.0f) - weight * distance);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) put(s, a, axis, weight * force[axis]);
}

/// b = the length of the force a, times the weights c.
OPERATOR(measure_force) {
  Lanes square_sum = all(0.0f);
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) square_sum =
      square_sum + get(s, a, axis) * get(s, a, axis);
  put(s, b, 0, root(square_sum) * get(s, c, 0));
}

/// Turns the force a into a step, and a into the field c applied after that step. b holds the running means
/// of the force and, last, of its square. k = (how much of each is new: the force, the square; a floor under
/// the root of the square; the length of a step whose force is steady).
OPERATOR(take_step) {
  Lanes step[3];
  Lanes square_sum = all(0.0f);
  Lanes step_square = all(1e-30f);
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) {
    const Lanes force = get(s, a, axis);
    square_sum = square_sum + force * force;
    step[axis] = get(s, b, axis) + (force - get(s, b, axis)) * all(lane(k, 0));
    step_square = step_square + step[axis] * step[axis];
    put(s, b, axis, step[axis]);
  }
  const Lanes power = get(s, b, DIM) + (square_sum - get(s, b, DIM)) * all(lane(k, 1));
  put(s, b, DIM, power);
  // Half a voxel at most, which keeps a step invertible and its landing place among the nearest neighbours.
  const Lanes scale =
      smaller(all(lane(k, 3)) / (root(power) + all(lane(k, 2))), all(0.5f) / root(step_square));
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) step[axis] = step[axis] * scale;
  VW_UNROLL for (int channel = 0; channel < DIM; ++channel) {
    const Lanes here = get(s, c, channel);
    Lanes moved = here + step[channel];
    VW_UNROLL for (int axis = 0; axis < DIM; ++axis) {
      moved = moved + larger(step[axis], all(0.0f)) * (near(s, c, channel, ALONG(axis, 1)) - here) +
              smaller(step[axis], all(0.0f)) * (here - near(s, c, channel, ALONG(axis, -1)));
    }
    put(s, a, channel, moved);
  }
}

#undef FEATURES
#undef ALONG
#undef SLOPE
