// What files say of their space and their values, and the formats of other tools.
#include <fmt/core.h>

#include <random>

#include "bytes.h"
#include "core/bytes.h"
#include "core/error.h"
#include "fixture.h"
#include "itk_judge.h"

namespace voxwarp::testing {
namespace {

using enum PixelType;
using io::Content;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Optional;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

class FileMeaning : public ImageFiles {
 protected:
  std::filesystem::path text_nrrd(const std::string& fields, const std::string& values,
                                  const std::string& name = "a.nrrd") const {
    return folder.write(name, "NRRD0004\ntype: float\nencoding: ascii\n" + fields + "\n" + values + "\n");
  }
  static io::ImageHeader declared(const std::filesystem::path& file) {
    return io::read_header(file, io::Frames4D::piled, kDeclared);
  }
  static Field::Vector last_vector(const std::filesystem::path& file) {
    return io::read_field(file).field->vectors.span().back();
  }
};

TEST_F(FileMeaning, NiftiFormsAreChosenAsByItk) {
  std::minstd_rand random(1);
  const auto pick = [&](std::initializer_list<float> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int trial = 0; trial < 300; ++trial) {
    Grid grid = oblique_grid(trial % 5 == 0 ? 2 : 3, {3, 2, 2});
    grid.origin.mm /= 10;
    std::string bytes = contents_of(write_noise({"a.nii"}, {grid, uint8}));
    const float qform = pick({0, 1, 2}), sform = pick({0, 1, 2, 4}), shift = pick({0, 0, 1e-5F, 3});
    const float stretch = qform > 0 ? pick({1, 1, 1.5F}) : 1;
    const auto number = [&](std::size_t at) { return binary_at<float>(bytes, at, std::endian::native); };
    bytes = patched(patched(bytes, nifti::kQformCode, static_cast<short>(qform)), nifti::kSformCode,
                    static_cast<short>(sform));
    bytes = patched(bytes, nifti::kSrowX + 12, number(nifti::kSrowX + 12) + shift);
    const bool sheared = trial % 2 == 0;
    for (std::size_t row = 0; row < (sheared ? 1 : 3); ++row)
      bytes = patched(bytes, nifti::kSrowX + 16 * row, number(nifti::kSrowX + 16 * row) * stretch);
    SCOPED_TRACE(fmt::format("{}D, codes {} and {}, shift {}, stretch {}, {}", grid.dimension, qform, sform,
                             shift, stretch, sheared));
    replace_file("b.nii", bytes);
    expect_agreement_with_itk(folder / "b.nii");
    if (HasFailure()) return;
  }
}

TEST_F(FileMeaning, AnalyzeHasNoPlacementAsInItk) {
  const std::string header =
      patched(contents_of(write_noise({"a.hdr"}, {oblique_grid(3, {3, 2, 2}), uint8})), nifti::kMagic, 0);
  for (char orient = 0; orient < 7; ++orient) {
    SCOPED_TRACE(int{orient});
    expect_agreement_with_itk(folder.write("a.hdr", patched(header, nifti::kQformCode, orient)));
  }
}

TEST_F(FileMeaning, NiftiKeepsItsCodesAndIntent) {
  std::string bytes = contents_of(write_noise({"a.nii"}, {oblique_grid(3, {3, 2, 2}), int16}));
  bytes = patched(patched(bytes, nifti::kSformCode, short{4}), nifti::kIntent, short{1002});
  const io::ImageHeader again = declared(write_noise({"c.nii.gz"}, declared(folder.write("b.nii", bytes))));
  EXPECT_EQ(std::tuple(again.space.qform_code, again.space.sform_code, again.values.content),
            std::tuple(1, 4, Content::labels));
  // The grid is then the qform's, which is not in the template's space.
  EXPECT_EQ(declared(folder.write("b.nii", patched(bytes, nifti::kSrowX + 12, 50.F))).space.sform_code, 1);
}

TEST_F(FileMeaning, TensorsTakeEachFormatsOrderAndFrame) {
  // The grid's first axis runs along y, and the measurement frame is RAS.
  const auto file = text_nrrd(
      "dimension: 4\nsizes: 7 1 1 1\nspace: RAS\nkinds: 3D-masked-symmetric-matrix space space space\n"
      "space directions: none (0,-1,0) (1,0,0) (0,0,1)\n",
      "1  11 12 13 22 23 33");
  const io::ImageHeader header = declared(file);
  ASSERT_EQ(header.values.content, Content::tensors);
  const auto stored = [&](const std::string& name) {
    return channel_values_of(write_values({name}, header, channel_values_of(file)));
  };
  EXPECT_THAT(stored("b.nrrd"), ElementsAre(11, 12, 13, 22, 23, 33));
  EXPECT_EQ(declared(folder / "b.nrrd").values.frame, header.values.frame);
  EXPECT_THAT(stored("b.mha"), ElementsAre(11, 12, -13, 22, -23, 33));
  EXPECT_THAT(stored("b.nii"), ElementsAre(22, -12, 11, -23, 13, 33));
  const io::ImageHeader nifti = declared(folder / "b.nii");
  EXPECT_EQ(std::tuple(nifti.values.content, nifti.values.lower_triangle),
            std::tuple(Content::tensors, true));
  EXPECT_THAT([&] { io::read_image(file, io::Frames4D::refused, kDeclared); },
              ThrowsMessage<InputError>(HasSubstr("holds tensors")));
}

TEST_F(FileMeaning, FieldsOfPositionsBecomeDisplacements) {
  io::ImageHeader header{{3, {1, 1, 2}, {1, 1, 2}, {{10, 20, 30}}}, float32, 3};
  for (const std::string name : {"Mapping", "NREG_TRANS"}) {
    header.values.intent = {1007, {}, name};
    const auto file = write_values({"a.nii"}, header, {0, 0, 0, -7, -22, 33});
    EXPECT_THAT(last_vector(file), ElementsAre(-3, 2, 1, 0));
    EXPECT_THAT(io::read_field(file).warnings, IsEmpty());
    EXPECT_THAT(io::read_field(file, io::Calibration::itk).warnings,
                ElementsAre(HasSubstr("as elastix takes them")));
  }
  header.values.intent.parameters[0] = 1;
  EXPECT_THAT(last_vector(write_values({"a.nii"}, header, {0, 0, 0, 3, -2, 1})), ElementsAre(-3, 2, 1, 0));
  header.values.intent.parameters[0] = 2;
  EXPECT_THAT([&] { io::read_field(write_noise({"a.nii"}, header)); },
              ThrowsMessage<InputError>(HasSubstr("control points")));
}

TEST_F(FileMeaning, NrrdHasASpaceAndUnits) {
  const std::string cube =
      "dimension: 3\nsizes: 1 1 1\nspace directions: (2,0,0) (0, 3, 0) (0,0,4)\nspace origin: (10,20,30)\n";
  const auto las = text_nrrd("space: left-anterior-superior\n" + cube, "1");
  expect_same_grid(declared(las).grid,
                   {3, {1, 1, 1}, {2, 3, 4}, {{10, -20, 30}}, Vec3(1, -1, 1).asDiagonal()}, 0);
  EXPECT_EQ(io::read_header(las, io::Frames4D::refused, kAsItk).grid.origin.mm, Vec3(-10, 20, 30));
  const auto microns =
      text_nrrd("space dimension: 3\nspace units: \"microns\" \"um\" \"\u00b5m\"\n" + cube, "1");
  expect_same_grid(declared(microns).grid, {3, {1, 1, 1}, {2e-3, 3e-3, 4e-3}, {{0.01, 0.02, 0.03}}}, 1e-12);
  expect_agreement_with_itk(microns);
  expect_agreement_with_itk(text_nrrd(
      "dimension: 2\nsizes: 2 1\nspacings: 2 nan\naxis mins: 5 1\naxis maxs: 9 4\ncenters: cell cell\n",
      "1 2"));
  EXPECT_EQ(declared(folder.write("a.mha", local_meta("DistanceUnits = um\n"))).grid.spacing[0], 1e-3);
}

TEST_F(FileMeaning, SlicersSequencesAndSegmentsAreRead) {
  const std::string list =
      "dimension: 4\nsizes: 3 2 1 1\nspace: LPS\nkinds: list domain domain domain\nspace directions: none "
      "(1,0,0) (0,1,0) (0,0,1)\n";
  const auto sequence = text_nrrd(list + "axis 0 index type:=numeric\n", "1 2 3 4 5 6");
  EXPECT_THAT(channel_values_of(sequence, kDeclared), ElementsAre(1, 4, 2, 5, 3, 6));
  const auto again = write_values({"b.seq.nrrd"}, declared(sequence), {1, 4, 2, 5, 3, 6});
  EXPECT_EQ(declared(again).frames(), 3);
  EXPECT_THAT(read_with_itk(again).values, ElementsAre(1, 2, 3, 4, 5, 6));
  const io::ImageHeader segments =
      declared(text_nrrd(list + "Segment0_Name:=liver\nSegment0_Extent:=0 1 0 0 0 0\n", "1 2 3 4 5 6"));
  EXPECT_EQ(segments.values.content, Content::labels);
  EXPECT_THAT(declared(write_noise({"c.seg.nrrd"}, segments)).values.segments,
              ElementsAre("Segment0_Name:=liver"));
}

TEST_F(FileMeaning, ExifTurnsAPictureUpright) {
  // The rows of 1 2 3 / 4 5 6 as each orientation says that they should be shown.
  const std::vector<std::vector<float>> shown{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                              {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                              {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  const std::string plain =
      contents_of(write_values({"a.jpg"}, {{2, {3, 2, 1}}, uint8}, {30, 60, 90, 120, 150, 180}));
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const auto file = folder.write("b.jpg", with_exif(plain, orientation));
    std::vector<float> values = channel_values_of(file, kDeclared);
    for (float& value : values) value /= 30;
    EXPECT_THAT(values, Pointwise(FloatNear(0.3), shown[orientation - 1]));
    EXPECT_EQ(declared(file).grid.size[0], orientation < 5 ? 3 : 2);
    expect_agreement_with_itk(file);
  }
}

TEST_F(FileMeaning, MghPlacesItsCentre) {
  std::string bytes;
  for (const std::int32_t number : {1, 2, 4, 6, 1, 0, 0}) append_binary(bytes, number, std::endian::big);
  append_binary(bytes, std::int16_t{1}, std::endian::big);
  for (const float number : {1, 2, 3, -1, 0, 0, 0, 0, -1, 0, 1, 0, 10, 20, 30})
    append_binary(bytes, number, std::endian::big);
  bytes.resize(284 + 48, '\5');
  Grid grid{3, {2, 4, 6}, {1, 2, 3}, {{-11, -11, 34}}};
  grid.direction << 1, 0, 0, 0, 0, -1, 0, -1, 0;
  expect_same_grid(io::read_header(folder.write("a.mgh", bytes + "tags")).grid, grid, 0);
  expect_refusal(folder.write("a.mgh", bytes.substr(0, 300)), "truncated");
  const io::ImageHeader oblique{oblique_grid(3, {13, 7, 5}), int16};
  expect_same_grid(io::read_header(write_noise({"a.mgz"}, oblique)).grid, oblique.grid, 1e-5);
  EXPECT_EQ(voxels_of(folder / "a.mgz"), noise(455));
}

TEST_F(FileMeaning, VtkIsWrittenAsItkReadsIt) {
  for (const Grid& grid :
       {Grid{2, {5, 3, 1}, {0.7, 1.3, 1}, {{1, -2, 0}}}, Grid{3, {5, 3, 2}, {0.7, 1.3, 2}, {{1, -2, 3}}}}) {
    for (const io::ImageHeader& header : std::vector<io::ImageHeader>{{grid, int8},
                                                                      {grid, uint16},
                                                                      {grid, float64},
                                                                      {grid, float32, 2},
                                                                      {grid, float32, 3},
                                                                      {grid, uint8, 3, true}}) {
      const auto file = write_noise({"a.vtk"}, header);
      expect_same_grid(declared(file).grid, grid, 0);
      EXPECT_EQ(std::tuple(declared(file).pixel_type, declared(file).colour),
                std::tuple(header.pixel_type, header.colour));
      EXPECT_EQ(channel_values_of(file), noise(grid.count() * header.channels));
    }
  }
}

TEST_F(FileMeaning, ItksRarerFormatsAreReadOrRefusedInSilence) {
  for (const std::string name : {"a.bmp", "a.jp2", "a.mnc", "a.mrc", "a.vtk"}) {
    SCOPED_TRACE(name);
    const std::int64_t planes = name == "a.bmp" || name == "a.jp2" ? 1 : 3;
    const ItkImage image{{40, 36, planes},    {1, 1, 1}, {}, {1, 0, 0, 0, 1, 0, 0, 0, 1}, 1,
                         noise(1440 * planes)};
    write_bytes_with_itk(folder / name, image);
    EXPECT_EQ(voxels_of(folder / name), image.values);
    std::filesystem::resize_file(folder / name, std::filesystem::file_size(folder / name) * 2 / 3);
    expect_refusal(folder / name, "truncated");
  }
}

TEST_F(FileMeaning, ContentsCountForMoreThanAName) {
  for (const std::string name : {"a.png", "a.tif", "a.nii", "a.nrrd", "a.mha", "a.dcm"}) {
    const std::string bytes = contents_of(write_noise({name}, {{2, {5, 3, 1}}, uint8}));
    for (const std::string other : {"b.jpg", "b.img", "b.001"})
      EXPECT_EQ(voxels_of(folder.write(other, bytes)), noise(15)) << name;
  }
}

TEST_F(FileMeaning, AMessageNamesWhatAFileIs) {
  EXPECT_THAT(io::kind_of_file(write_noise({"warp.nii.gz"}, {{2, {5, 3, 1}}})),
              Optional(std::string("a NIfTI image")));
  EXPECT_EQ(io::kind_of_file(folder.write("notes.txt", "words")), std::nullopt);
  expect_refusal(folder.write("a.czi", "ZISRAWFILE"), "is a Zeiss CZI file");
  expect_refusal(folder.write("a.nii.gz", "version https://git-lfs.example/spec/v1\n"), "Git LFS pointer");
  expect_refusal(folder.write("a.vtk", "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\n"),
                 "is a VTK mesh");
  expect_refusal(folder.path(), "is a folder of NIfTI files");
  folder.write(".zgroup", "{}");
  expect_refusal(folder.path(), "is a Zarr store");
}

}  // namespace
}  // namespace voxwarp::testing
