// The part of a back end that dense registration is written over: resident images of one size, filters, and
// the operators of portable/dense.h. Work is queued; only a read waits.
#pragma once

#include <memory>
#include <span>

#include "core/field.h"
#include "core/filter.h"
#include "core/image.h"
#include "core/portable/base.h"

namespace voxwarp {

/// Rows are a whole number of the widest vectors, so that operators have no tails.
constexpr std::int64_t kAlgebraRow = 8;

/// Calls X for each operator.
#define VOXWARP_OPERATORS(X) \
  X(add_scaled)              \
  X(warp_layers)             \
  X(square)                  \
  X(warp_moments)            \
  X(correlate)               \
  X(correlation_force)       \
  X(compare_neighbours)      \
  X(describe)                \
  X(difference_force)        \
  X(remove_along)            \
  X(measure_force)           \
  X(take_step)

enum class Operator {
#define VOXWARP_NAME(name) name,
  VOXWARP_OPERATORS(VOXWARP_NAME)
#undef VOXWARP_NAME
};

/// Whether an operator looks at this operand only at the voxels that it is making. A back end can then finish
/// smoothing the operand in the operator's own pass over memory. False is always safe.
constexpr bool stays_at_own_voxels(Operator what, int operand) {
  switch (what) {
    case Operator::warp_layers:
    case Operator::warp_moments:
    case Operator::correlate:
    case Operator::correlation_force:
    case Operator::describe:
    case Operator::remove_along:
    case Operator::measure_force:
    case Operator::take_step: return operand == 0;
    default: return false;
  }
}

constexpr int kMaxOperands = 5;
/// A device brings a sum home in at most this many parts.
constexpr std::int64_t kSummedParts = 1024;

/// The channels of a self-similarity descriptor.
constexpr int feature_count(int dimension) { return dimension == 3 ? 12 : 6; }

/// Several channels, one after the other.
class Layers {
 public:
  explicit Layers(int count) : channels(count) {}
  virtual ~Layers() = default;
  const int channels;
};
using LayersPtr = std::unique_ptr<Layers>;

class Sweeper;

class Algebra {
 public:
  virtual ~Algebra() = default;

  /// Of zeros. They must not outlive this.
  virtual LayersPtr make(int channels) = 0;
  /// Likewise, but with any contents.
  virtual LayersPtr scratch(int channels) = 0;
  /// One channel that shares the memory of an image, and so must be neither written nor smoothed.
  virtual LayersPtr hold(std::shared_ptr<const Image> image) = 0;
  virtual void write(Layers& layers, int channel, const float* voxels) = 0;
  virtual void read(const Layers& layers, int channel, float* voxels) = 0;
  /// Fills three channels with a displacement in voxels of `grid`, which has the algebra's size. The field
  /// may lie on any grid: it is read linearly, and holds its edge.
  virtual void write_field(Layers& layers, const FieldPtr& field, const Grid& grid) = 0;
  /// The displacement that the channels hold in voxels of `grid`, as a field on that grid.
  virtual FieldPtr read_field(const Layers& layers, const Grid& grid) = 0;
  /// Of one channel. Its digits do not depend on threads or launches.
  virtual double sum(const Layers& layers) = 0;

  /// Filters the first `channels` along each axis, in place, and may spoil the others. The filter has no
  /// stride.
  virtual void smooth(Layers& layers, int channels, const AxisFilter& filter) = 0;
  /// The operands and the constants come in the order of the operator's parameters.
  virtual void apply(Operator what, std::initializer_list<Layers*> operands, portable::float4 constants) = 0;

  /// More kernels over the same layers: see core/sweeper.h. It must not outlive this.
  virtual std::unique_ptr<Sweeper> sweeper() = 0;
};

}  // namespace voxwarp
