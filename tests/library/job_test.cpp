#include "library/scene.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

namespace fs = std::filesystem;

class Jobs : public Library {
 protected:
  fs::path saved(const std::string& name, std::vector<float>& pixels) const {
    StoredImage{plane(), PixelType::float32, 1, false, {pixels.data(), [](void*) {}}}.write(folder_ / name);
    return folder_ / name;
  }

  TemporaryFolder folder_;
  Job job_{.fixed = {pair_.fixed}, .moving = {pair_.moving}, .steps = {quick(Model::rigid)}};
};

TEST_F(Jobs, GiveTheSameDigitsFromFilesFromViewsAndByAlign) {
  job_.warp.emplace();
  const Result in_memory = context_.run(job_);
  job_.fixed = {saved("fixed.mha", fixed_)};
  job_.moving = {saved("moving.mha", moving_)};
  const Result from_files = context_.run(job_);
  const Transform aligned = context_.align(pair_, {quick(Model::rigid)}).transform;
  EXPECT_EQ(in_memory.transform().map(kMiddle), aligned.map(kMiddle));
  EXPECT_THAT(from_files.transform().map(kMiddle), is_near(aligned.map(kMiddle), 1e-9));

  std::vector<float> warped(fixed_.size());
  context_.warp(aligned, pair_.moving, {warped.data(), plane()});
  const auto* pixels = static_cast<const float*>(in_memory.image.value().pixels.get());
  EXPECT_TRUE(std::equal(warped.begin(), warped.end(), pixels));
  EXPECT_EQ(moving_, painted(kShift)) << "the caller's pixels must stay as they are";
  EXPECT_THAT(in_memory.summary.files, IsEmpty());
}

TEST_F(Jobs, ScoreLandmarksAndLabelsInMemoryAndShowTheEvidence) {
  const auto labels_of = [](const std::vector<float>& pixels) {
    std::vector<std::uint8_t> labels;
    for (const float value : pixels) labels.push_back(value > 60 ? 7 : 0);
    return labels;
  };
  const std::vector<std::uint8_t> fixed = labels_of(fixed_), moving = labels_of(moving_);
  job_.scores = {std::vector{kMiddle}, std::vector{kTarget}, ImageView(fixed.data(), plane()),
                 ImageView(moving.data(), plane())};
  job_.report = true;
  const Result result = context_.run(job_);
  EXPECT_NEAR(result.summary.landmarks.value().before.mean, std::hypot(3, 2), 1e-9);
  EXPECT_LT(result.summary.landmarks->after.mean, 0.05);
  EXPECT_EQ(result.summary.labels.value().each.at(0).value, 7);
  EXPECT_LT(result.summary.labels->before, 0.85);
  EXPECT_GT(result.summary.labels->after, 0.95);
  EXPECT_GT(result.summary.evidence.at("overlap"), 0.9);
  EXPECT_THAT(result.report(), HasSubstr("data:image/png"));
}

TEST_F(Jobs, MixStagesPresetsAndDenseStages) {
  job_.steps = {PresetSettings{Preset::rigid}, quick(Model::affine), DenseSettings{.iterations = {10, 10}}};
  job_.folder = folder_ / "out";
  const Result result = context_.run(job_);
  EXPECT_THAT(result.transform().map(Coordinates{4, 67, 0}), is_near({7, 65, 0}, 0.5))
      << "the middle of a blob";
  EXPECT_THAT(result.summary.files,
              ::testing::IsSupersetOf({"TransformParameters.2.field.mha", "result.1.nii", "result.2.nii"}));
  EXPECT_THAT(Transform::load(job_.folder).map(kMiddle), is_near(result.transform().map(kMiddle), 1e-5));
  EXPECT_THAT(result.json(), HasSubstr(R"("parameter_file": "stage 1")"));
}

