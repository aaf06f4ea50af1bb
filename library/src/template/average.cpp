#include "template/average.h"

#include <fmt/core.h>

#include <numbers>
#include <numeric>

#include "core/parallel.h"
#include "registration/background.h"
#include "results/input_record.h"

namespace voxwarp::library {
namespace {

/// What a warp gives off an image.
constexpr float kUncovered = std::numeric_limits<float>::lowest();

/// Padding would pass for the background.
std::shared_ptr<const Image> unpadded(const std::shared_ptr<const Image>& image) {
  const std::optional<float> floor = level_for_padding(*image);
  if (!floor) return image;
  const auto raised = std::make_shared<Image>(image->grid);
  std::ranges::transform(image->voxels.span(), raised->voxels.data(),
                         [&](float value) { return std::max(value, *floor); });
  return raised;
}

/// The level is the mean of what stands out, less its darkest and brightest tenth. Returns the volume of
/// that.
double measure_object(const Image& image, SubjectState& subject) {
  constexpr std::int64_t kSampled = 200'000;
  subject.background = background_of(image);
  const std::int64_t count = image.grid.count(), step = count / kSampled | 1;
  std::vector<double> values;
  for (std::int64_t at = 0; at < count; at += step) values.push_back(image.voxels[at] - subject.background);
  const auto sampled = static_cast<double>(values.size());
  std::ranges::sort(values, {}, [](double value) { return std::abs(value); });
  // A few wild voxels must not set the threshold.
  const double most = std::abs(values[values.size() - 1 - values.size() / 1000]);
  double mean = 0;
  for (const double value : values) mean += std::min(std::abs(value), most) / sampled;
  std::erase_if(values, [&](double value) { return std::abs(value) <= mean / 2; });
  const auto middle = std::span(values).subspan(values.size() / 10, values.size() - values.size() / 10 * 2);
  double sum = 0, size = 0;
  for (const double value : middle) {
    sum += value;
    size += std::abs(value);
  }
  subject.level = middle.empty() ? 0 : std::copysign(size, sum) / static_cast<double>(middle.size());
  return static_cast<double>(values.size()) / sampled * static_cast<double>(count) *
         std::abs(determinant(image.grid.index_to_point().matrix));
}

/// The rounds before the last only shape the template, which half the resolution does for an eighth of the
/// work.
Grid grid_of_round(Grid grid, int round, int rounds) {
  constexpr std::int64_t kCheapVoxels = 1'000'000;
  if (round + 1 >= rounds || grid.count() <= kCheapVoxels) return grid;
  const double coarser = 2 * grid.spacing.head(grid.dimension).minCoeff();
  for (int axis = 0; axis < grid.dimension; ++axis) {
    if (grid.size[axis] < 32 || grid.spacing[axis] > 0.75 * coarser) continue;
    grid.size[axis] = grid.size[axis] / 2 + 1;
    grid.spacing[axis] *= 2;
  }
  return grid;
}

void warp_onto(Image& result, const std::shared_ptr<const Image>& image, const Chain& chain, Run& run) {
  struct IntoImage : VoxelSink {
    explicit IntoImage(Image& image) : voxels(image.voxels.data()) {}
    void append(std::span<const std::byte> /*rows*/) override {}
    std::byte* memory() override { return reinterpret_cast<std::byte*>(voxels); }
    float* voxels;
  } sink(result);
  run.engine().warp({.name = "the template",
                     .grid = result.grid,
                     .chain = chain,
                     .moving = image,
                     .options = {.default_value = kUncovered, .pixel_type = PixelType::float32}},
                    sink);
  run.advance();
}

/// One for each subject.
std::vector<Operation> outline_average(const Cohort& cohort, const Grid& grid) {
  // The sum, its count and a warped image, beside three fields.
  const std::int64_t held = grid.count() * (3 * kFloatBytes + 3 * std::int64_t{sizeof(Field::Vector)});
  std::vector<Operation> operations;
  for (const io::ImageHeader& header : cohort.headers) {
    operations.push_back(outline_warp(
        "the template", {grid, {}, ResampleOutput::image, header.grid, WarpOptions().interpolation},
        held + header.grid.count() * kFloatBytes));
  }
  return operations;
}

/// The rotation or reflection in a matrix's polar decomposition.
Mat3 pose_in(Mat3 matrix) {
  for (int step = 0; step < 30; ++step) matrix = (matrix + inverse(matrix).transpose()) / 2;
  return matrix;
}

/// For each subject, the turn that brings it to the usual pose if it lies far from that, and else the
/// identity. A mean of maps that turn in opposite ways would shrink the template.
std::vector<Mat3> turns_to_usual_pose(const std::vector<SubjectRound>& done,
                                      const std::vector<std::size_t>& counted) {
  constexpr double kFarRadians = 25 * std::numbers::pi / 180;
  std::vector<Mat3> poses;
  for (const SubjectRound& subject : done) poses.push_back(pose_in(subject.linear.matrix));
  Mat3 sum = Mat3::Zero();
  for (const std::size_t subject : counted) sum += poses[subject];
  const Mat3 usual = poses[std::ranges::max(
      counted, {}, [&](std::size_t subject) { return poses[subject].cwiseProduct(sum).sum(); })];
  for (Mat3& pose : poses) {
    const Mat3 turn = usual * pose.transpose();
    pose = turn.trace() > 1 + 2 * std::cos(kFarRadians) ? Mat3::Identity() : turn;
  }
  return poses;
}

void add_vectors(Field& sum, const Mat3& matrix, const Field& term) {
  const Eigen::Matrix3f factor = matrix.cast<float>();
  parallel_for(sum.grid.count(), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at)
      Eigen::Vector3f::Map(sum.vectors[at].data()) += factor * Eigen::Vector3f::Map(term.vectors[at].data());
  });
}

