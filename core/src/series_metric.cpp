#include "core/series_metric.h"

#include "core/footprint.h"

namespace voxwarp {
namespace {

/// A layout needs only the grids of its images.
class EmptyVolume : public Volume {
 public:
  explicit EmptyVolume(Grid where) : grid_(std::move(where)) {}
  const Grid& grid() const override { return grid_; }

 private:
  Grid grid_;
};

MetricSpec bare_spec(const SeriesMetricSpec& spec, const Link& active) {
  return {.fixed = {std::make_shared<EmptyVolume>(spec.fixed)},
          .moving = {std::make_shared<EmptyVolume>(spec.moving)},
          .interpolation = spec.interpolation,
          .active = active};
}

MetricSpec drawing_spec(const SeriesMetricSpec& spec) {
  MetricSpec drawing = bare_spec(spec, spec.active.knots.front());
  drawing.fixed.mask = spec.fixed_mask;
  drawing.sampler = spec.sampler;
  drawing.sample_key = spec.sample_key;
  return drawing;
}

MetricLayout frame_layout(const SeriesMetricSpec& spec, std::int64_t frame) {
  MetricSpec own = bare_spec(spec, spec.active.knots[spec.active.order == 0 ? frame : 0]);
  own.initial = chain_at(spec.initial, spec.time.at(frame));
  if (!spec.moving_masks.empty()) own.moving.mask = spec.moving_masks.front();
  own.similarity = spec.similarity;
  own.similarity->kind = SimilarityKind::correlation;
  own.similarity->derivative_scales *= spec.scales[frame].scale;
  MetricLayout layout(own);
  layout.constants.similarity = {.kind = portable::kCorrelation,
                                 .fixed_scale = 1,
                                 .moving_centre = static_cast<float>(spec.scales[frame].centre),
                                 .moving_scale = static_cast<float>(spec.scales[frame].scale)};
  return layout;
}

bool picks_frames(const GroupOptions& group) {
  return group.measure == GroupMeasure::displacement ||
         (group.measure == GroupMeasure::variance && group.random_frames > 0);
}

bool has_anchor(const GroupOptions& group) {
  return group.measure == GroupMeasure::variance && group.random_frames > 0 && group.anchor_copies > 0;
}

}  // namespace

std::vector<float> to_resident(const Stack& stack, std::span<const double> values) {
  std::vector<float> all;
  for (const Link& knot : stack.knots) {
    const std::vector<float> own = to_resident(knot, values);
    all.insert(all.end(), own.begin(), own.end());
    values = values.subspan(knot.parameters().size());
  }
  return all;
}

std::vector<double> from_resident(const Stack& stack, std::span<const float> resident) {
  std::vector<double> all;
  for (const Link& knot : stack.knots) {
    const std::vector<double> own = from_resident(knot, resident);
    all.insert(all.end(), own.begin(), own.end());
    resident = resident.subspan(resident_size(knot));
  }
  return all;
}

std::vector<float> resident_start(const Stack& stack) {
  if (is_a<SplineLink>(stack.knots.front())) return to_resident(stack, stack.parameters());
  return std::vector<float>(stack.knots.size() * portable::kMaxLinearParameters);
}

Stack resident_result(Stack stack, std::span<const float> resident) {
  for (Link& knot : stack.knots) {
    knot = resident_result(std::move(knot), resident);
    resident = resident.subspan(resident_size(knot));
  }
  return stack;
}

int slot_count(const GroupOptions& group, std::int64_t frames) {
  if (group.measure == GroupMeasure::displacement) return 1;
  const std::int64_t wanted = std::int64_t{group.random_frames} + (has_anchor(group) ? 1 : 0);
  return static_cast<int>(picks_frames(group) ? std::min(wanted, frames) : frames);
}

std::int64_t series_chunk(std::int64_t samples, int slots) {
  constexpr std::int64_t kRecords = 1 << 17, kUnit = 64;
  return kUnit * std::max<std::int64_t>(1, std::min(divide_up(samples, kUnit), kRecords / kUnit / slots));
}

SeriesLayout::SeriesLayout(const SeriesMetricSpec& spec) : shared(drawing_spec(spec)) {
  const Stack& active = spec.active;
  frames.reserve(spec.time.count);
  for (std::int64_t frame = 0; frame < spec.time.count; ++frame) {
    frames.push_back(frame_layout(spec, frame));
    if (active.order == 0) continue;
    const KnotMix mix = active.mix(spec.time.at(frame));
    portable::Blend& blend = blends.emplace_back();
    std::copy(mix.knot.begin(), mix.knot.end(), blend.knot);
    std::copy(mix.weight.begin(), mix.weight.end(), blend.weight);
  }
  const GroupOptions& group = spec.group;
  constants.measure = group.measure == GroupMeasure::variance     ? portable::kVariance
                      : group.measure == GroupMeasure::components ? portable::kComponents
                                                                  : portable::kSeriesDisplacement;
  constants.frames = static_cast<int>(spec.time.count);
  constants.knots = static_cast<int>(active.knots.size());
  constants.quads = static_cast<int>(resident_size(active.knots.front()) / 4);
  constants.slots = slot_count(group, spec.time.count);
  constants.random = picks_frames(group) ? 1 : 0;
  constants.anchor = has_anchor(group) ? group.anchor : -1;
  constants.anchor_weight = static_cast<float>(group.anchor_copies);
  constants.blended = blends.empty() ? 0 : 1;
  constants.subtract_mean = group.subtract_mean && group.measure != GroupMeasure::displacement ? 1 : 0;
  for (const Stack& stack : spec.initial) constants.points_each += point_count(stack.knots.front());
  if (spec.moving_masks.size() > 1) constants.mask_words_each = spec.moving_masks.front()->words().size();
}

Buffers series_buffers(const SeriesShape& shape, int group_size) {
  constexpr std::int64_t kSmallSeriesParts = 8192;
  const int slots = slot_count(shape.group, shape.frames);
  const std::int64_t records = series_chunk(shape.samples, slots) * slots;
  const std::int64_t knot_bytes = resident_size(shape.knot) * kFloatBytes;
  const bool spline = is_a<SplineLink>(shape.knot);
  const Buffers chain = chain_buffers(shape.initial);
  Buffers buffers{chain.total * shape.frames, chain.largest * shape.frames};
  buffers.add(records * kFloat4Bytes, 2);
  buffers.add(records * kFloatBytes);
  buffers.add(divide_up(records, std::max(group_size, 1)) * 3 * kFloat4Bytes);
  buffers.add(shape.frames * std::int64_t{sizeof(portable::MetricConstants) + sizeof(portable::Blend)});
  // Each frame's parameters and gradient and, for a B-spline, the two halves of its integer sums.
  buffers.add(shape.frames * std::max<std::int64_t>(knot_bytes, sizeof(portable::Affine4)), spline ? 4 : 2);
  buffers.add(shape.knots * knot_bytes + kSmallSeriesParts);
  if (shape.group.measure == GroupMeasure::components)
    buffers.add((shape.frames + 1) * (shape.frames + 1) * kFloatBytes, 2);
  return buffers;
}

}  // namespace voxwarp
