#include "dense/level.h"

#include <cmath>

#include "core/mapping.h"
#include "dense/force.h"

namespace voxwarp {
namespace {

AxisFilter smoothing(double sigma) {
  AxisFilter filter = gaussian(sigma);
  // The CPU then runs a recursion, whose cost does not grow with sigma.
  return filter.taps.size() > 30 ? deriche_gaussian(sigma) : filter;
}

/// Unit vectors at right angles, in voxels, along which a step would move a point off the free axes.
std::vector<Vec3> locked_directions(const Grid& grid, int free_axes) {
  std::vector<Vec3> locked;
  for (int axis = free_axes; axis < grid.dimension; ++axis) {
    Vec3 direction = grid.direction.row(axis);
    for (const Vec3& other : locked) direction -= other * other.dot(direction);
    locked.push_back(direction.normalized());
  }
  return locked;
}

Footprint dense_footprint(const Grid& grid, const DenseLevel& level, bool symmetric) {
  constexpr std::int64_t kTaps = 64 << 10;
  const std::int64_t layer = grid.count() * kFloatBytes;
  Footprint footprint;
  footprint.fixed.add(kSummedParts * kFloatBytes + kTaps);
  footprint.fixed.add(3 * layer);  // The filters' spare.
  for (int side = 0; side < (symmetric ? 2 : 1); ++side) {
    footprint.fixed.add(layer, 1 + std::ssize(level.channels));
    footprint.fixed.add(3 * layer, level.channels.size() > 1 ? 3 : 2);
    // The running means. The field in millimetres passes through before they are made, and after.
    footprint.fixed.add(4 * layer);
    for (const DenseChannel& channel : level.channels)
      footprint.fixed.add(force_buffers(channel, grid, symmetric));
  }
  return footprint;
}

/// The descent of one field: that into the moving images or, if `backward`, that into the fixed ones.
class FieldDescent {
 public:
  FieldDescent(Algebra& algebra, std::span<const DenseImages> pairs, const FieldPtr& start,
               const DenseLevel& level, bool backward)
      : algebra_(algebra),
        level_(level),
        grid_(pairs.front().grid()),
        update_filter_(smoothing(level.regulariser.update_mm / grid_.spacing[0])),
        field_filter_(smoothing(level.regulariser.field_mm / grid_.spacing[0])),
        locked_(locked_directions(grid_, level.free_axes)),
        similarity_(algebra.scratch(1)),
        field_(start ? algebra.scratch(3) : algebra.make(3)),
        force_(backward ? algebra.make(3) : algebra.scratch(3)),
        further_force_(level.channels.size() > 1 ? algebra.scratch(3) : nullptr) {
    if (start) algebra.write_field(*field_, start, grid_);
    means_ = algebra.make(grid_.dimension + 1);
    for (const DenseChannel& channel : level.channels) {
      const DenseImages& images = pairs[channel.pair];
      Term& term = terms_.emplace_back();
      term.weight = algebra.hold(images.weight);
      std::vector<ImagePtr> fixed, moving;
      for (const DenseImages& pair : pairs.subspan(channel.pair, channel.pairs)) {
        fixed.push_back(backward ? pair.moving : pair.fixed);
        moving.push_back(backward ? pair.fixed : pair.moving);
      }
      term.force = channel.pairs > 1 ? make_force(algebra, fixed, moving)
                                     : make_force(algebra, channel, fixed.front(), moving.front());
      term.total_weight = std::max(algebra.sum(*term.weight), 1.0);
    }
  }

  /// Aims at the other side's images as its field has deformed them.
  void follow(const FieldDescent& other) {
    for (const Term& term : terms_) term.force->deform_fixed(*other.field_);
  }

  /// Finds the smoothed force. With `measures`, which makes a device wait, it returns the cost.
  double evaluate(bool measures) {
    double cost = 0;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const Term& term = terms_[i];
      term.force->evaluate(*field_, *term.weight, i == 0 ? *force_ : *further_force_, *similarity_);
      if (measures) cost -= level_.channels[i].weight * algebra_.sum(*similarity_) / term.total_weight;
      if (i == 0) continue;
      // Steps do not depend on the scale of the force, so only the ratios of the weights matter.
      const auto ratio = static_cast<float>(level_.channels[i].weight / level_.channels[0].weight);
      algebra_.apply(Operator::add_scaled, {force_.get(), further_force_.get()},
                     portable::make4(ratio, 3, 0, 0));
    }
    for (const Vec3& locked : locked_)
      algebra_.apply(Operator::remove_along, {force_.get()}, to_float4(locked));
    algebra_.smooth(*force_, grid_.dimension, update_filter_);
    return cost;
  }

  /// Takes the other side's force off its own.
  void subtract(const FieldDescent& other) {
    algebra_.apply(Operator::add_scaled, {force_.get(), other.force_.get()},
                   portable::make4(-1, static_cast<float>(grid_.dimension), 0, 0));
  }

  /// Takes the opposite of the other side's force in place of one of its own.
  void oppose(const FieldDescent& other) {
    subtract(*this);
    subtract(other);
  }

