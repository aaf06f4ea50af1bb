#include <fmt/core.h>

#include <cmath>

#include "core/error.h"
#include "dicom_bytes.h"
#include "fixture.h"
#include "itk_judge.h"

namespace voxwarp::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// A coronal CT slice of 2 x 1 pixels, whose normal is +y.
DicomTags slice_at(double y, std::size_t value, double z = 30) {
  return {{dicom::kClass, "1.2.840.10008.5.1.4.1.1.2"},
          {dicom::kInstanceUid, fmt::format("1.2.3.{}", value)},
          {dicom::kSeriesUid, "1.2.4"},
          {dicom::kPosition, fmt::format(R"(-10\{}\{})", y, z)},
          {dicom::kOrientation, R"(1\0\0\0\0\-1)"},
          {dicom::kSamples, shorts({1})},
          {dicom::kPhotometric, "MONOCHROME2"},
          {dicom::kRows, shorts({1})},
          {dicom::kColumns, shorts({2})},
          {dicom::kSpacing, R"(0.75\0.5)"},
          {dicom::kAllocated, shorts({16})},
          {dicom::kStored, shorts({12})},
          {dicom::kHighBit, shorts({11})},
          {dicom::kSigned, shorts({0})},
          {dicom::kPixels, shorts({value, value + 1})}};
}

DicomTags with_tags(const DicomTags& tags, DicomTags changes) {
  changes.insert(tags.begin(), tags.end());
  std::erase_if(changes, [](const auto& change) { return change.second.empty(); });
  return changes;
}

class Dicom : public ImageFiles {
 protected:
  std::filesystem::path put(const std::string& name, const DicomTags& tags,
                            const DicomTags& changes = {}) const {
    return folder.write(name, dicom_file(with_tags(tags, changes)));
  }

  void put_series(const std::vector<double>& heights) const {
    for (std::size_t k = 0; k < heights.size(); ++k)
      put(fmt::format("IM{}", k), slice_at(heights[k], 10 * k));
  }

  void expect_series_refusal(const std::string& words) const {
    EXPECT_THAT([&] { io::read_header(folder.path()); },
                ::testing::ThrowsMessage<InputError>(
                    ::testing::AllOf(HasSubstr(words), HasSubstr(folder.path().string()))));
  }

  static Grid coronal(std::int64_t slices, double step, double first) {
    Grid grid{3, {2, 1, slices}, {0.5, 0.75, step}, {{-10, first, 30}}};
    grid.direction << 1, 0, 0, 0, 0, 1, 0, -1, 0;
    return grid;
  }
};

TEST_F(Dicom, SlicesGoByPositionWithTheirOwnScale) {
  put("a.dcm", slice_at(7, 30), {{dicom::kSlope, "2"}, {dicom::kIntercept, "-1024"}});
  put("b", slice_at(2, 10));
  folder.write("c.ima", dicom_elements(slice_at(4.5, 20)));  // Without a preamble.
  folder.write("notes.txt", "not a slice");
  folder.write("._a.dcm", "not a slice");
  put("report.dcm", {{dicom::kClass, "1.2.840.10008.5.1.4.1.1.88.11"}});
  const io::LoadedImage loaded = io::read_image(folder.path());
  expect_same_grid(loaded.image->grid, coronal(3, 2.5, 2), 1e-12);
  EXPECT_EQ(loaded.pixel_type, PixelType::int16);
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_THAT(voxels_of(folder.path()), ElementsAre(10, 11, 20, 21, -964, -962));
  put("b", slice_at(2, 10), {{dicom::kSlope, "0.25"}});
  EXPECT_THAT(voxels_of(folder.path()), ElementsAre(2.5, 2.75, 20, 21, -964, -962));
}

TEST_F(Dicom, OneSliceIsAsItkReadsIt) {
  expect_agreement_with_itk(
      put("a.dcm", slice_at(7, 30), {{dicom::kIntercept, "-1024"}, {dicom::kSlope, "1"}}));
  expect_agreement_with_itk(put("a.dcm", slice_at(7, 30), {{dicom::kPhotometric, "MONOCHROME1"}}));
  EXPECT_EQ(io::read_header(folder / "a.dcm").grid.dimension, 3);
  EXPECT_EQ(io::read_header(put("a.dcm", slice_at(7, 30), {{dicom::kPosition, ""}})).grid.dimension, 2);
}

