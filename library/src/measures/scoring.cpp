#include "measures/scoring.h"

#include <fmt/core.h>

#include <cstring>
#include <numeric>

#include "job/landmark_checks.h"

namespace voxwarp::library {
namespace {

constexpr std::size_t kMostLabels = 100000;

Distances distances_between(const std::vector<Point>& a, const std::vector<Point>& b) {
  std::vector<double> lengths(std::min(a.size(), b.size()));
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = (a[i].mm - b[i].mm).norm();
  std::sort(lengths.begin(), lengths.end());
  const std::size_t count = lengths.size();
  return {.mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / static_cast<double>(count),
          .median = (lengths[(count - 1) / 2] + lengths[count / 2]) / 2,
          .largest = lengths.back()};
}

/// In rising order. A long double holds every pixel type exactly.
std::vector<long double> label_values(const WarpSource& labels) {
  return with_pixel_type(labels.header.pixel_type, [&](auto pixel) {
    std::vector<long double> values;
    for (std::size_t at = 0; at < labels.labels.size(); at += sizeof pixel) {
      std::memcpy(&pixel, &labels.labels[at], sizeof pixel);
      values.push_back(pixel);
    }
    return values;
  });
}

/// Dice's coefficient of each value of the fixed labels, on their own grid.
std::vector<double> dice_under(const Chain& chain, const WarpSource& fixed, const WarpSource& moving) {
  const std::vector<long double> values = label_values(fixed);
  // From a moving rank plus 1 to the fixed rank of the same value. The last count takes all others.
  std::vector<std::size_t> fixed_rank{values.size()};
  for (const long double value : label_values(moving)) {
    const auto found = std::lower_bound(values.begin(), values.end(), value);
    fixed_rank.push_back(found != values.end() && *found == value ? found - values.begin() : values.size());
  }
  std::vector<std::int64_t> sizes(values.size() + 1);
  std::vector<std::int64_t> shared(values.size() + 1);
  const Image& ranks = *fixed.frames.front().front();
  const float* next = ranks.voxels.data();
  const auto count = [&](const void* rows, std::size_t bytes) {
    for (const float warped : std::span(static_cast<const float*>(rows), bytes / sizeof(float))) {
      const std::size_t theirs = fixed_rank[static_cast<std::size_t>(warped + 1)];
      const auto ours = static_cast<std::size_t>(*next++);
      ++sizes[ours];
      ++sizes[theirs];
      shared[ours] += ours == theirs ? 1 : 0;
    }
  };
  Context({.device = Device::cpu})
      .warp(Internals::transform({chain, ranks.grid.dimension}),
            Internals::view(moving.frames.front().front()),
            {count, PixelType::float32, geometry_of(ranks.grid)}, {Interpolator::nearest, -1});
  std::vector<double> dice(values.size());
  for (std::size_t i = 0; i < dice.size(); ++i)
    dice[i] = 2 * static_cast<double>(shared[i]) / static_cast<double>(sizes[i]);
  return dice;
}

LabelScores score_labels(const Chain& chain, const WarpSource& fixed, const WarpSource& moving) {
  const std::vector<long double> values = label_values(fixed);
  const std::vector<double> before = dice_under({}, fixed, moving);
  const std::vector<double> after = dice_under(chain, fixed, moving);
  LabelScores scores;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == 0) continue;
    scores.each.push_back({values[i], before[i], after[i]});
    scores.before += (before[i] - scores.before) / static_cast<double>(scores.each.size());
    scores.after += (after[i] - scores.after) / static_cast<double>(scores.each.size());
  }
  return scores;
}

}  // namespace

Scoring::Scoring(const RegistrationPlan& plan, Run& run) : plan_(plan), run_(run) {
  const Timers::Scope timer(run.timers(), "reading");
  const ScoreInputs& given = plan.job.scores;
  if (!given.fixed_landmarks.empty()) read_landmarks();
  if (!given.fixed_labels.empty()) fixed_labels_ = labels_in(given.fixed_labels);
  if (given.moving_labels.empty()) return;
  if (plan.steps.files.back().result.warp.rays)
    throw UsageError("--moving-labels cannot be carried onto an X-ray image, whose rays add values up");
  moving_labels_ = labels_in(given.moving_labels);
  if (run.folder() != nullptr) run.plan_output(warped_labels());
}

