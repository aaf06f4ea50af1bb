#include <cmath>
#include <numeric>

#include "bytes.h"
#include "core/error.h"
#include "fixture.h"

namespace voxwarp::testing {
namespace {

using enum PixelType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Labels : public ImageFiles {
 protected:
  template <class Pixel>
  std::filesystem::path write_ids(const std::string& name, PixelType type, const std::vector<Pixel>& ids,
                                  std::int64_t rows = 1) const {
    const auto writer = io::open_image(folder / name, {{2, {std::ssize(ids) / rows, rows, 1}}, type});
    writer->append(std::as_bytes(std::span(ids)));
    writer->commit();
    return folder / name;
  }

  template <class Pixel>
  static std::vector<Pixel> table_of(const io::LoadedLabels& labels) {
    EXPECT_EQ(size_of(labels.pixel_type), sizeof(Pixel));
    std::vector<Pixel> table(labels.values.size() / sizeof(Pixel));
    std::memcpy(table.data(), labels.values.data(), labels.values.size());
    return table;
  }

  static std::vector<float> ranks_of(const io::LoadedLabels& labels) {
    return {labels.ranks->voxels.span().begin(), labels.ranks->voxels.span().end()};
  }
};

TEST_F(Labels, KeepEveryDigit) {
  constexpr std::int64_t kHuge = (std::int64_t{1} << 62) + 1;
  for (const std::string name : {"a.mha", "a.nii.gz", "a.nrrd"}) {
    const auto labels =
        io::read_labels(write_ids<std::int64_t>(name, int64, {kHuge + 1, -3, kHuge, kHuge, -3}));
    EXPECT_EQ(labels.pixel_type, int64);
    EXPECT_THAT(table_of<std::int64_t>(labels), ElementsAre(-3, kHuge, kHuge + 1));
    EXPECT_THAT(ranks_of(labels), ElementsAre(2, 0, 1, 1, 0));
  }
  const std::string text = local_meta("BinaryData = False\n", "4611686018427387905 0 0 1");
  EXPECT_THAT(
      table_of<std::int64_t>(io::read_labels(folder.write("b.mha", replaced(text, "SHORT", "LONG_LONG")))),
      ElementsAre(0, 1, kHuge));
}

TEST_F(Labels, ManyAreRankedAcrossChunks) {
  constexpr std::uint32_t kFirst = 4'000'000'000, kCount = 5003;
  std::vector<std::uint32_t> ids(1 << 20);
  std::vector<float> expected(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    ids[i] = kFirst + i * 7919 % kCount;
    expected[i] = static_cast<float>(ids[i] - kFirst);
  }
  const auto labels = io::read_labels(write_ids("a.mha", uint32, ids));
  EXPECT_EQ(table_of<std::uint32_t>(labels).size(), kCount);
  EXPECT_TRUE(ranks_of(labels) == expected);
}

TEST_F(Labels, FloatsHaveOneZero) {
  const auto labels = io::read_labels(write_ids<float>("a.mha", float32, {-0.F, 2.5F, NAN, 0, -1}));
  EXPECT_THAT(table_of<float>(labels), ElementsAre(-1, 0, 2.5F));
  EXPECT_THAT(ranks_of(labels), ElementsAre(1, 2, 1, 1, 0));
  EXPECT_THAT(labels.warnings, ElementsAre(HasSubstr("1 NaN")));
}

TEST_F(Labels, TakeNiftisScale) {
  const std::string small = contents_of(write_ids<std::int16_t>("a.nii", int16, {1, 5, 2}));
  const auto falling = io::read_labels(folder.write("a.nii", patched(small, nifti::kSlope, -0.5F)));
  EXPECT_THAT(table_of<float>(falling), ElementsAre(-2.5, -1, -0.5));
  EXPECT_THAT(ranks_of(falling), ElementsAre(2, 0, 1));
  const std::string large = contents_of(write_ids<std::int32_t>("a.nii", int32, {1 << 25, 0}));
  EXPECT_THAT(
      table_of<double>(io::read_labels(folder.write("a.nii", patched(large, nifti::kIntercept, 1.F)))),
      ElementsAre(1, (1 << 25) + 1));
}

TEST_F(Labels, AreRefusedInColourOrBeyondCounting) {
  EXPECT_THAT(
      [&] {
        io::read_labels(write_noise({"a.png"}, {{2, {2, 2, 1}}, uint8, 3, true}));
      },
      ThrowsMessage<InputError>(HasSubstr("3 channels")));
  std::vector<std::int32_t> ids(1 << 24);
  std::iota(ids.begin(), ids.end(), 0);
  EXPECT_THAT([&] { io::read_labels(write_ids("a.mha", int32, ids, 4096)); },
              ThrowsMessage<InputError>(HasSubstr("more than 16777215 different values")));
}

}  // namespace
}  // namespace voxwarp::testing