TEST_F(Dicom, ColoursInPlanesComeSideBySide) {
  const auto file = put("a.dcm", slice_at(7, 30),
                        {{dicom::kSamples, shorts({3})},
                         {dicom::kPhotometric, "RGB"},
                         {dicom::kPlanar, shorts({1})},
                         {dicom::kPixels, shorts({1, 2, 3, 4, 5, 6})}});
  EXPECT_TRUE(io::read_header(file).colour);
  EXPECT_THAT(channel_values_of(file), ElementsAre(1, 3, 5, 2, 4, 6));
}

TEST_F(Dicom, FramesHaveTheirOwnPlaceAndScale) {
  std::string groups;
  for (const int y : {4, 2, 6}) {
    groups +=
        dicom_item({{dicom::kPositionGroup, dicom_item({{dicom::kPosition, fmt::format(R"(-10\{}\30)", y)}})},
                    {dicom::kRescaleGroup,
                     dicom_item({{dicom::kIntercept, fmt::format("{}00", y)}, {dicom::kSlope, "1"}})}});
  }
  const DicomTags frames =
      with_tags(slice_at(2, 0), {{dicom::kFrames, "3"}, {dicom::kPixels, shorts({1, 2, 3, 4, 5, 6})}});
  const auto file =
      put("a.dcm", frames, {{dicom::kClass, "1.2.840.10008.5.1.4.1.1.2.1"}, {dicom::kFrameGroups, groups}});
  expect_same_grid(io::read_header(file).grid, coronal(3, 2, 2), 1e-12);
  EXPECT_THAT(voxels_of(file), ElementsAre(203, 204, 401, 402, 605, 606));

  const auto dose = put("b.dcm", frames, {{dicom::kDoseOffsets, R"(0\3\6)"}, {dicom::kDoseScale, "0.5"}});
  expect_same_grid(io::read_header(dose).grid, coronal(3, 3, 2), 1e-12);
  EXPECT_THAT(voxels_of(dose), ElementsAre(0.5, 1, 1.5, 2, 2.5, 3));
  EXPECT_THAT(io::read_image(put("c.dcm", frames)).warnings, ElementsAre(HasSubstr("no positions")));
}

TEST_F(Dicom, GantryTiltShearsTheGrid) {
  for (std::size_t k = 0; k < 4; ++k) put(fmt::format("IM{}", k), slice_at(2.0 * k, k, 30 + 0.5 * k));
  const io::LoadedImage loaded = io::read_image(folder.path());
  EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("tilted by 14 degrees")));
  EXPECT_LT((loaded.image->grid.to_point({{1, 0, 3}}).mm - Vec3(-9.5, 6, 31.5)).norm(), 1e-12);
}

TEST_F(Dicom, GapsAreNeverSilent) {
  put_series({0, 2, 4, 8, 10});
  expect_series_refusal("missing or unevenly spaced: IM2 and IM3 are 4 mm apart");
  put_series({0, 2, 4, 4, 6});
  expect_series_refusal("IM2 and IM3 lie in the same plane");
  put_series({0, 2, 4, 6.8, 9.6});
  expect_series_refusal("unevenly spaced: IM2 is 0.8 mm");
  put_series({0, 0.6, 1.3, 1.9, 2.5});
  EXPECT_THAT(io::read_image(folder.path()).warnings, ElementsAre(HasSubstr("slightly uneven")));
}

TEST_F(Dicom, ACopyOfASliceIsLeftOut) {
  put_series({0, 2});
  folder.write("IM1 copy", contents_of(folder / "IM1"));
  EXPECT_THAT(io::read_image(folder.path()).warnings, ElementsAre(HasSubstr("1 duplicate file")));
  EXPECT_THAT(voxels_of(folder.path()), ElementsAre(0, 1, 10, 11));
}

TEST_F(Dicom, SlicesWithoutPositionsGoByNumber) {
  put("a", slice_at(0, 10), {{dicom::kPosition, ""}, {dicom::kNumber, "10"}});
  put("b", slice_at(0, 20), {{dicom::kPosition, ""}, {dicom::kNumber, "9"}});
  EXPECT_THAT(voxels_of(folder.path()), ElementsAre(20, 21, 10, 11));
  EXPECT_THAT(io::read_image(folder.path()).warnings, ElementsAre(HasSubstr("stacked by number")));
}

