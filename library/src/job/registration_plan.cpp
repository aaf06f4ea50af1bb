#include "job/registration_plan.h"

#include <fmt/core.h>

#include "core/error.h"
#include "job/extents.h"
#include "job/landmark_checks.h"
#include "job/point_set.h"
#include "registration/ants.h"

namespace voxwarp::library {
namespace {

/// Refuses parts that do not go together. Returns whether the job is for a series.
bool check_job(const Job& job) {
  const bool is_series = is_series_job(job);
  if (job.fixed.empty()) throw UsageError("a registration needs a fixed image");
  const bool several =
      std::max({job.fixed.size(), job.moving.size(), job.fixed_masks.size(), job.moving_masks.size()}) > 1;
  const bool has_points = !job.fixed_points.empty() || !job.moving_points.empty();
  const ScoreInputs& scores = job.scores;
  if (!scores.moving_landmarks.empty() && scores.fixed_landmarks.empty())
    throw UsageError(
        "--moving-landmarks needs --fixed-landmarks: a transform maps fixed points to moving ones");
  if (!scores.fixed_labels.empty() && scores.moving_labels.empty())
    throw UsageError("--fixed-labels needs --moving-labels: the labels to warp");
  if (job.fixed_guide_labels.empty() != job.moving_guide_labels.empty())
    throw UsageError("--guide-labels takes the labels of both images");
  if (is_series) {
    if (several) throw UsageError("a series takes no numbered images or masks, such as -f1");
    if (has_points) throw UsageError("a series takes no landmarks; remove -fp and -mp");
    if (!scores.fixed_landmarks.empty() || !scores.moving_labels.empty() || !job.fixed_guide_labels.empty())
      throw UsageError("landmarks and labels are for a pair of images; a series writes motion.csv instead");
    return true;
  }
  if (job.moving.empty())
    throw UsageError(
        "-m is required: the moving image. To align the frames of a series, give --preset motion");
  const auto is_preset = [](const Step& step) { return std::holds_alternative<PresetSettings>(step); };
  if (!job.fixed_guide_labels.empty() && !job.steps.empty() && std::ranges::none_of(job.steps, is_preset))
    throw UsageError("--guide-labels steers a preset; with -p, give labels as a further pair, -f1 and -m1");
  return false;
}

FilesRead files_read_by(const Job& job, const Steps& steps, const LoadedTransform& initial) {
  FilesRead files;
  for (const auto* list : {&job.fixed, &job.moving, &job.fixed_masks, &job.moving_masks}) {
    for (const ImageInput& image : *list) files.add(image);
  }
  const ScoreInputs& scores = job.scores;
  for (const ImageInput* labels :
       {&scores.fixed_labels, &scores.moving_labels, &job.fixed_guide_labels, &job.moving_guide_labels})
    files.add(*labels);
  for (const PointInput* points :
       {&job.fixed_points, &job.moving_points, &scores.fixed_landmarks, &scores.moving_landmarks})
    files.add(*points);
  for (const Step& step : job.steps) {
    if (const auto* stage = std::get_if<Stage>(&step))
      files.add(std::vector{Internals::of(*stage).keys.file});
  }
  for (const params::ParameterFile& file : steps.files) files.add(file.files);
  files.add(initial.file.files);
  return files;
}

std::shared_ptr<const Mask> union_of(const Frames& frames) {
  Image any(frames.front()->grid);
  std::fill_n(any.voxels.data(), any.voxels.size(), 0.0F);
  for (const auto& frame : frames) {
    for (std::size_t i = 0; i < any.voxels.size(); ++i)
      any.voxels[i] = frame->voxels[i] != 0 ? 1 : any.voxels[i];
  }
  return std::make_shared<Mask>(any);
}

}  // namespace

void locating_errors(const Steps& steps, const Steps::Part& part, const std::function<void()>& work) {
  try {
    work();
  } catch (const SettingError& error) {
    const std::size_t link = part.first_link + (steps.origins[part.first_link].is_stage ? error.stage() : 0);
    throw InputError(steps.files[link].keys.locate(error.key()) + ": " + error.what());
  }
}

RegistrationPlan::RegistrationPlan(const Job& given, Run& run) : is_series(check_job(given)) {
  const Timers::Scope timer(run.timers(), "reading");
  Warnings warnings;
  job = settle_reading(given, headers_, warnings);
  if (!is_series) split_channels(job, headers_);
  const auto stated = [&](const ImageInput& image) {
    if (is_series) FrameLayout::of_series(header(image), false, input_name(image));  // Refuses a 2D image.
    return header(image);
  };
  fixed_header = stated(job.fixed.front());
  moving.input = job.moving.empty() ? job.fixed.front() : job.moving.front();
  moving.header = stated(moving.input);
  steps = Steps(job, fixed_header, moving, warnings);
  run.warn(warnings);
  fixed = layout_of(job.fixed.front());
  moving.layout = layout_of(moving.input);
  moving.are_labels = is_marked_as_labels(moving.header) && !steps.files.back().result.warp.rays;
  if (job.initial.empty()) run.warn(compare_resolutions(job.fixed.front(), fixed_header, moving));
  if (!job.initial.empty()) read_initial(run);
  run.protect(files_read_by(job, steps, initial));
  if (is_series) {
    plan_series();
    return;
  }
  const auto grid_of = [&](const ImageInput* image) {
    return image != nullptr ? std::optional(layout_of(*image).frame) : std::nullopt;
  };
  for (const auto& pair : pair_inputs())
    grids.push_back({*grid_of(pair[0]), *grid_of(pair[1]), grid_of(pair[2]), grid_of(pair[3])});
  read_landmarks(run);
  if (!job.fixed_guide_labels.empty()) guide_labels_.emplace(job, fixed);
}

std::vector<std::array<const ImageInput*, 4>> RegistrationPlan::pair_inputs() const {
  const std::array lists{&job.fixed, &job.moving, &job.fixed_masks, &job.moving_masks};
  std::vector<std::array<const ImageInput*, 4>> pairs;
  for (const auto* list : lists) pairs.resize(std::max(pairs.size(), list->size()));
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    for (std::size_t role = 0; role < lists.size(); ++role) {
      const std::vector<ImageInput>& list = *lists[role];
      const ImageInput* input = list.empty() ? nullptr : &list[pair < list.size() ? pair : 0];
      const bool is_absent_mask = input != nullptr && input->empty() && role >= 2;
      pairs[pair][role] = is_absent_mask ? nullptr : input;
    }
  }
  return pairs;
}