void Scoring::read_landmarks() {
  const ScoreInputs& given = plan_.job.scores;
  const auto name = [](const PointInput& input, const char* side) {
    return input.file.empty() ? side : input.file.string();
  };
  const auto read = [&](const PointInput& input, const FrameLayout& image, const char* side) {
    PointSet set(input, image.frame, image.space);
    if (set.points().empty()) throw InputError(fmt::format("{}: holds no landmarks", input.file.string()));
    run_.warn(check_inside(name(input, side), set.points(), image.frame));
    return set;
  };
  fixed_points_ = read(given.fixed_landmarks, plan_.fixed, "the fixed list");
  for (const std::string& file : fixed_points_->answer_names()) {
    if (run_.folder() != nullptr) run_.folder()->check(file);
  }
  if (given.moving_landmarks.empty()) return;
  moving_points_ = read(given.moving_landmarks, plan_.moving.layout, "the moving list");
  const std::size_t ours = fixed_points_->paired_with(*moving_points_).size();
  const std::size_t theirs = moving_points_->paired_with(*fixed_points_).size();
  if (std::min(ours, theirs) == 0) throw InputError("no landmark has been placed in both images");
  if (ours == theirs) return;
  run_.warn({fmt::format("{} has {} landmarks and {} has {}, so only the first {} are paired",
                         name(given.fixed_landmarks, "the fixed list"), ours,
                         name(given.moving_landmarks, "the moving list"), theirs, std::min(ours, theirs))});
}

WarpSource Scoring::labels_in(const ImageInput& input) const {
  const io::ImageHeader header = header_of(input);
  if (header.grid.dimension != plan_.fixed.frame.dimension) {
    throw InputError(fmt::format("{}: the labels are {}D, and the images are {}D", input_name(input),
                                 header.grid.dimension, plan_.fixed.frame.dimension));
  }
  if (header.channels > 1) {
    throw InputError(fmt::format("{}: labels have one channel, and this image has {}", input_name(input),
                                 header.channels));
  }
  return {input, header, FrameLayout::of_image(header, plan_.fixed.directed), true};
}

ImageOutput Scoring::warped_labels() const {
  return {plan_.job.folder / "warped_labels",
          plan_.fixed,
          ResampleOutput::image,
          {.format = format_like(moving_labels_->input.file)},
          {input_name(moving_labels_->input)},
          &*moving_labels_};
}

void Scoring::outline(const Chain& shapes, std::vector<Operation>& operations) const {
  if (!moving_labels_) return;
  // The labels are read first, so that a bad file costs no registration, and are held throughout.
  const std::int64_t fixed_bytes = fixed_labels_ ? fixed_labels_->bytes() : 0;
  for (Operation& operation : operations) operation.host_bytes += fixed_bytes + moving_labels_->bytes();
  operations.push_back(warped_labels().outline(shapes, &*moving_labels_, fixed_bytes));
}

void Scoring::load() {
  if (moving_labels_) run_.read([&] { return moving_labels_->load(PixelType::float32); });
  if (!fixed_labels_) return;
  run_.read([&] { return fixed_labels_->load(PixelType::float32); });
  const std::string name = input_name(fixed_labels_->input);
  const std::vector<long double> values = label_values(*fixed_labels_);
  if (values.size() > kMostLabels) {
    throw InputError(fmt::format("{}: has {} different values, and at most {} labels can be scored", name,
                                 values.size(), kMostLabels));
  }
  if (values.size() == 1 && values.front() == 0)
    throw InputError(fmt::format("{}: holds no labels: every voxel is 0", name));
}

void Scoring::measure(const StackChain& stacks) {
  const bool writes = run_.folder() != nullptr;
  if (moving_labels_ && writes) run_.write_image(warped_labels(), stacks, &*moving_labels_);
  if (!fixed_labels_ && !fixed_points_) return;
  const Timers::Scope timer(run_.timers(), "scores");
  const Chain chain = chain_at(stacks, 0);
  Record& record = run_.record();
  if (fixed_labels_) record.labels = score_labels(chain, *fixed_labels_, *moving_labels_);
  if (!fixed_points_) return;
  if (writes)
    run_.write_texts(
        fixed_points_->answer(map_points(chain, fixed_points_->points()), plan_.moving.layout.frame));
  if (!moving_points_) return;
  const Landmarks pairs{fixed_points_->paired_with(*moving_points_),
                        moving_points_->paired_with(*fixed_points_)};
  record.landmarks = {std::min(pairs.fixed.size(), pairs.moving.size()),
                      distances_between(pairs.fixed, pairs.moving),
                      distances_between(map_points(chain, pairs.fixed), pairs.moving)};
  run_.warn(check_against_transform("--fixed-landmarks and --moving-landmarks", pairs, chain));
}

}  // namespace voxwarp::library