TEST_F(Dicom, WhatFormsNoOneImage) {
  put_series({0, 2});
  const auto expect = [&](const DicomTags& changes, const std::string& words) {
    put("IM2", slice_at(4, 20), changes);
    expect_series_refusal(words);
  };
  expect(
      {{dicom::kSeriesUid, "1.2.5"}, {dicom::kDescription, "Scout"}},
      R"(2 DICOM series; put the one to use in a folder of its own: "1.2.4" (2 files, from IM0), "Scout" (1 file)");
  expect({{dicom::kOrientation, R"(1\0\0\0\1\0)"}}, "differ in orientation");
  expect({{dicom::kColumns, shorts({1})}}, "differ in size");
  expect({{dicom::kPosition, ""}}, "have no position");
  expect({{dicom::kPosition, R"(1\two\3)"}}, "in place of a number");
  expect({{dicom::kImageType, R"(ORIGINAL\MOSAIC)"}}, "mosaic");
  expect({{dicom::kImageType, R"(ORIGINAL\VFRAME)"}}, "mosaic");
  expect({{dicom::kAllocated, shorts({24})}}, "24 bits");
  expect({{dicom::kPixels, shorts({1})}}, "truncated");
}

TEST_F(Dicom, ATruncatedSliceIsNotSkipped) {
  put_series({0, 2});
  const std::string whole = dicom_file(slice_at(4, 20));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    replace_file("last.dcm", whole.substr(0, length));
    expect_series_refusal("truncated");
  }
}

TEST_F(Dicom, ResultsAreReadBackAndByItk) {
  using enum PixelType;
  Grid volume = oblique_grid(3, {13, 7, 5});
  volume.direction.col(2) *= -1;
  for (const Grid& grid : {Grid{2, {13, 7, 1}, {0.7, 1.3, 1}}, volume}) {
    EXPECT_EQ(io::lost_geometry("a.dcm", {grid}), std::nullopt);
    for (const io::ImageHeader& header : std::vector<io::ImageHeader>{{grid, int8},
                                                                      {grid, uint8},
                                                                      {grid, int16},
                                                                      {grid, uint16},
                                                                      {grid, int32},
                                                                      {grid, uint32},
                                                                      {grid, uint8, 3, true}}) {
      SCOPED_TRACE(fmt::format("{}D, type {}, {}", grid.dimension, static_cast<int>(header.pixel_type),
                               header.channels));
      const auto file = write_noise({"a.dcm"}, header);
      EXPECT_EQ(io::read_header(file).pixel_type, header.pixel_type);
      expect_same_grid(io::read_header(file).grid, grid, 1e-10);
      EXPECT_EQ(channel_values_of(file), noise(grid.count() * header.channels));
      expect_agreement_with_itk(file, 1e-6);
    }
  }
  EXPECT_THROW(io::check_writable("a.dcm", {{3, {2048, 2048, 512}}, int16}), OutputError);
}