TEST_F(Jobs, AreSavedAsOneRunWithACopyOfAnInitialTransform) {
  job_.steps.push_back(quick(Model::affine));
  context_.run(job_).save(folder_.path());
  job_.steps.pop_back();
  job_.initial = Transform::affine(2, kIdentity, {1, 0, 0});
  const Result result = context_.run(job_);
  EXPECT_THAT(result.save(folder_.path()), IsEmpty());
  EXPECT_FALSE(fs::exists(folder_ / "TransformParameters.1.txt"));
  EXPECT_THAT(Transform::load(folder_.path()).map(kMiddle), is_near(result.transform().map(kMiddle), 1e-9));

  Transform::affine(2, kIdentity, {9, 9, 0}).save(folder_.path());
  EXPECT_FALSE(fs::exists(folder_ / "summary.json")) << "its verdict was on another transform";
}

TEST_F(Jobs, TellTheirObserverOfEveryLevelAndIteration) {
  struct Counter : Observer {
    bool follows_levels() const override { return true; }
    void level_started(int step, int level, const std::string& /*heading*/) override {
      levels.emplace_back(step, level);
    }
    void iterated(const std::vector<Iteration>& some, const std::string& /*rows*/) override {
      iterations += some.size();
    }
    void stage_ended(const std::string& transform, std::optional<double> /*metric*/) override {
      text = transform;
    }

    std::vector<std::pair<int, int>> levels;
    std::size_t iterations = 0;
    std::string text;
  } counter;
  job_.steps.insert(job_.steps.begin(), PresetSettings{Preset::rigid});
  context_.run(job_, &counter);
  EXPECT_THAT(counter.levels, ElementsAre(std::pair(1, 0), std::pair(1, 1)));
  EXPECT_EQ(counter.iterations, 200U);
  EXPECT_THAT(counter.text, HasSubstr("EulerTransform"));
}

TEST_F(Jobs, CanBePlannedWithoutRunning) {
  job_.folder = folder_ / "out";
  const DryRun plan = context_.dry_run(job_);
  ASSERT_EQ(plan.operations.size(), 3U);
  EXPECT_EQ(plan.operations.back().name, "result.0.nii");
  EXPECT_GT(plan.operations.front().host_bytes, 8 * std::ssize(fixed_));
  EXPECT_EQ(plan.obstacle, "");
  EXPECT_FALSE(fs::exists(job_.folder));
}

TEST_F(Jobs, OfASeriesGiveItsMotionAndItsAlignedFrames) {
  const Result result =
      context_.run({.fixed = {ImageInput({pair_.fixed, pair_.moving}, 2.5)}, .warp = WarpSettings{}});
  ASSERT_EQ(result.summary.motion.size(), 2U);
  const MotionRow& first = result.summary.motion[0];
  const MotionRow& second = result.summary.motion[1];
  EXPECT_EQ(second.time, 2.5);
  EXPECT_NEAR(second.shift[0] - first.shift[0], kShift[0], 0.3);
  const auto* frames = static_cast<const float*>(result.image.value().pixels.get());
  for (std::size_t i = 0; i < fixed_.size(); ++i) ASSERT_NEAR(frames[i], frames[fixed_.size() + i], 6) << i;
  EXPECT_THROW(result.transform(), InputError);
}

TEST_F(Jobs, RegisterColourByItsLuminance) {
  std::vector<std::uint8_t> colours;
  for (const std::uint8_t value : painted<std::uint8_t>(kShift))
    colours.insert(colours.end(), {0, value, 200});
  job_.moving = {ImageView(colours.data(), plane(), 3)};
  EXPECT_THAT(context_.run(job_).transform().map(kMiddle), is_near(kTarget, 0.05));
}

TEST_F(Jobs, KnowEveryFileThatTheyRead) {
  EXPECT_THAT(files_read(FileKind::image, saved("scan.mhd", fixed_)),
              ElementsAre(folder_ / "scan.mhd", folder_ / "scan.raw"));
  bent().save(folder_ / "chain.txt");
  EXPECT_EQ(files_read(FileKind::transform, folder_ / "chain.txt").size(), 2U);
  const fs::path keys = folder_.write("keys.txt", "(FixedRigidityImageName \"scan.mhd\")\n");
  EXPECT_THAT(files_read(FileKind::parameters, keys),
              ElementsAre(keys, folder_ / "scan.mhd", folder_ / "scan.raw"));
  EXPECT_THAT(files_read(FileKind::transform, folder_ / "absent.txt"), ElementsAre(folder_ / "absent.txt"));
}

}  // namespace
}  // namespace voxwarp::testing