std::shared_ptr<Field> field_of_zeros(const Grid& grid) {
  auto field = std::make_shared<Field>(grid);
  std::ranges::fill(field->vectors.span(), Field::Vector{});
  return field;
}

class Averaging {
 public:
  Averaging(const Cohort& cohort, TemplateState state, Run& run)
      : cohort_(cohort),
        state_(std::move(state)),
        run_(run),
        dimension_(cohort.headers.front().grid.dimension) {
    for (std::size_t subject = 0; subject < cohort.size(); ++subject)
      done_.push_back(cohort.saved_round(state_.round, subject).value());
    const std::vector<bool> counts = counted_subjects(done_);
    std::ranges::copy_if(state_.order, std::back_inserter(counted_),
                         [&](std::size_t subject) { return counts[subject]; });
    turns_ = turns_to_usual_pose(done_, counted_);
  }

  TemplateState run() {
    const int round = state_.round, rounds = cohort_.job.rounds;
    const Affine back = mean_linear_map().inverse();
    if (round == 0) {
      choose_grid(back);
      choose_smoothness();
    }
    const Grid grid = grid_of_round(*state_.grid, round + 1, rounds);
    const bool is_last = round + 1 == rounds;
    if (is_last) run_.use_folder(cohort_.job.folder, ResultsFolder::Role::side_files);
    run_.start(outline_average(cohort_, grid));

    Chain to_reference{{affine_link(back, dimension_)}};
    if (cohort_.job.preset.preset == Preset::deformable)
      to_reference.push_back({with_held_edge(run_.engine().invert(mean_field(back)))});
    const Image mean = mean_image(to_reference, grid);
    if (is_last) {
      cohort_.save_map(round, std::nullopt, to_reference);
      write_template(mean);
    } else {
      io::write_image(cohort_.reference_file(round + 1), mean, PixelType::float32);
    }
    for (std::size_t subject = 0; subject < cohort_.size(); ++subject) {
      const bool is_sure = done_[subject].outcome.verdict == Verdict::ok;
      state_.subjects[subject].start = is_sure ? std::optional(done_[subject].linear * back) : std::nullopt;
    }
    ++state_.round;
    return state_;
  }

 private:
  double share() const { return 1 / static_cast<double>(counted_.size()); }

