#include "dense/fields.h"

#include <fmt/core.h>

#include "core/algebra.h"
#include "core/error.h"
#include "dense/unfold.h"
#include "warp/rasters.h"

namespace voxwarp {
namespace {

/// Takes displacements, and stores them in a field or subtracts them from it.
class FieldSink : public VoxelSink {
 public:
  FieldSink(std::shared_ptr<Field> field, bool subtracts)
      : field_(std::move(field)), next_(field_->vectors.data()), subtracts_(subtracts) {}

  std::shared_ptr<const void> keeper() override { return subtracts_ ? nullptr : field_; }

  void append(std::span<const std::byte> rows) override {
    const int dimension = field_->grid.dimension;
    const auto* values = reinterpret_cast<const float*>(rows.data());
    for (const float* end = values + rows.size() / sizeof(float); values != end;
         values += dimension, ++next_) {
      const Field::Vector given{values[0], values[1], dimension == 3 ? values[2] : 0, 0};
      for (int axis = 0; axis < 4; ++axis)
        (*next_)[axis] = subtracts_ ? (*next_)[axis] - given[axis] : given[axis];
    }
  }

 private:
  std::shared_ptr<Field> field_;
  Field::Vector* next_;
  bool subtracts_;
};

/// The caller must tell the dispatcher of any change that it makes to the result.
std::shared_ptr<Field> new_field(const Chain& chain, const Grid& grid, bool inverse, RunContext& context) {
  auto field = std::make_shared<Field>(grid);
  FieldSink sink(field, false);
  warp_into({.name = "the field",
             .grid = grid,
             .chain = chain,
             .output = ResampleOutput::displacement,
             .inverse = inverse},
            sink, context);
  return field;
}

}  // namespace

FieldPtr sampled_field(const Chain& chain, const Grid& grid, bool inverse, RunContext& context) {
  return new_field(chain, grid, inverse, context);
}

FieldPtr composed(const FieldPtr& first, const FieldPtr& second, RunContext& context) {
  if (first->grid.dimension != second->grid.dimension)
    throw InputError("a 2D field and a 3D field cannot be composed");
  return sampled_field({{FieldLink{first}}, {with_held_edge(second)}}, first->grid, false, context);
}

FieldPtr inverted(const FieldPtr& field, RunContext& context) {
  return sampled_field({{with_held_edge(field)}}, field->grid, true, context);
}

FieldPtr weighted_sum(std::span<const FieldPtr> fields, std::span<const double> weights,
                      RunContext& context) {
  const Grid& grid = fields.front()->grid;
  for (const FieldPtr& field : fields) {
    if (!same_voxels(field->grid, grid)) throw InputError("fields must lie on one grid to be averaged");
  }
  // The sum needs no geometry, so the numbers go through in pieces that fit any device.
  constexpr std::int64_t kRow = 32 * kAlgebraRow, kMostRows = 4096;
  const std::int64_t count = 4 * grid.count(), rows = std::min(kMostRows, divide_up(count, kRow));
  const auto footprint = [&](int) {
    Footprint needed;
    needed.fixed.add(kSummedParts * kFloatBytes);
    needed.fixed.add(rows * kRow * kFloatBytes, 2);
    return needed;
  };
  auto sum = std::make_shared<Field>(grid);
  std::int64_t done = 0;
  context.dispatcher.forget_volumes();
  context.dispatcher.run("a sum of fields", footprint, [&](const Executor& executor) {
    const std::unique_ptr<Algebra> algebra = executor.backend.algebra(2, {kRow, rows, 1});
    const LayersPtr term = algebra->make(1);
    std::vector<float> piece(rows * kRow);
    for (; done < count; done += std::ssize(piece)) {
      context.log.observer().progress("a sum of fields",
                                      static_cast<double>(done) / static_cast<double>(count));
      const std::int64_t length = std::min(std::ssize(piece), count - done);
      const LayersPtr total = algebra->make(1);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        std::copy_n(reinterpret_cast<const float*>(fields[i]->vectors.data()) + done, length, piece.data());
        algebra->write(*term, 0, piece.data());
        algebra->apply(Operator::add_scaled, {total.get(), term.get()},
                       portable::make4(static_cast<float>(weights[i]), 1, 0, 0));
      }
      algebra->read(*total, 0, piece.data());
      std::copy_n(piece.data(), length, reinterpret_cast<float*>(sum->vectors.data()) + done);
    }
  });
  return sum;
}

void take_out_folds(const std::shared_ptr<Field>& field, const Mat3& linear, RunContext& context) {
  const Timers::Scope timer(context.log.timers(), "unfolding");
  const auto [strength, relaxed] = unfold(*field, linear, context.log.observer());
  if (strength == 1) return context.dispatcher.amend_mirror(field, relaxed);
  context.dispatcher.drop_mirror(field);
  context.log.warn(fmt::format(
      "the deformation would have folded, and was weakened to {:.0f}% of its strength; raise --smoothness",
      100 * strength));
}

Link added_field(const Chain& whole, const Chain& before, const Grid& grid, RunContext& context) {
  const Affine linear = linear_part(before);
  // The linear part goes first, in double precision: it may be far larger than the rest.
  const auto less_linear = [&](Chain chain) {
    const Affine opposite{2 * Mat3::Identity() - linear.matrix, -linear.offset};
    chain.push_back({affine_link(opposite, grid.dimension, grid.centre()), Combination::add});
    return chain;
  };
  const std::shared_ptr<Field> field = new_field(less_linear(whole), grid, false, context);
  take_out_folds(field, linear.matrix, context);
  if (!is_linear(before)) {
    context.dispatcher.drop_mirror(field);
    FieldSink sink(field, true);
    warp_into({"the field", grid, less_linear(before), ResampleOutput::displacement}, sink, context);
  }
  return {FieldLink{field}, Combination::add};
}

Link added_field_shape(const Grid& grid) {
  const auto field = std::make_shared<Field>(Grid{});
  field->grid = grid;
  return {FieldLink{field}, Combination::add};
}

}  // namespace voxwarp
