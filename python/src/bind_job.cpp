#include "binding.h"

namespace voxwarp::python {
namespace {

nb::dict scores_dict(const Distances& distances) {
  nb::dict dict;
  dict["mean"] = distances.mean;
  dict["median"] = distances.median;
  dict["largest"] = distances.largest;
  return dict;
}

nb::dict scores_dict(const LandmarkScores& scores) {
  nb::dict dict;
  dict["count"] = scores.count;
  dict["before"] = scores_dict(scores.before);
  dict["after"] = scores_dict(scores.after);
  return dict;
}

nb::object to_number(long double value) {
  if (value != std::floor(value) || value < -0x1p63L || value >= 0x1p64L)
    return nb::cast(static_cast<double>(value));
  return value < 0 ? nb::cast(static_cast<std::int64_t>(value)) : nb::cast(static_cast<std::uint64_t>(value));
}

nb::object scores_dict(const std::optional<SurfaceDistances>& surface) {
  if (!surface) return nb::none();
  nb::dict dict;
  dict["mean"] = surface->mean;
  dict["percentile_95"] = surface->percentile_95;
  return dict;
}

nb::dict scores_dict(const LabelJacobian& label) {
  nb::dict dict;
  dict["label"] = to_number(label.value);
  dict["volume"] = label.volume;
  dict["mean"] = label.mean;
  dict["least"] = label.least;
  dict["greatest"] = label.greatest;
  return dict;
}

nb::dict scores_dict(const SubjectOutcome& subject) {
  nb::dict dict;
  dict["number"] = subject.number;
  dict["verdict"] = verdict_name(subject.verdict);
  dict["correlation"] = subject.correlation;
  dict["displacement"] = subject.displacement;
  dict["volume"] = subject.volume;
  dict["reasons"] = to_texts(subject.reasons);
  return dict;
}

template <class Scores>
nb::list scores_list(const std::vector<Scores>& all) {
  nb::list list;
  for (const Scores& each : all) list.append(scores_dict(each));
  return list;
}

nb::dict scores_dict(const LabelScores& scores) {
  const auto before_and_after = [](const auto& dice) {
    nb::dict dict;
    dict["surface"] = scores_dict(dice.surface);
    dict["before"] = dice.before;
    dict["after"] = dice.after;
    return dict;
  };
  nb::list each;
  for (const LabelScores::Label& label : scores.each) {
    nb::dict entry = before_and_after(label);
    entry["label"] = to_number(label.value);
    each.append(entry);
  }
  nb::dict dict = before_and_after(scores);
  dict["each"] = each;
  return dict;
}

nb::bytes to_bytes(const std::vector<std::uint8_t>& pixels) {
  return nb::bytes(pixels.data(), pixels.size());
}

void bind_steps(nb::module_& module) {
  nb::enum_<Preset>(module, "Preset")
      .value("rigid", Preset::rigid)
      .value("affine", Preset::affine)
      .value("deformable", Preset::deformable)
      .value("motion", Preset::motion)
      .value("translation", Preset::translation)
      .value("similarity", Preset::similarity)
      .value("sections", Preset::sections);
  nb::enum_<Motion>(module, "Motion").value("auto", Motion::automatic).value("rigid", Motion::rigid);
  nb::enum_<Quality>(module, "Quality").value("fast", Quality::fast).value("best", Quality::best);
  nb::class_<PresetSettings>(module, "PresetSettings")
      .def(nb::init<Preset, Quality, std::optional<double>, bool>(), "preset"_a, "quality"_a,
           "smoothness"_a.none(), "allow_mirror"_a)
      .def_rw("symmetric", &PresetSettings::symmetric)
      .def_rw("restrict_to", &PresetSettings::restrict_to)
      .def_rw("weights", &PresetSettings::weights)
      .def_rw("all_channels", &PresetSettings::all_channels)
      .def_rw("motion", &PresetSettings::motion)
      .def_rw("reference", &PresetSettings::reference, nb::arg().none());
  nb::class_<Stage>(module, "Stage")
      .def(nb::init<ParameterMap>(), "keys"_a)
      .def_static("read", &Stage::read_parameters, "file"_a);
  nb::enum_<DenseMeasure>(module, "DenseMeasure")
      .value("local_correlation", DenseMeasure::local_correlation)
      .value("self_similarity", DenseMeasure::self_similarity)
      .value("mean_squares", DenseMeasure::mean_squares);
  nb::class_<DenseSettings::Channel>(module, "DenseChannel")
      .def(nb::init<DenseMeasure, double, int>(), "measure"_a, "weight"_a, "pair"_a);
  nb::class_<DenseSettings>(module, "DenseSettings")
      .def(nb::init<std::vector<DenseSettings::Channel>, std::vector<int>, double, double, bool>(),
           "channels"_a, "iterations"_a, "update_sigma"_a, "field_sigma"_a, "symmetric"_a);
}

/// Whoever makes an input of views keeps them alive until the job has run.
void bind_inputs(nb::module_& module) {
  nb::class_<ImageInput>(module, "ImageInput")
      .def(nb::init<>())
      .def_rw("reading", &ImageInput::reading)
      .def_static(
          "of_file", [](const std::filesystem::path& file) { return ImageInput(file); }, "file"_a)
      .def_static(
          "of_view", [](const View& view) { return ImageInput(view.image); }, "view"_a)
      .def_static(
          "of_frames",
          [](const std::vector<const View*>& views, double spacing) {
            std::vector<ImageView> frames;
            for (const View* view : views) frames.push_back(view->image);
            return ImageInput(frames, spacing);
          },
          "frames"_a, "spacing"_a);
  nb::class_<PointInput>(module, "PointInput")
      .def_static(
          "of_file", [](const std::filesystem::path& file) { return PointInput(file); }, "file"_a)
      .def_static(
          "of_points", [](const std::vector<Coordinates>& points) { return PointInput(points); }, "points"_a);
  nb::class_<TransformInput>(module, "TransformInput")
      .def_static(
          "of_file", [](const std::filesystem::path& file) { return TransformInput(file); }, "file"_a)
      .def_static(
          "of_transform", [](const Transform& given) { return TransformInput(given); }, "transform"_a)
      .def_static(
          "of_frames", [](const std::vector<Transform>& frames) { return TransformInput(frames); },
          "frames"_a);
  nb::class_<ScoreInputs>(module, "ScoreInputs")
      .def(nb::init<PointInput, PointInput, ImageInput, ImageInput>(), "fixed_landmarks"_a,
           "moving_landmarks"_a, "fixed_labels"_a, "moving_labels"_a);
  nb::class_<WarpSettings>(module, "WarpSettings")
      .def(nb::init<std::optional<Interpolator>, std::optional<double>>(), "interpolator"_a.none(),
           "outside"_a.none());
}

void bind_other_jobs(nb::module_& module) {
  nb::class_<AppliedTransform>(module, "AppliedTransform").def(nb::init<TransformInput>(), "transform"_a);
  nb::class_<TransformJob>(module, "TransformJob")
      .def(nb::init<>())
      .def_rw("transforms", &TransformJob::transforms)
      .def_rw("inverse", &TransformJob::inverse)
      .def_rw("image", &TransformJob::image)
      .def_rw("like", &TransformJob::like)
      .def_rw("uncropped", &TransformJob::uncropped)
      .def_rw("labels", &TransformJob::labels)
      .def_rw("mean", &TransformJob::mean)
      .def_rw("warp", &TransformJob::warp)
      .def_rw("pixel_type", &TransformJob::pixel_type, nb::arg().none())
      .def_rw("fixed_labels", &TransformJob::fixed_labels)
      .def(
          "set_values",
          [](TransformJob& job, const Values& values) {
            job.warp.values = {std::get<0>(values), std::get<1>(values), std::get<2>(values)};
          },
          "values"_a);
  nb::class_<TemplateJob>(module, "TemplateJob")
      .def(nb::init<std::vector<ImageInput>, PresetSettings, int, std::string, std::filesystem::path, bool,
                    std::optional<std::size_t>>(),
           "images"_a, "preset"_a, "rounds"_a, "format"_a, "folder"_a, "delegates"_a, "subject"_a.none());
  nb::enum_<Tool>(module, "Tool")
      .value("fsl", Tool::fsl)
      .value("greedy", Tool::greedy)
      .value("niftyreg", Tool::niftyreg);
  nb::class_<ConversionJob>(module, "ConversionJob")
      .def(nb::init<>())
      .def_rw("input", &ConversionJob::input)
      .def_rw("tool", &ConversionJob::from, nb::arg().none())
      .def_rw("fixed", &ConversionJob::fixed)
      .def_rw("moving", &ConversionJob::moving);
}

void bind_result(nb::module_& module) {
  nb::class_<Preview>(module, "Preview")
      .def_ro("width", &Preview::width)
      .def_prop_ro("fixed", [](const Preview& preview) { return to_bytes(preview.fixed); })
      .def_prop_ro("before", [](const Preview& preview) { return to_bytes(preview.before); })
      .def_prop_ro("after", [](const Preview& preview) { return to_bytes(preview.after); });
  nb::class_<Result>(module, "Result")
      .def_prop_ro("summary", [](const Result& result) { return to_dict(result.summary); })
      .def_prop_ro("transforms", [](const Result& result) { return result.transforms; })
      .def_prop_ro("inverse", [](const Result& result) { return result.inverse; })
      .def_ro("frames", &Result::frames)
      .def_ro("pending", &Result::pending)
      .def_ro("preview", &Result::preview)
      .def("take_image", [](Result& result) { return std::exchange(result.image, std::nullopt); })
      .def(
          "motion",
          [](const Result& result) {
            std::vector<std::array<double, 12>> rows;
            for (const MotionRow& row : result.summary.motion) {
              rows.push_back({row.time, row.shift[0], row.shift[1], row.shift[2], row.degrees[0],
                              row.degrees[1], row.degrees[2], row.mean_displacement, row.largest_displacement,
                              row.displacement_from_previous, row.correlation_before, row.correlation_after});
            }
            return rows;
          })
      .def("report", [](const Result& result) { return to_text(result.report()); })
      .def(
          "save",
          [](const Result& result, const std::filesystem::path& folder, int threads) {
            return to_texts(unlocked(threads, [&] { return result.save(folder); }));
          },
          "folder"_a, "threads"_a);
  nb::class_<DryRun::Operation>(module, "Operation")
      .def_prop_ro("name", [](const DryRun::Operation& operation) { return to_text(operation.name); })
      .def_ro("placement", &DryRun::Operation::placement)
      .def_ro("reason", &DryRun::Operation::reason)
      .def_ro("device_bytes", &DryRun::Operation::device_bytes)
      .def_ro("host_bytes", &DryRun::Operation::host_bytes);
  nb::class_<DryRun>(module, "DryRun")
      .def_prop_ro("device", [](const DryRun& plan) { return to_text(plan.device); })
      .def_prop_ro("operations", [](const DryRun& plan) { return plan.operations; })
      .def_prop_ro("warnings", [](const DryRun& plan) { return to_texts(plan.warnings); })
      .def_prop_ro("lines", [](const DryRun& plan) { return to_texts(plan.lines); })
      .def_prop_ro("obstacle", [](const DryRun& plan) { return to_text(plan.obstacle); });
}

}  // namespace

nb::dict to_dict(const RunSummary& summary) {
  nb::list stages;
  for (const StageOutcome& stage : summary.stages)
    stages.append(nb::make_tuple(stage.iterations, stage.metric, stage.seconds));
  nb::dict dict;
  dict["device"] = to_text(summary.device);
  dict["fallbacks"] = to_texts(summary.fallbacks);
  dict["warnings"] = to_texts(summary.warnings);
  dict["stages"] = stages;
  dict["seconds"] = summary.seconds;
  if (summary.labels) dict["labels"] = scores_dict(*summary.labels);
  if (!summary.label_jacobians.empty()) dict["label_jacobians"] = scores_list(summary.label_jacobians);
  if (!summary.subjects.empty()) {
    dict["subjects"] = scores_list(summary.subjects);
    dict["template"] = to_text(summary.files.front());
    dict["smoothness"] = summary.smoothness;
  }
  if (!summary.verdict) return dict;
  dict["verdict"] = verdict_name(*summary.verdict);
  dict["reasons"] = to_texts(summary.reasons);
  dict["evidence"] = summary.evidence;
  dict["smoothness"] = summary.smoothness;
  dict["notes"] = to_texts(summary.notes);
  if (summary.landmarks) dict["landmarks"] = scores_dict(*summary.landmarks);
  return dict;
}

void bind_job(nb::module_& module) {
  bind_steps(module);
  bind_inputs(module);
  nb::class_<Job>(module, "Job")
      .def(nb::init<>())
      .def_rw("fixed", &Job::fixed)
      .def_rw("moving", &Job::moving)
      .def_rw("fixed_masks", &Job::fixed_masks)
      .def_rw("moving_masks", &Job::moving_masks)
      .def_rw("steps", &Job::steps)
      .def_rw("initial", &Job::initial)
      .def_rw("fixed_points", &Job::fixed_points)
      .def_rw("moving_points", &Job::moving_points)
      .def_rw("fixed_guide_labels", &Job::fixed_guide_labels)
      .def_rw("moving_guide_labels", &Job::moving_guide_labels)
      .def_rw("scores", &Job::scores)
      .def_rw("header_only", &Job::header_only)
      .def_rw("warp", &Job::warp, nb::arg().none())
      .def_rw("report", &Job::report)
      .def_rw("preview", &Job::preview)
      .def_rw("folder", &Job::folder);
  bind_other_jobs(module);
  bind_result(module);
  module.def(
      "files_read",
      [](const std::string& kind, const std::filesystem::path& file) {
        const FileKind chosen = kind == "image"       ? FileKind::image
                                : kind == "transform" ? FileKind::transform
                                                      : FileKind::parameters;
        Texts names;
        for (const std::filesystem::path& each : unlocked(1, [&] { return files_read(chosen, file); }))
          names.append(nb::steal<nb::str>(PyUnicode_DecodeFSDefault(each.c_str())));
        return names;
      },
      "kind"_a, "path"_a);
}

}  // namespace voxwarp::python