  /// It is of the preset's kind, so that the subjects' maps stay so.
  Affine mean_linear_map() const {
    const Vec3 centre = state_.grid.value_or(cohort_.headers[state_.seed()].grid).centre().mm;
    Mat3 matrix = Mat3::Zero();
    Vec3 reached = Vec3::Zero();
    for (const std::size_t subject : counted_) {
      matrix += share() * turns_[subject] * done_[subject].linear.matrix;
      reached += share() * done_[subject].linear(centre);
    }
    const Preset kind = cohort_.job.preset.preset;
    if (kind == Preset::rigid || kind == Preset::similarity) {
      const double scale = std::pow(std::abs(determinant(matrix)), 1.0 / dimension_);
      matrix = pose_in(matrix);
      if (kind == Preset::similarity) matrix.topLeftCorner(dimension_, dimension_) *= scale;
    }
    return {matrix, reached - matrix * centre};
  }

  /// The field that the mean linear map follows, to make the mean of the subjects' maps.
  FieldPtr mean_field(const Affine& back) const {
    std::shared_ptr<Field> sum;
    for (const std::size_t subject : counted_) {
      run_.check_interrupt();
      const Chain map = cohort_.saved_map(state_.round, subject);
      const auto* own = std::get_if<FieldLink>(&map.front().shape);
      if (own == nullptr) continue;
      if (!sum) sum = field_of_zeros(own->field->grid);
      add_vectors(*sum, share() * back.matrix * turns_[subject] * done_[subject].linear.matrix, *own->field);
    }
    return sum ? sum : field_of_zeros({.dimension = dimension_});
  }

  /// That of the images, if they share one. Otherwise it has the first reference's voxels along the nearest
  /// physical axes, and each of its faces lies where half of the images end.
  void choose_grid(const Affine& back) {
    Grid grid = cohort_.headers[state_.seed()].grid;
    state_.grid = grid;
    if (std::ranges::all_of(cohort_.headers,
                            [&](const auto& header) { return same_voxels(header.grid, grid); }))
      return;
    const Mat3 axes = pose_in(inverse(back.matrix)) * grid.direction,
               nearest = (axes / std::numbers::sqrt2).array().round();
    const bool is_slice = std::ranges::count(grid.size, 1) > 3 - dimension_;
    grid.direction = is_slice || !(nearest * nearest.transpose()).isIdentity() ? axes : nearest;
    std::vector<Bounds> reaches;
    for (const std::size_t subject : counted_) {
      const Grid& own = cohort_.headers[subject].grid;
      reaches.push_back(
          map_bounds(grid.point_to_index() * (done_[subject].linear * back).inverse() * own.index_to_point(),
                     centres_of(own.box())));
    }
    Vec3 first = Vec3::Zero();
    for (int axis = 0; axis < dimension_; ++axis) {
      std::vector<double> lower, upper;
      for (const Bounds& reach : reaches) {
        lower.push_back(reach.lower[axis]);
        upper.push_back(reach.upper[axis]);
      }
      first[axis] = median_of(lower);
      grid.size[axis] = 1 + std::llround(median_of(upper) - first[axis]);
    }
    grid.origin = grid.to_point({first});
    state_.grid = grid;
  }

  /// Each subject has chosen one against another subject, which is sharper than any mean.
  void choose_smoothness() {
    constexpr double kStiffSmoothness = 3;
    if (state_.smoothness || cohort_.job.preset.preset != Preset::deformable) return;
    std::vector<double> votes;
    for (const std::size_t subject : counted_) {
      if (subject != state_.seed()) votes.push_back(done_[subject].smoothness.value_or(kStiffSmoothness));
    }
    state_.smoothness = votes.empty() ? kStiffSmoothness : std::round(10 * median_of(votes)) / 10;
  }