  void step(int iteration) {
    constexpr float kNewForce = 0.3F, kNewSquare = 0.05F;
    if (iteration == 0) {
      // Scaling alone would make steps as long where there is nothing to follow as where there is an edge.
      const Term& first = terms_.front();
      algebra_.apply(Operator::measure_force, {force_.get(), similarity_.get(), first.weight.get()},
                     portable::zero4());
      least_force_ = static_cast<float>(
          std::max(level_.force_floor * algebra_.sum(*similarity_) / first.total_weight, 1e-6));
    }
    // Each running mean is a true mean of what it has seen, as in Adam.
    const auto share = [&](float rate) {
      return rate / (1 - std::pow(1 - rate, static_cast<float>(iteration + 1)));
    };
    const double left = static_cast<double>(level_.iterations - iteration) / level_.iterations;
    const double length = level_.step_voxels * std::min(1.0, left / level_.settling_share);
    algebra_.apply(
        Operator::take_step, {force_.get(), means_.get(), field_.get()},
        portable::make4(share(kNewForce), share(kNewSquare), least_force_, static_cast<float>(length)));
    std::swap(field_, force_);
    if (!field_filter_.is_identity()) algebra_.smooth(*field_, grid_.dimension, field_filter_);
  }

  /// Ends the descent.
  FieldPtr result() {
    terms_.clear();
    means_.reset();
    force_.reset();
    return algebra_.read_field(*field_, grid_);
  }

 private:
  struct Term {
    LayersPtr weight;
    std::unique_ptr<Force> force;
    double total_weight = 1;
  };

  Algebra& algebra_;
  const DenseLevel& level_;
  const Grid& grid_;
  const AxisFilter update_filter_, field_filter_;
  const std::vector<Vec3> locked_;
  LayersPtr similarity_, means_, field_, force_, further_force_;
  std::vector<Term> terms_;
  float least_force_ = 0;
};

}  // namespace

Operation outline_dense_level(const std::string& name, const Grid& grid, const DenseLevel& level,
                              bool symmetric, std::int64_t held_bytes) {
  // Rough costs in seconds, which only decide whether `auto` starts a GPU.
  constexpr double kVoxelStep = 20e-9, kLaunchedStep = 150e-6;
  const double steps = level.iterations * static_cast<double>(level.channels.size()) * (symmetric ? 2 : 1);
  const Footprint footprint = dense_footprint(grid, level, symmetric);
  return {name,
          [footprint](int) { return footprint; },
          footprint.fixed.total + held_bytes,
          steps * kVoxelStep * static_cast<double>(grid.count()),
          steps * kLaunchedStep,
          {opencl::BasicVariant{}, opencl::DenseVariant{grid.dimension}}};
}

DenseFields run_dense_level(std::span<const DenseImages> pairs, const DenseFields& start,
                            const DenseLevel& level, const std::string& name, RunContext& context,
                            LevelSummary& summary) {
  const Grid& grid = pairs.front().grid();
  const bool symmetric = start.symmetric;
  const Timers::Scope timer(context.log.timers(), "optimisation");
  DenseFields reached;
  const auto work = [&](const Executor& executor) {
    const std::unique_ptr<Algebra> algebra = executor.backend.algebra(grid.dimension, grid.size);
    FieldDescent forward(*algebra, pairs, start.to_moving, level, false);
    std::optional<FieldDescent> backward;
    if (symmetric) backward.emplace(*algebra, pairs, start.to_fixed, level, true);
    summary.curve.clear();
    double cost = 0;
    for (int i = 0; i < level.iterations; ++i) {
      context.log.observer().progress(name, static_cast<double>(i) / level.iterations);
      // The two sides share one force, and step in opposite ways. If each followed its own, they would also
      // drift together, toward wherever the images happen to match.
      const bool leads_backward = backward && start.takes_turns && i % 2 == 1;
      FieldDescent& leader = leads_backward ? *backward : forward;
      FieldDescent* other = !backward ? nullptr : leads_backward ? &forward : &*backward;
      if (other != nullptr) leader.follow(*other);
      const bool measures = i % 3 == 0 || i + 1 == level.iterations;
      if (const double found = leader.evaluate(measures); measures) summary.metric = cost = found;
      summary.curve.push_back(static_cast<float>(cost));
      if (other != nullptr && !start.takes_turns) {
        other->follow(leader);
        other->evaluate(false);
        leader.subtract(*other);
      }
      if (other != nullptr) other->oppose(leader);
      leader.step(i);
      if (other != nullptr) other->step(i);
    }
    reached = {forward.result(), backward ? backward->result() : nullptr, symmetric, start.takes_turns};
  };
  context.log.observer().progress(name, 0);
  context.dispatcher.forget_volumes();
  summary.placed = context.dispatcher.run(
      name, [&](int) { return dense_footprint(grid, level, symmetric); }, work);
  summary.iterations = level.iterations;
  return reached;
}

}  // namespace voxwarp
