// The inner loops, compiled once for each instruction set. Each call handles a block or a row, so the cost of
// calling through a pointer vanishes.
#pragma once

#include <complex>
#include <string>

#include "core/metric_layout.h"
#include "core/resample_layout.h"
#include "core/rigidity.h"
#include "ray_job.h"

namespace voxwarp::cpu {

/// Samples pass from stage to stage in blocks of this many, which stay in the first-level cache.
constexpr int kBlock = 64;
/// The samples that are drawn and sorted together.
constexpr int kBlocksPerBatch = 64;
constexpr int kBatch = kBlock * kBlocksPerBatch;

template <class T>
struct alignas(64) Column {
  T& operator[](int i) { return at[i]; }
  const T& operator[](int i) const { return at[i]; }
  T at[kBlock];
};
using Floats = Column<float>;
using Ints = Column<std::int32_t>;
/// x, y and z of each sample.
using Triple = std::array<Floats, 3>;

struct VolumeView {
  VolumeView() = default;
  explicit VolumeView(const Image& image)
      : voxels(image.voxels.data()),
        size{static_cast<int>(image.grid.size[0]), static_cast<int>(image.grid.size[1]),
             static_cast<int>(image.grid.size[2])},
        plane(image.grid.size[0] * image.grid.size[1]) {}

  const float* voxels = nullptr;
  std::array<int, 3> size{};
  std::int64_t plane = 0;
};

/// Lanes past `count` hold harmless values and count as invalid.
struct SampleBlock {
  // Drawn once a set.
  Triple index;  ///< For a geometric term it then becomes the miss: T(x) less the target, but for the active
                 ///< link.
  Triple base;
  Triple input;
  Floats fixed;
  int count;
  int first_plane, last_plane;  ///< Bounds on the lattice planes (rows in 2D) at which supports start.

  // Measured at the current parameters.
  Triple gradient;  ///< Physical, and zero where the sample is invalid.
  Floats moving;    ///< The intensity or, with a histogram, the position on its moving axis.
  Floats bent;      ///< 1 where bending counts.
  std::array<float, portable::kTotalCount> totals;
  portable::Affine4 pull;  ///< For a linear link: this block's share of the gradient by each entry.
};

/// What a metric's kernels read.
struct MetricJob {
  const MetricLayout* layout = nullptr;
  VolumeView fixed, moving;
  const std::uint32_t* fixed_mask = nullptr;
  const std::uint32_t* moving_mask = nullptr;
  const std::uint32_t* foreground = nullptr;