  /// Each voxel is the mean of the subjects that cover it, in the intensities of a usual subject.
  Image mean_image(const Chain& to_reference, const Grid& grid) const {
    Image mean(grid), counts(grid), own(grid);
    for (Image* image : {&mean, &counts}) std::ranges::fill(image->voxels.span(), 0.0F);
    std::vector<double> backgrounds, levels;
    for (const std::size_t subject : counted_) {
      Chain chain = to_reference;
      append(chain, cohort_.saved_map(state_.round, subject));
      warp_onto(own, unpadded(cohort_.load(subject)), chain, run_);
      const double background = backgrounds.emplace_back(state_.subjects[subject].background),
                   level = levels.emplace_back(state_.subjects[subject].level);
      parallel_for(grid.count(), [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t at = begin; at < end; ++at) {
          if (own.voxels[at] == kUncovered) continue;
          const auto value = static_cast<float>((own.voxels[at] - background) / level);
          mean.voxels[at] += (value - mean.voxels[at]) / ++counts.voxels[at];
        }
      });
    }
    // Where some are dark on bright and others bright on dark, the first reference decides.
    const double sign = state_.subjects[state_.seed()].level;
    for (double& level : levels) level = std::copysign(level, sign);
    const double background = median_of(backgrounds), level = median_of(levels);
    for (float& value : mean.voxels.span()) value = static_cast<float>(background + level * value);
    return mean;
  }

  void write_template(const Image& mean) const {
    ResultsFolder& folder = *run_.folder();
    const std::unique_ptr<io::ImageWriter> writer =
        io::open_image(folder.stage_image(cohort_.template_name, false),
                       {.grid = mean.grid, .space = cohort_.headers[state_.seed()].space});
    writer->append(std::as_bytes(mean.voxels.span()));
    writer->commit();
    folder.commit();
  }

  const Cohort& cohort_;
  TemplateState state_;
  Run& run_;
  const int dimension_;
  std::vector<SubjectRound> done_;
  std::vector<std::size_t> counted_;  ///< In the state's order.
  std::vector<Mat3> turns_;
};

}  // namespace

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<bool> counted_subjects(const std::vector<SubjectRound>& done) {
  std::vector<bool> counts;
  for (const SubjectRound& subject : done) counts.push_back(subject.outcome.verdict != Verdict::failed);
  if (2 * std::ranges::count(counts, true) <= std::ssize(counts)) counts.assign(counts.size(), true);
  return counts;
}

Chain without_added_field(const Chain& found, int dimension) {
  const Affine linear = linear_part(found);
  Chain chain{{affine_link(linear, dimension)}};
  if (const auto* added = std::get_if<FieldLink>(&found.back().shape)) {
    const std::shared_ptr<Field> before = field_of_zeros(added->field->grid);
    add_vectors(*before, inverse(linear.matrix), *added->field);
    chain.insert(chain.begin(), {FieldLink{before}});
  }
  return chain;
}

TemplateState begin_template(const Cohort& cohort, Run& run) {
  TemplateState state{.subjects = std::vector<SubjectState>(cohort.size()),
                      .order = std::vector<std::size_t>(cohort.size()),
                      .smoothness = cohort.job.preset.smoothness};
  std::vector<std::tuple<double, double, std::string>> keys;
  for (std::size_t subject = 0; subject < cohort.size(); ++subject) {
    run.check_interrupt();
    const fs::path& file = cohort.job.images[subject].file;
    SubjectState& own = state.subjects[subject];
    const double volume = measure_object(*unpadded(cohort.load(subject)), own);
    if (own.level == 0) throw InputError(file.string() + ": is blank, so there is nothing to align");
    keys.emplace_back(volume, own.level, fingerprint_of(file));
  }
  std::iota(state.order.begin(), state.order.end(), 0);
  std::ranges::stable_sort(state.order, {}, [&](std::size_t subject) { return keys[subject]; });

  const std::size_t seed = state.seed();
  Image reference(grid_of_round(cohort.headers[seed].grid, 0, cohort.job.rounds));
  run.start(outline_average(cohort, reference.grid));
  warp_onto(reference, unpadded(cohort.load(seed)), {}, run);
  std::ranges::replace(reference.voxels.span(), kUncovered,
                       static_cast<float>(state.subjects[seed].background));
  cohort.start_anew();
  io::write_image(cohort.reference_file(0), reference, PixelType::float32);
  return state;
}

TemplateState next_reference(const Cohort& cohort, TemplateState state, Run& run) {
  return Averaging(cohort, std::move(state), run).run();
}

}  // namespace voxwarp::library
