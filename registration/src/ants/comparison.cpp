#include "ants/comparison.h"

#include <numeric>

#include "core/mapping.h"

namespace voxwarp::ants {
namespace {

constexpr double kNoSamples = std::numeric_limits<double>::infinity();

int force_kind(AntsMeasure measure) {
  if (measure == AntsMeasure::mattes) return portable::kForceFromHistogram;
  return measure == AntsMeasure::local_correlation ? portable::kForceFromWindow : portable::kForceFromMoments;
}

/// Returns minus the mutual information of a joint histogram. If there is a `table`, each cell gets the terms
/// of the parabola that a sample's force follows across it.
double information_cost(const std::uint64_t* counts, int bins, double total, float* table) {
  std::vector<double> rows(bins), columns(bins), logs(static_cast<std::size_t>(bins) * bins);
  double information = 0;
  for (int i = 0, cell = 0; i < bins; ++i) {
    for (int k = 0; k < bins; ++k, ++cell) {
      if (counts[cell] == 0) continue;
      const auto count = static_cast<double>(counts[cell]);
      rows[i] += count;
      columns[k] += count;
      logs[cell] = std::log(count);
      information += count * logs[cell];
    }
  }
  for (int k = 0; k < bins; ++k) {
    if (rows[k] > 0) information -= rows[k] * std::log(rows[k]);
    const double column_log = columns[k] > 0 ? std::log(columns[k]) : 0;
    information -= columns[k] * column_log;
    for (std::size_t cell = k; table != nullptr && cell < logs.size(); cell += bins)
      logs[cell] -= counts[cell] > 0 ? column_log : 0;
  }
  for (std::size_t cell = 1; table != nullptr && cell + 2 < logs.size(); ++cell) {
    const double* near = &logs[cell - 1];
    table[4 * cell] = static_cast<float>((near[2] - near[0]) / 2);
    table[4 * cell + 1] = static_cast<float>(near[0] - 2 * near[1] + near[2]);
    table[4 * cell + 2] = static_cast<float>((near[3] - near[0] + 3 * (near[1] - near[2])) / 2);
  }
  return -information / total - std::log(total);
}

}  // namespace

portable::SweepSource source_on(const Grid& grid, const Affine& position_to_point) {
  const Affine to_index = grid.point_to_index();
  return {to_affine4(to_index * position_to_point),
          to_affine4({to_index.matrix}),
          {static_cast<int>(grid.size[0]), static_cast<int>(grid.size[1]), static_cast<int>(grid.size[2])},
          1};
}

bool LevelSizes::is_list() const {
  return stage.is_linear() && stage.sampler != AntsSampler::none &&
         std::ranges::none_of(stage.metrics, [](const AntsStage::Metric& metric) {
           return metric.measure == AntsMeasure::local_correlation;
         });
}

Index3 LevelSizes::layer_size() const {
  return is_list() ? list_size(sample_count(stage, grid)) : grid.padded.size;
}

Buffers LevelSizes::comparison_buffers() const {
  constexpr std::int64_t kTaps = 64 << 10;
  const std::int64_t layer = product(layer_size()) * kFloatBytes;
  Buffers buffers;
  buffers.add(kSummedParts * kFloatBytes + kTaps + sweeper_bytes(0));
  if (iterations() == 0) return buffers;
  if (stage.sampler != AntsSampler::none) buffers.add(is_list() ? 3 * layer : layer);
  if (has_detour) buffers.add(3 * pairs.front().fixed.count() * kFloatBytes);
  for (const std::optional<Grid>& mask : {pairs.front().fixed_mask, pairs.front().moving_mask}) {
    if (mask) buffers.add(mask->count() * kFloatBytes);
    buffers.add((stage.is_linear() || mask ? 2 : 1) * layer, std::ssize(pairs));
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    buffers.add(pairs[i].fixed.count() * kFloatBytes);
    buffers.add(pairs[i].moving.count() * kFloatBytes);
    // Its histograms, and less than as much again for its table.
    if (stage.metrics[i].measure == AntsMeasure::mattes)
      buffers.add(sweeper_bytes(stage.metrics[i].bins) - sweeper_bytes(0), 2);
  }
  return buffers;
}

Workspace::Workspace(Backend& backend, const Level& given, const LevelSizes& sizes)
    : level(given),
      dimension(level.grid.voxels.dimension),
      algebra(backend.algebra(dimension, sizes.layer_size())),
      sweeper(algebra->sweeper()),
      settings(level.grid.settings()) {
  if (level.iterations() == 0) return;
  const AntsStage& stage = level.stage;
  if (sizes.is_list()) {
    const HostArray<float> listed = listed_samples(stage, level.grid, level.sample_key());
    positions = algebra->make(3);
    for (int axis = 0; axis < dimension; ++axis)
      algebra->write(*positions, axis, &listed[axis * (listed.size() / 3)]);
    settings.is_list = 1;
    settings.first = portable::zero4();
    settings.last = to_float4(to_vector(sizes.layer_size()));
  } else if (stage.sampler != AntsSampler::none) {
    chosen = algebra->make(1);
    algebra->write(*chosen, 0, chosen_voxels(stage, level.grid, level.sample_key()).data());
    settings.has_choice = 1;
  }
  if (level.fixed_mask) fixed_mask = sweeper->borrow(level.fixed_mask->voxels.span());
  if (level.moving_mask) moving_mask = sweeper->borrow(level.moving_mask->voxels.span());
  if (level.earlier.detour) detour = sweeper->borrow(level.earlier.detour->components.span());
  settings.needs_overlap = stage.is_linear() ? 1 : 0;
  settings.fixed_weighs = stage.is_linear() || fixed_mask ? 1 : 0;
  settings.moving_weighs = stage.is_linear() || moving_mask ? 1 : 0;
  settings.epsilon = static_cast<float>(stage.flat_below);

  // A slope along the grid's axes becomes a physical one, is restricted, and goes back as a displacement.
  Vec3 weights = Vec3::Ones();
  if (!stage.is_linear()) std::ranges::copy(stage.restriction, weights.data());
  const Mat3 to_index = level.grid.voxels.point_to_index().matrix;
  settings.to_step = to_affine4({to_index * weights.asDiagonal() * to_index.transpose()});
}

Comparison::Comparison(Workspace& space, std::size_t number)
    : space_(space),
      metric_(space.level.stage.metrics[number]),
      pair_(space.level.pairs[number]),
      settings_(space.settings),
      fixed_(space.sweeper->borrow(pair_.fixed->voxels.span())),
      moving_(space.sweeper->borrow(pair_.moving->voxels.span())),
      fixed_values_(space.algebra->make(1 + settings_.fixed_weighs)),
      moving_values_(space.algebra->make(1 + settings_.moving_weighs)) {
  settings_.force = force_kind(metric_.measure);
  settings_.radius = static_cast<float>(metric_.radius);
  if (metric_.measure == AntsMeasure::mattes) {
    settings_.bins = metric_.bins;
    table_ = space.sweeper->make_array(1, std::int64_t{2} * 4 * metric_.bins * metric_.bins);
  }
  if (!space.level.stage.is_linear()) return;
  aim(false, {}, nullptr);
  const std::array<double, 2> sampled = resample(false, space.positions.get());
  const bool takes_all = space.level.stage.sampler == AntsSampler::none;
  set_bins(0, takes_all ? std::array{pair_.fixed_range.lowest, pair_.fixed_range.highest} : sampled);
  set_bins(1, {pair_.moving_range.lowest, pair_.moving_range.highest});
}

void Comparison::aim(bool is_moving, const Affine& map, const Layers* shifts) {
  const Level& level = space_.level;
  const Affine to_point = map * level.grid.padded.index_to_point();
  const Affine onward = is_moving ? level.earlier.linear * to_point : to_point;
  const ImagePtr& mask = is_moving ? level.moving_mask : level.fixed_mask;
  settings_.image = source_on((is_moving ? pair_.moving : pair_.fixed)->grid, onward);
  settings_.mask = mask ? source_on(mask->grid, onward) : portable::SweepSource{};
  // A shrunk grid puts points just halfway between a mask's voxels. Whatever the rounding, they take the
  // upper.
  constexpr float kTieVoxels = 1.0F / 2048;
  settings_.mask.from_position.column[3] += kTieVoxels;
  settings_.field = is_moving && level.earlier.detour ? source_on(level.earlier.detour->grid, to_point)
                                                      : portable::SweepSource{};
  settings_.is_shifted = shifts != nullptr ? 1 : 0;
  settings_.has_weights = is_moving ? settings_.moving_weighs : settings_.fixed_weighs;
}

std::array<double, 2> Comparison::resample(bool is_moving, const Layers* shifts) {
  const SweepOperands operands =
      is_moving ? SweepOperands{shifts, moving_.get(), space_.moving_mask.get(), space_.detour.get(),
                                moving_values_.get()}
                : SweepOperands{shifts, fixed_.get(), space_.fixed_mask.get(), nullptr, fixed_values_.get()};
  const SweepTotals totals = space_.sweeper->run(Sweep::resample, operands, settings_);
  return {-totals.largest[1], totals.largest[0]};
}

void Comparison::set_bins(int side, const std::array<double, 2>& range) {
  // Two bins at each end take only what the B-spline spreads there.
  const double scale = range[1] - range[0] > 1e-30 ? (metric_.bins - 4) / (range[1] - range[0]) : 0;
  settings_.to_bins[2 * side] = static_cast<float>(scale);
  settings_.to_bins[2 * side + 1] = static_cast<float>(2 - scale * range[0]);
}

double Comparison::value_by_moments() {
  const auto sum = space_.sweeper
                       ->run(Sweep::add_moments,
                             {fixed_values_.get(), moving_values_.get(), space_.chosen.get()}, settings_)
                       .sum;
  samples_ = sum[0];
  if (samples_ == 0) return kNoSamples;
  if (metric_.measure == AntsMeasure::mean_squares) {
    settings_.moving_force = portable::make4(1, -1, 0, 0);
    settings_.fixed_force = -settings_.moving_force;
    return sum[6] / samples_;
  }
  const double fixed_mean = sum[1] / samples_, moving_mean = sum[2] / samples_;
  const double fixed_variance = sum[3] / samples_ - fixed_mean * fixed_mean;
  const double moving_variance = sum[4] / samples_ - moving_mean * moving_mean;
  const double covariance = sum[5] / samples_ - fixed_mean * moving_mean;
  const auto force = [&](double of_fixed, double of_moving) {
    return to_float4({of_fixed, of_moving, -of_fixed * fixed_mean - of_moving * moving_mean});
  };
  if (!(std::min(fixed_variance, moving_variance) > 1e-12)) {
    settings_.moving_force = settings_.fixed_force = portable::zero4();
    return 0;
  }
  const double scale = covariance / (fixed_variance * moving_variance);
  settings_.moving_force = force(scale, -scale * covariance / moving_variance);
  settings_.fixed_force = force(-scale * covariance / fixed_variance, scale);
  return -scale * covariance;
}

double Comparison::value_by_histograms(const std::vector<std::uint64_t>& counts, bool makes_table) {
  const std::size_t cells = static_cast<std::size_t>(metric_.bins) * metric_.bins;
  std::vector<float> table(makes_table ? 4 * counts.size() : 0);
  double costs = 0;
  for (std::size_t first = 0; first < counts.size(); first += cells) {
    const std::uint64_t* own = &counts[first];
    const auto total = static_cast<double>(std::accumulate(own, own + cells, std::uint64_t{0}));
    if (total == 0) return kNoSamples;
    samples_ = total / static_cast<double>(portable::kCountsPerSample);
    costs += information_cost(own, metric_.bins, total, makes_table ? &table[4 * first] : nullptr);
  }
  if (makes_table) space_.sweeper->write_array(*table_, table);
  return costs * static_cast<double>(cells) / static_cast<double>(counts.size());
}

void Comparison::sum_windows(Layers& first, Layers& second) {
  space_.sweeper->run(Sweep::multiply, {fixed_values_.get(), moving_values_.get(), &first, &second},
                      settings_);
  const AxisFilter box{std::vector<float>(2 * metric_.radius + 1, 1), -metric_.radius};
  space_.algebra->smooth(first, 3, box);
  space_.algebra->smooth(second, 2 + (settings_.fixed_weighs | settings_.moving_weighs), box);
}

SweepOperands Comparison::force_operands(Layers& first, Layers& second) const {
  return {fixed_values_.get(), moving_values_.get(), space_.chosen.get(), &first, &second, table_.get()};
}

double Comparison::evaluate(const Affine& map, bool keeps_forces, Layers& first, Layers& second) {
  aim(true, map, nullptr);
  double cost = 0;
  if (metric_.measure == AntsMeasure::mattes && !space_.chosen) {
    settings_.has_weights = keeps_forces ? 1 : 0;
    const SweepOperands operands{space_.positions.get(), moving_.get(),        space_.moving_mask.get(),
                                 space_.detour.get(),    moving_values_.get(), fixed_values_.get()};
    cost = value_by_histograms(space_.sweeper->run(Sweep::resample_and_count, operands, settings_).counts,
                               keeps_forces);
  } else {
    resample(true, space_.positions.get());
    cost = compare(keeps_forces, first, second);
  }
  const bool has_windows = metric_.measure == AntsMeasure::local_correlation;
  if (!has_windows && !(keeps_forces && cost < kNoSamples)) return cost;
  const SweepTotals totals =
      space_.sweeper->run(Sweep::weigh_samples, force_operands(first, second), settings_);
  return has_windows ? value_by_windows(totals) : cost;
}

double Comparison::compare(bool makes_table, Layers& first, Layers& second) {
  if (metric_.measure == AntsMeasure::local_correlation) {
    sum_windows(first, second);
    return 0;
  }
  if (metric_.measure != AntsMeasure::mattes) return value_by_moments();
  SweepTotals totals = space_.sweeper->run(Sweep::count_both_ways, force_operands(first, second), settings_);
  if (space_.level.stage.is_linear()) totals.counts.resize(totals.counts.size() / 2);
  return value_by_histograms(totals.counts, makes_table);
}

double Comparison::value_by_windows(const SweepTotals& totals) {
  samples_ = totals.sum[0];
  return samples_ > 0 ? -totals.sum[1] / samples_ : kNoSamples;
}

double Comparison::value(const Affine& map, Layers& first, Layers& second) {
  return evaluate(map, false, first, second);
}

Comparison::Slope Comparison::slope(const Affine& map, Layers& first, Layers& second) {
  const double cost = evaluate(map, true, first, second);
  if (cost == kNoSamples) return {cost, {Mat3::Zero()}};
  const auto sum = space_.sweeper
                       ->run(Sweep::pull_back,
                             {space_.positions.get(), moving_.get(), space_.detour.get(), &first}, settings_)
                       .sum;
  const Eigen::Map<const Eigen::Matrix<double, 3, 4, Eigen::RowMajor>> by_index(sum.data());
  // Only the linear part of the earlier transforms is differentiated.
  const Mat3 to_index = pair_.moving->grid.point_to_index().matrix * space_.level.earlier.linear.matrix;
  const double factor = (metric_.measure == AntsMeasure::mattes ? settings_.to_bins[2] : 2) / samples_;
  const Eigen::Matrix<double, 3, 4> by_point = factor * to_index.transpose() * by_index;
  const Grid& grid = space_.level.grid.voxels;
  return {cost,
          {by_point.leftCols<3>() * grid.index_to_point().matrix.transpose() +
               by_point.col(3) * grid.centre().mm.transpose(),
           by_point.col(3)}};
}

Comparison::Updates Comparison::updates(const Layers& to_fixed, const Layers& to_moving, Layers& first,
                                        Layers& second) {
  for (const int side : {0, 1}) {
    const Layers* shifts = side == 0 ? &to_fixed : &to_moving;
    aim(side == 1, {}, shifts);
    set_bins(side, resample(side == 1, shifts));
  }
  const double cost = compare(true, first, second);
  if (cost == kNoSamples) return {cost, {}};
  const SweepTotals totals =
      space_.sweeper->run(Sweep::find_updates, force_operands(first, second), settings_);
  return {metric_.measure == AntsMeasure::local_correlation ? value_by_windows(totals) : cost,
          {std::sqrt(totals.sum[2]), std::sqrt(totals.sum[3])}};
}

}  // namespace voxwarp::ants
