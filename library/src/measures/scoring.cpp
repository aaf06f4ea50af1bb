#include "measures/scoring.h"

#include <fmt/core.h>

#include <numeric>

#include "job/landmark_checks.h"
#include "measures/label_scores.h"

namespace voxwarp::library {
namespace {

Distances distances_between(const std::vector<Point>& a, const std::vector<Point>& b) {
  std::vector<double> lengths(std::min(a.size(), b.size()));
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = (a[i].mm - b[i].mm).norm();
  std::sort(lengths.begin(), lengths.end());
  const std::size_t count = lengths.size();
  return {.mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / static_cast<double>(count),
          .median = (lengths[(count - 1) / 2] + lengths[count / 2]) / 2,
          .largest = lengths.back()};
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
  return label_source(input, plan_.fixed.frame.dimension, plan_.fixed.directed);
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
  if (fixed_labels_) run_.read([&] { return load_labels(*fixed_labels_); });
}

void Scoring::measure(const StackChain& stacks) {
  const bool writes = run_.folder() != nullptr;
  if (moving_labels_ && writes) run_.write_image(warped_labels(), chains_of(stacks), &*moving_labels_);
  if (!fixed_labels_ && !fixed_points_) return;
  const Timers::Scope timer(run_.timers(), "scores");
  const Chain chain = chain_at(stacks, 0);
  Record& record = run_.record();
  if (fixed_labels_) {
    const TransformData found{chain, plan_.fixed.frame.dimension};
    record.label_jacobians = jacobian_by_label(found, *fixed_labels_);
    record.labels = score_labels(found, *fixed_labels_, *moving_labels_);
  }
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