io::ImageHeader RegistrationPlan::header(const ImageInput& input) {
  return headers_.of(input, is_series ? io::Frames4D::piled : io::Frames4D::refused);
}

FrameLayout RegistrationPlan::layout_of(const ImageInput& image) {
  const bool directed = steps.first().use_direction_cosines;
  return is_series ? FrameLayout::of_series(header(image), directed, input_name(image))
                   : FrameLayout::of_image(header(image), directed);
}

void RegistrationPlan::read_initial(Run& run) {
  initial = load_transform(job.initial, fixed.frame.dimension);
  run.warn(initial.file.warnings);
  if (!is_series) {
    const TransformData given = initial.of_pair();
    if (given.inverted) initial.stacks = stacks_of(given.forward_chain());
  } else if (!initial.is_series) {
    throw InputError(initial.file.keys.file + ": a series can start only from the transform of a series");
  }
}

void RegistrationPlan::plan_series() {
  if (moving.layout.frame.dimension != fixed.frame.dimension ||
      moving.layout.time.count != fixed.time.count) {
    throw InputError(fmt::format(
        "-f has {} {}D frames and -m has {} {}D frames; give the same series for both", fixed.time.count,
        fixed.frame.dimension, moving.layout.time.count, moving.layout.frame.dimension));
  }
  // A mask is one image for all frames, or a series itself.
  const auto mask_layout = [&](const std::vector<ImageInput>& masks) -> std::optional<FrameLayout> {
    if (masks.empty()) return std::nullopt;
    const io::ImageHeader stated = header(masks.front());
    if (!stated.time && stated.grid.dimension <= fixed.frame.dimension)
      return FrameLayout::of_image(stated, fixed.directed);
    const FrameLayout layout = layout_of(masks.front());
    if (layout.time.count == 1 || layout.time.count == fixed.time.count) return layout;
    throw InputError(fmt::format("{}: the mask has {} frames, and the series has {}",
                                 input_name(masks.front()), layout.time.count, fixed.time.count));
  };
  fixed_mask_ = mask_layout(job.fixed_masks);
  moving_mask_ = mask_layout(job.moving_masks);
  grids = {{fixed.frame, moving.layout.frame}};
  if (fixed_mask_) grids.front().fixed_mask = fixed_mask_->frame;
  if (moving_mask_) grids.front().moving_mask = moving_mask_->frame;
}

void RegistrationPlan::read_landmarks(Run& run) {
  const PairGrids& first = grids.front();
  if (first.fixed.dimension != first.moving.dimension) return;  // The outline will refuse the images.
  const auto read = [&](const char* flag, const PointInput& input, const FrameLayout& image) {
    if (steps.takes_landmarks() || input.empty()) {
      PointSet set(input, image.frame, image.space);
      run.warn(check_inside(input.file.empty() ? flag : input.file.string(), set.points(), image.frame));
      return set;
    }
    run.warn(
        {input.file.empty()
             ? "the points have no effect: no stage has a metric or a transform that takes them"
             : fmt::format("{} has no effect: no stage has CorrespondingPointsEuclideanDistanceMetric or "
                           "SplineKernelTransform; --fixed-landmarks and --moving-landmarks measure a result",
                           flag)});
    return PointSet({}, image.frame, image.space);
  };
  const PointSet ours = read("-fp", job.fixed_points, fixed);
  const PointSet theirs = read("-mp", job.moving_points, moving.layout);
  landmarks_ = {ours.paired_with(theirs), theirs.paired_with(ours)};
  if (steps.has_preset()) check_guide_landmarks(job, landmarks_);
  steps.give_landmarks(landmarks_);
}