  // These change from one evaluation to the next.
  const float* points = nullptr;  ///< Of the active lattice or spline kernel.
  portable::Affine4 change{};     ///< Of the active linear link.
  portable::MomentFit fit{};
  const float* table = nullptr;  ///< The weight of each histogram cell.
  float bending_factor = 0;
};

struct RigidityJob {
  portable::Rigidity constants{};
  int dimension = 3;
  int count = 0;  ///< Of control points.
  const portable::float4* points = nullptr;
  const float* fixed = nullptr;
  const float* moving = nullptr;
  portable::float4* adjoints = nullptr;
};

/// The sums of g P last, and of g P g.
struct StepSums {
  double inner = 0, square = 0;
};

struct ResampleJob {
  const ResampleLayout* layout = nullptr;
  int dimension = 3;
  ResampleOutput output = ResampleOutput::image;
  VolumeView moving;
  Interpolation interpolation;
  float default_value = 0;
  bool inverse = false;
  std::int64_t row_length = 0;  ///< Of the output grid.
  /// The address to prefetch for a sample in the first cell. A number, as it may lie off the volume.
  std::uintptr_t ahead = 0;
  std::optional<IntensityWindow> window;
};

/// The working memory of resample_row, which must start as zeros.
inline std::int64_t scratch_floats(const ResampleJob& job) { return 3 * (job.row_length + kBlock); }

constexpr int kRowsAtOnce = 4;
constexpr int kMostTapsAtOnce = 31;
constexpr int kLineMargin = 16;

/// The lines that a filter takes side by side.
constexpr std::int64_t kStrip = 64;

/// The kernel sum over waves of cosine Re(pole^|n|) + sine Im(pole^|n|).
struct Recursion {
  struct Wave {
    std::complex<float> pole;
    std::complex<float> settled;  ///< 1 / (1 - pole): the state after a long run of ones.
    float cosine, sine;
  };
  std::array<Wave, 2> waves;
  float centre;  ///< The kernel at 0.
};

struct RangeTotals {
  float lowest = std::numeric_limits<float>::max();
  float highest = std::numeric_limits<float>::lowest();
  double sum = 0;
  std::int64_t count = 0;
};

struct Kernels {
  /// out[x] = sum of taps[k] rows[k][x], for symmetric taps. `out` is none of the rows.
  void (*combine_rows)(const float* const* rows, std::span<const float> taps, float* out, std::int64_t width);
  /// The same for kRowsAtOnce successive outputs, which share most of their loads: output j starts at
  /// rows[j]. It takes an odd number of taps up to kMostTapsAtOnce, and a width of at least 8.
  void (*combine_four)(const float* const* rows, std::span<const float> taps, float* const* out,
                       std::int64_t width);
  /// Filters `count` lines along their length, with taps as for combine_four. The lines start `pitch` floats
  /// apart on whole vectors, with kLineMargin floats before and after each, which it fills from the ends.
  /// Meanwhile it fetches as many floats from the address `ahead`, which may lie anywhere.
  void (*filter_lines)(float* lines, std::int64_t pitch, int count, std::span<const float> taps, float* out,
                       std::int64_t width, std::uintptr_t ahead);
  /// Deals `pairs` pairs of values into two rows, which must have room for whole vectors.
  void (*deal_pairs)(const float* in, std::int64_t pairs, float* even, float* odd);
  /// Filters, in place, `width` lines that lie side by side in rows of kStrip floats. `scratch` is as large.
  /// Meanwhile it fetches the rows of the next strip, which start at `next`.
  void (*recurse)(const Recursion& recursion, float* strip, std::int64_t length, std::int64_t width,
                  float* scratch, const float* next, std::int64_t next_stride);
  void (*transpose)(const float* in, std::int64_t in_stride, std::int64_t rows, std::int64_t columns,
                    float* out, std::int64_t out_stride);
  /// Adds the voxels of one row, from `start` on, that lie in the mask.
  void (*range_row)(const float* voxels, const Index3& start, std::int64_t count,
                    const portable::MaskShape& mask, const std::uint32_t* words, RangeTotals& totals);
  void (*resample_row)(const ResampleJob& job, const Index3& start, std::int64_t count, float* scratch,
                       float* out);
  void (*trace_tile)(const RayJob& job, int left, int top);

  /// Fills the blocks of up to kBatch samples of one set. Blocks that a mask leaves unused get count 0.
  void (*draw)(const MetricJob& job, std::uint32_t set, std::uint32_t first, int count, SampleBlock* blocks);
  /// Maps a block and reads the moving image. Adds to `histogram` unless that is null.
  void (*measure)(const MetricJob& job, SampleBlock& block, portable::float4* adjoints, double* histogram);
  /// Turns a joint histogram into the table of weights, and returns the cost. It adds up and clears `copies`,
  /// whose cells are followed by room for a vector, as are the table's.
  float (*weigh_histogram)(const portable::Similarity& similarity, std::span<double* const> copies,
                           double samples, float weight, float* table);
  /// For a spline kernel, this serves the affine part, and turns the gradients into forces for pull_landmark.
  void (*pull_linear)(const MetricJob& job, SampleBlock& block);
  /// A block's share of the gradient by the weight of one landmark.
  portable::float4 (*pull_landmark)(const MetricJob& job, const SampleBlock& block, int landmark);
  /// Adds a block's share of the gradient to the lattice planes in [first_plane, end_plane).
  void (*scatter)(const MetricJob& job, const SampleBlock& block, const portable::float4* adjoints,
                  int first_plane, int end_plane, float* gradient);
  /// parameters -= gain P g; last = g. `scales` may be null.
  StepSums (*step)(const float* gradient, const float* scales, float gain, std::int64_t count,
                   float* parameters, float* last);

  /// Maps `index`, which may be the block's own, into one frame of a series.
  void (*measure_frame)(const MetricJob& job, bool displacement_only, const Triple& index,
                        SampleBlock& block);
  /// Adds the inner product of `own` and each of the others to its sum.
  void (*add_products)(const Floats& own, std::span<const Floats> others, double* sums);
  void (*blend_columns)(std::span<const Floats> columns, const float* weights, Floats& out);

  portable::float4 (*measure_rigidity)(const RigidityJob& job, int begin, int end);
  void (*gather_rigidity)(const RigidityJob& job, int begin, int end, float scale,
                          portable::float4* gradient);
};

/// Throws Error if there is no such instruction set here. An empty name is the best.
const Kernels& kernels_for(const std::string& instruction_set);

}  // namespace voxwarp::cpu