TEST_F(Dicom, FloatsAreWrittenWithASlope) {
  for (const std::vector<float>& values : std::vector<std::vector<float>>{{0, 1.8F, 0.25F, 1e-3F},
                                                                          {-1024.5F, 0, 3071.25F, 7},
                                                                          {1.8F, 1.8F, 1.8F, 1.8F},
                                                                          {-3e-9F, -1e-9F, -2e-9F, 0},
                                                                          {-5, 0, 100'000, 1}}) {
    for (const Grid& grid : {Grid{2, {2, 2, 1}}, Grid{3, {2, 1, 2}}}) {
      const auto file = write_values({"a.dcm"}, {grid, PixelType::float32}, values);
      const float range = std::ranges::max(values) - std::min(std::ranges::min(values), 0.F);
      const auto close = ::testing::Pointwise(::testing::FloatNear(range > 1e4 ? 0 : range / 1e5F), values);
      EXPECT_THAT(voxels_of(file), close);
      EXPECT_THAT(read_with_itk(file).values, close);
    }
  }
}

TEST_F(Dicom, ADosesOwnScaleCounts) {
  for (const char* slope : {"1", "0.5"})
    EXPECT_THAT(
        voxels_of(put("a.dcm", slice_at(0, 10), {{dicom::kDoseScale, "0.5"}, {dicom::kSlope, slope}})),
        ElementsAre(5, 5.5));
}

TEST_F(Dicom, CompressedRadiographsAreInvertedToo) {
  const DicomTags radiograph = with_tags(slice_at(0, 10), {{dicom::kPhotometric, "MONOCHROME1"}});
  EXPECT_THAT(voxels_of(put("a.dcm", radiograph)), ElementsAre(4085, 4084));
  const std::string packed = run_length_file(radiograph);
  EXPECT_THAT(voxels_of(folder.write("b.dcm", packed)), ElementsAre(4085, 4084));
  expect_refusal(folder.write("c.dcm", packed.substr(0, packed.size() - 10)), "truncated");
}

TEST_F(Dicom, APixelSpacingOf0IsAbsent) {
  const io::LoadedImage loaded = io::read_image(put("a.dcm", slice_at(0, 10), {{dicom::kSpacing, R"(0\0)"}}));
  EXPECT_EQ(loaded.image->grid.spacing[0], 1);
  EXPECT_THAT(loaded.warnings, ElementsAre(HasSubstr("no pixel spacing")));
  EXPECT_EQ(io::read_header(
                put("a.dcm", slice_at(0, 10), {{dicom::kSpacing, R"(0\0)"}, {0x0018'1164, R"(0.2\0.2)"}}))
                .grid.spacing[0],
            0.2);
}

TEST_F(Dicom, ASeriesIsReadBesideItsDoseAndStructures) {
  const auto structures =
      put("RS.dcm", {{dicom::kClass, "1.2.840.10008.5.1.4.1.1.481.3"}, {dicom::kSeriesUid, "1.2.6"}});
  expect_refusal(structures, "is an RT structure set");
  expect_series_refusal("holds an RT structure set");
  put("RD.dcm", slice_at(0, 50),
      {{dicom::kClass, "1.2.840.10008.5.1.4.1.1.481.2"}, {dicom::kSeriesUid, "1.2.5"}});
  EXPECT_THAT(voxels_of(folder.path()), ElementsAre(50, 51));
  put("SEG.dcm", slice_at(0, 60),
      {{dicom::kClass, "1.2.840.10008.5.1.4.1.1.66.4"},
       {dicom::kSeriesUid, "1.2.7"},
       {dicom::kAllocated, shorts({1})}});
  put("1.img", slice_at(0, 10));
  put("2.nii", slice_at(2, 20));
  EXPECT_THAT(voxels_of(folder.path()), ElementsAre(10, 11, 20, 21));
  EXPECT_THAT(voxels_of(folder / "1.img"), ElementsAre(10, 11));
}

TEST_F(Dicom, TimesAndEchoesAreFrames) {
  constexpr std::uint32_t kEchoTime = 0x0018'0081, kTriggerTime = 0x0018'1060,
                          kTemporalPosition = 0x0020'0100;
  for (const std::uint32_t tag : {kEchoTime, kTriggerTime, kTemporalPosition, dicom::kNumber}) {
    for (std::size_t i = 0; i < 6; ++i)
      put(fmt::format("IM{}", i), slice_at(2.0 * (i % 2), 10 * i),
          {{tag, fmt::format("{}", 100 - 40 * (i / 2))}});
    const io::ImageHeader header = io::read_header(folder.path(), io::Frames4D::piled);
    expect_same_grid(header.grid, coronal(2, 2, 0), 1e-12);
    EXPECT_NEAR(header.time.value().spacing, tag == kTriggerTime ? 0.04 : 1, 1e-12);
    EXPECT_THAT(channel_values_of(folder.path()), ElementsAre(40, 41, 50, 51, 20, 21, 30, 31, 0, 1, 10, 11));
  }
  expect_series_refusal("is a 4D image");
  std::filesystem::remove(folder / "IM3");
  expect_series_refusal("lie in the same plane");
}

TEST_F(Dicom, GatedSpectIsASeriesOrRefused) {
  constexpr std::uint32_t kStep = 0x0018'0088, kGates = 0x0054'0070, kSlices = 0x0054'0080,
                          kViews = 0x0054'0090;
  const DicomTags gated =
      with_tags(slice_at(0, 0), {{dicom::kImageType, R"(ORIGINAL\PRIMARY\RECON GATED TOMO)"},
                                 {dicom::kFrames, "4"},
                                 {kStep, "3"},
                                 {kGates, shorts({1, 2, 1, 2})},
                                 {kSlices, shorts({1, 1, 2, 2})},
                                 {dicom::kPixels, shorts({1, 2, 3, 4, 5, 6, 7, 8})}});
  expect_same_grid(io::read_header(put("a.dcm", gated), io::Frames4D::piled).grid, coronal(2, 3, 0), 1e-12);
  EXPECT_THAT(channel_values_of(folder / "a.dcm"), ElementsAre(1, 2, 5, 6, 3, 4, 7, 8));
  expect_refusal(put("a.dcm", gated, {{kSlices, ""}}), "gated SPECT");
  expect_refusal(put("a.dcm", gated, {{kViews, shorts({1, 1, 2, 2})}}), "projections");
}

TEST_F(Dicom, AMirroredResultKeepsItsOrderAndIsFlagged) {
  const Grid grid = oblique_grid(3, {13, 7, 5});
  expect_same_grid(io::read_header(write_noise({"a.dcm"}, {grid, PixelType::int16})).grid, grid, 1e-10);
  EXPECT_THAT(io::lost_geometry("a.dcm", {grid}), ::testing::Optional(HasSubstr("third axis")));
}

}  // namespace
}  // namespace voxwarp::testing
