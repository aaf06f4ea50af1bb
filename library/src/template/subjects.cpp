#include "template/subjects.h"

#include <fmt/core.h>

#include "io/picture.h"
#include "job/registration.h"
#include "registration/background.h"
#include "template/average.h"

namespace voxwarp::library {
namespace {

SubjectRound round_of(const Result& result) {
  const RunSummary& summary = result.summary;
  return {.outcome = {.verdict = summary.verdict.value(), .reasons = summary.reasons},
          .linear = linear_part(Internals::of(result.transform()).chain),
          .smoothness = summary.smoothness,
          .device = summary.device,
          .warnings = summary.warnings,
          .fallbacks = summary.fallbacks};
}

SubjectRound register_subject(Context& context, const Cohort& cohort, const TemplateState& state,
                              std::size_t subject, Observer& observer) {
  const Job job = subject_job(cohort, state, subject);
  const Grid& own = cohort.headers[subject].grid;
  try {
    const Result result = context.run(job, &observer);
    cohort.save_map(state.round, subject,
                    without_added_field(Internals::of(result.transform()).chain, own.dimension));
    return round_of(result);
  } catch (const RegistrationError& error) {
    // One subject must not cost the others their template.
    const Affine centred{.offset = own.centre().mm - header_of(job.fixed.front()).grid.centre().mm};
    cohort.save_map(state.round, subject, {{affine_link(centred, own.dimension)}});
    return {.outcome = {.verdict = Verdict::failed, .reasons = {error.what()}}, .linear = centred};
  }
}

/// Over a sample of what stands out in the template.
void compare_with_template(const Image& reference, const Result& result, std::optional<int> channel,
                           SubjectRound& done) {
  constexpr std::int64_t kSampled = 50'000;
  const Grid& grid = reference.grid;
  const StoredImage& warped = *result.image;
  const Chain& chain = Internals::of(result.transform()).chain;
  const PointMapper map(chain);
  const float background = background_of(reference);
  const std::int64_t step = grid.count() / kSampled | 1;
  double contrast = 0;
  for (std::int64_t at = 0; at < grid.count(); at += step)
    contrast +=
        std::abs(reference.voxels[at] - background) / static_cast<double>(divide_up(grid.count(), step));
  Eigen::Matrix3d moments = Eigen::Matrix3d::Zero();
  std::vector<float> channels(warped.channels);
  double length = 0;
  for (std::int64_t at = 0; at < grid.count(); at += step) {
    if (std::abs(reference.voxels[at] - background) < contrast / 2) continue;
    to_float(warped.type,
             static_cast<const std::byte*>(warped.pixels.get()) + at * warped.channels * size_of(warped.type),
             channels);
    // The green of a colour image stands for its luminance.
    const Vec3 values(1, reference.voxels[at], channels[channel.value_or(warped.channels > 2 ? 1 : 0)]);
    moments += values * values.transpose();
    const Point point = grid.to_point(
        {to_vector({at % grid.size[0], at / grid.size[0] % grid.size[1], at / grid.size[0] / grid.size[1]})});
    length += (map(point).mm - done.linear(point.mm)).norm();
  }
  const double count = std::max(moments(0, 0), 1.0);
  const Mat3 central = moments - moments.col(0) * moments.row(0) / count;
  const double spread = central(1, 1) * central(2, 2);
  done.outcome.correlation = spread > 0 ? central(1, 2) / std::sqrt(spread) : 0;
  done.outcome.displacement = length / count;
  done.outcome.volume = std::abs(determinant(done.linear.matrix));
}

SubjectRound write_subject(Context& context, const Cohort& cohort, const TemplateState& state,
                           std::size_t subject, Observer& observer) {
  Job job = subject_job(cohort, state, subject);
  job.initial = {};
  job.folder = cohort.folder_of(subject);
  job.warp = {Interpolator::linear};
  job.preview = true;
  Chain whole = cohort.saved_map(state.round - 1, std::nullopt);
  append(whole, cohort.saved_map(state.round - 1, subject));
  const Result result = run_with_chain(context, job, whole, &observer);
  SubjectRound done = round_of(result);
  compare_with_template(*io::read_image(cohort.template_file()).image, result,
                        cohort.job.images[subject].reading.channel, done);
  done.picture = io::png_address(result.preview->after, result.preview->width, 1);

  // The registration knows what its result alone cannot show, such as a tie between two poses.
  const SubjectRound registered = cohort.saved_round(state.round - 1, subject).value();
  if (registered.outcome.verdict > done.outcome.verdict)
    std::tie(done.outcome.verdict, done.outcome.reasons) =
        std::tie(registered.outcome.verdict, registered.outcome.reasons);
  done.device = registered.device;
  append(done.warnings, registered.warnings);
  append(done.fallbacks, registered.fallbacks);
  return done;
}

}  // namespace

Job subject_job(const Cohort& cohort, const TemplateState& state, std::size_t subject) {
  PresetSettings preset = cohort.job.preset;
  preset.smoothness = state.smoothness;
  Job job{.fixed = {cohort.reference_file(state.round)},
          .moving = {cohort.job.images[subject]},
          .steps = {preset}};
  if (const std::optional<Affine>& start = state.subjects[subject].start) {
    const int dimension = cohort.headers[subject].grid.dimension;
    // With its two grids, it is not taken for a transform in ITK's reading of the files.
    job.initial = Internals::transform({.chain = {{affine_link(*start, dimension)}},
                                        .dimension = dimension,
                                        .from = state.grid,
                                        .onto = cohort.headers[subject].grid});
  }
  return job;
}

void work_on_subject(Context& context, const Cohort& cohort, const TemplateState& state, std::size_t subject,
                     Observer& observer) {
  const auto work = state.round < cohort.job.rounds ? register_subject : write_subject;
  cohort.save(state.round, subject, work(context, cohort, state, subject, observer));
}

void rank_subjects(std::vector<SubjectRound>& subjects, double voxel) {
  // Iglewicz and Hoaglin's limit, in deviations that are estimated from the median distance to the median.
  constexpr double kOutlying = 3.5, kDeviationOfMedian = 1.4826;
  constexpr std::size_t kFewestToCompare = 4;
  /// `least` is a deviation below which no difference matters.
  const auto mark = [&](auto measure, double least, const auto& explain) {
    std::vector<double> values, distances;
    for (const SubjectRound& subject : subjects) values.push_back(measure(subject.outcome));
    const double usual = median_of(values);
    for (const double value : values) distances.push_back(std::abs(value - usual));
    const double limit = kOutlying * std::max(kDeviationOfMedian * median_of(distances), least);
    for (std::size_t i = 0; subjects.size() >= kFewestToCompare && i < subjects.size(); ++i) {
      const std::string reason = distances[i] > limit ? explain(values[i], usual) : "";
      if (!reason.empty()) subjects[i].outcome.reasons.push_back(reason);
    }
  };
  mark([](const SubjectOutcome& subject) { return subject.correlation; }, 0.015,
       [](double own, double usual) {
         return own > usual ? ""
                            : fmt::format("it correlates with the template by {:.2f}, and others by {:.2f}",
                                          own, usual);
       });
  mark([](const SubjectOutcome& subject) { return subject.displacement; }, voxel / 2,
       [](double own, double usual) {
         return own < usual
                    ? ""
                    : fmt::format("it is deformed by {:.3g} on average, and others by {:.3g}", own, usual);
       });
  mark([](const SubjectOutcome& subject) { return std::log(subject.volume); }, 0.1,
       [](double own, double usual) {
         return fmt::format("its volume is {:.2g} times the usual one", std::exp(own - usual));
       });
  std::ranges::stable_sort(subjects, std::greater(), [](const SubjectRound& subject) {
    return std::tuple(subject.outcome.verdict, !subject.outcome.reasons.empty(),
                      -subject.outcome.correlation);
  });
}

}  // namespace voxwarp::library