StackChain RegistrationPlan::up_to(std::size_t link, const StackChain& stacks) const {
  const std::size_t count = std::min(stacks.size(), initial.stacks.size() + link + 1);
  return {stacks.begin(), stacks.begin() + static_cast<std::ptrdiff_t>(count)};
}

RegistrationOutline RegistrationPlan::outline() const {
  RegistrationOutline whole;
  if (!is_series) whole.shapes = chain_at(initial.stacks, 0);
  for (const Steps::Part& part : steps.parts) {
    RegistrationOutline own;
    locating_errors(steps, part, [&] {
      if (const auto* stages = std::get_if<std::vector<StageOptions>>(&part.options)) {
        own = outline_registration(grids, whole.shapes, *stages);
      } else if (const auto* preset = std::get_if<PresetOptions>(&part.options)) {
        PresetOptions options = *preset;
        const std::vector<PairGrids> pairs = weighty_pairs(grids, options);
        own = outline_preset(pairs, whole.shapes, options,
                             guide_labels_ ? std::optional(guide_labels_->grids()) : std::nullopt);
      } else if (const auto* sections = std::get_if<SectionOptions>(&part.options)) {
        if (job.moving.size() + job.fixed_masks.size() > 0 || !job.initial.empty())
          throw UsageError(
              "--preset sections takes no -m, -fMask or -t0; -mMask masks each section as it lies");
        own.stages = {outline_sections({grids.front(), fixed.time}, *sections)};
      } else if (const auto* dense = std::get_if<DenseOptions>(&part.options)) {
        own = outline_dense(grids, whole.shapes, *dense);
      } else if (const auto* ants = std::get_if<std::vector<AntsStage>>(&part.options)) {
        own = outline_ants_as_link(grids, whole.shapes, *ants);
      } else {
        const SeriesGrids series{grids.front(), fixed.time, moving_mask_ ? moving_mask_->time.count : 0};
        own.stages = {
            outline_series(series, initial.stacks, std::get<std::vector<SeriesStage>>(part.options))};
      }
    });
    append(whole.stages, own.stages);
    whole.shapes = std::move(own.shapes);
  }
  return whole;
}

void RegistrationPlan::choose_channels(Run& run) {
  const Timers::Scope timer(run.timers(), "reading");
  library::choose_channels(job, headers_);
  moving.input = job.moving.empty() ? job.fixed.front() : job.moving.front();
  append(run.record().remarks, reading_remarks(job, headers_));
}

LoadedImages RegistrationPlan::load(Run& run) const {
  LoadedImages images;
  run.read([&] { return is_series ? load_series(images) : load_pairs(images); });
  return images;
}

Warnings RegistrationPlan::load_pairs(LoadedImages& images) const {
  std::vector<ImageUse> uses;
  for (const auto& pair : pair_inputs()) {
    // Each image stands beside its mask, so that two threads get like shares.
    uses.insert(uses.end(), {{pair[0], steps.first().fixed_internal_type},
                             {.input = pair[2], .is_mask = true},
                             {pair[1], steps.first().warp.internal_type},
                             {.input = pair[3], .is_mask = true}});
  }
  Warnings warnings = load_images(uses, fixed.directed);
  for (std::size_t at = 0; at < uses.size(); at += 4)
    images.pairs.push_back({uses[at].image, uses[at + 2].image, uses[at + 1].mask, uses[at + 3].mask});
  images.moving = {{uses[2].image}, uses[2].stored_type};
  images.guidance.landmarks = landmarks_;
  if (guide_labels_) append(warnings, guide_labels_->load(images.guidance));
  if (job.initial.empty())
    append(warnings, check_against_images("-fp and -mp", landmarks_, images.pairs.front()));
  return warnings;
}

Warnings RegistrationPlan::load_series(LoadedImages& images) const {
  Warnings warnings;
  SeriesInput& series = images.series = {fixed.frame, fixed.time};
  // Masks come first: each is a series of floats while it is read.
  if (fixed_mask_)
    series.fixed_mask =
        union_of(load_frames(job.fixed_masks.front(), *fixed_mask_, PixelType::float32, warnings).frames);
  if (moving_mask_) {
    const LoadedFrames mask =
        load_frames(job.moving_masks.front(), *moving_mask_, PixelType::float32, warnings);
    for (const auto& frame : mask.frames) series.moving_masks.push_back(std::make_shared<Mask>(*frame));
  }
  images.moving = load_frames(moving.input, moving.layout, steps.first().warp.internal_type, warnings);
  series.frames = images.moving.frames;
  return warnings;
}

}  // namespace voxwarp::library
