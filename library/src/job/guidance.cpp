#include "job/guidance.h"

#include <fmt/core.h>

#include "measures/label_scores.h"

namespace voxwarp::library {
namespace {

/// The ranks of loaded labels, as positions in `shared` counted from 1, or 0 for any other value.
std::shared_ptr<const Image> numbered_by(const WarpSource& labels, const std::vector<long double>& shared) {
  std::vector<float> numbers;
  for (const long double value : labels.label_values()) {
    const auto found = std::ranges::lower_bound(shared, value);
    numbers.push_back(
        found != shared.end() && *found == value ? static_cast<float>(found - shared.begin() + 1) : 0);
  }
  const Image& ranks = *labels.frames.front().front();
  const auto numbered = std::make_shared<Image>(ranks.grid);
  std::ranges::transform(ranks.voxels.span(), numbered->voxels.data(),
                         [&](float rank) { return numbers[static_cast<std::size_t>(rank)]; });
  return numbered;
}

}  // namespace

void split_channels(Job& job, HeaderCache& headers) {
  const bool is_one_pair = std::max(job.fixed.size(), job.moving.size()) == 1;
  for (Step& step : job.steps) {
    auto* preset = std::get_if<PresetSettings>(&step);
    if (preset == nullptr || !(preset->all_channels || (is_one_pair && preset->weights.size() > 1))) continue;
    if (!is_one_pair || job.steps.size() > 1 || job.fixed_masks.size() > 1 || job.moving_masks.size() > 1)
      throw UsageError("--all-channels takes one pair of images; give further pairs a channel each");
    const ImageInput fixed = job.fixed.front(), moving = job.moving.front();
    if (fixed.reading.channel || moving.reading.channel) {
      throw UsageError(
          "--fixed-channel and --moving-channel choose one channel, and --all-channels and --weights take "
          "several; give one or the other");
    }
    const auto count_of = [&](const ImageInput& image) {
      const io::ImageHeader header = headers.of(image);
      return header.colour && header.channels % 2 == 0 ? header.channels - 1 : header.channels;  // Not alpha.
    };
    const int count = count_of(fixed);
    if (count_of(moving) != count) {
      throw InputError(fmt::format("the channels cannot be paired: {} has {}, and {} has {}",
                                   input_name(fixed), count, input_name(moving), count_of(moving)));
    }
    std::vector<double> weights = std::exchange(preset->weights, {});
    if (weights.empty()) weights.assign(count, 1);
    if (std::ssize(weights) != count) {
      throw UsageError(fmt::format("--weights has {} numbers, and the images have {} channel{}",
                                   weights.size(), count, count == 1 ? "" : "s"));
    }
    if (std::ranges::count(weights, 0) == count) throw UsageError("--weights are all 0");
    job.fixed.clear();
    job.moving.clear();
    for (int channel = 0; channel < count; ++channel) {
      if (weights[channel] == 0) continue;
      job.fixed.emplace_back(fixed).reading.channel = job.moving.emplace_back(moving).reading.channel =
          channel;
      preset->weights.push_back(weights[channel]);
    }
  }
}

void check_guide_landmarks(const Job& job, const Landmarks& landmarks) {
  constexpr std::size_t kMostLandmarks = 20'000;
  if (job.fixed_points.empty() && job.moving_points.empty()) return;
  if (job.fixed_points.empty() || job.moving_points.empty())
    throw UsageError("landmarks steer a preset in pairs; give both -fp and -mp");
  if (landmarks.fixed.size() != landmarks.moving.size()) {
    throw InputError(fmt::format("landmarks are paired in order, but -fp has {} and -mp has {}",
                                 landmarks.fixed.size(), landmarks.moving.size()));
  }
  if (landmarks.fixed.empty()) throw InputError("no landmark has been placed in both -fp and -mp");
  if (landmarks.fixed.size() > kMostLandmarks) {
    throw InputError(fmt::format("a preset takes at most {} landmarks, and -fp has {}", kMostLandmarks,
                                 landmarks.fixed.size()));
  }
}

GuideLabelFiles::GuideLabelFiles(const Job& job, const FrameLayout& fixed)
    : fixed_(label_source(job.fixed_guide_labels, fixed.frame.dimension, fixed.directed)),
      moving_(label_source(job.moving_guide_labels, fixed.frame.dimension, fixed.directed)) {}

Warnings GuideLabelFiles::load(Guidance& guidance) const {
  WarpSource fixed = fixed_, moving = moving_;
  Warnings warnings = load_labels(fixed);
  append(warnings, load_labels(moving));
  std::vector<long double> ours = fixed.label_values(), theirs = moving.label_values(), shared;
  for (auto* values : {&ours, &theirs}) std::erase(*values, 0);
  std::ranges::set_intersection(ours, theirs, std::back_inserter(shared));
  const std::string names = input_name(fixed.input) + " and " + input_name(moving.input);
  if (shared.empty())
    throw InputError(names + " have no label in common; a structure needs the same value in both");
  if (const std::size_t lone = ours.size() + theirs.size() - 2 * shared.size(); lone > 0) {
    warnings.push_back(fmt::format("{} have {} label{} in common; the other {} cannot guide", names,
                                   shared.size(), shared.size() == 1 ? "" : "s", lone));
  }
  guidance.fixed_labels = numbered_by(fixed, shared);
  guidance.moving_labels = numbered_by(moving, shared);
  return warnings;
}

}  // namespace voxwarp::library
