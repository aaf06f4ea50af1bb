// Geometry that is awkward to read, or that a format cannot keep.
#include "bytes.h"
#include "fixture.h"
#include "itk_judge.h"

namespace voxwarp::testing {
namespace {

using enum PixelType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Optional;

class FileGeometry : public ImageFiles {
 protected:
  std::string nifti_of(const Grid& where) const {
    return contents_of(write_noise({"plain.nii"}, {where, int16}));
  }

  const Grid grid = oblique_grid(3, {13, 7, 5});
};

TEST_F(FileGeometry, NiftiUnitsScaleSpacingAndOriginAlike) {
  constexpr char kMetres = 1, kMicrons = 3;
  for (const char unit : {kMetres, kMicrons}) {
    Grid in_mm = grid;
    in_mm.spacing *= unit == kMetres ? 1e3 : 1e-3;
    in_mm.origin.mm *= unit == kMetres ? 1e3 : 1e-3;
    const std::string bytes = patched(nifti_of(grid), nifti::kUnits, unit);
    for (const std::string& form :
         {bytes, patched(bytes, nifti::kQformCode, short{0}), patched(bytes, nifti::kSformCode, short{0})}) {
      const io::LoadedImage loaded = io::read_image(folder.write("a.nii", form));
      expect_same_grid(loaded.image->grid, in_mm, 1e-6);
      EXPECT_THAT(loaded.warnings, IsEmpty());
    }
  }
}

TEST_F(FileGeometry, FormsThatDisagreeAreReported) {
  const Grid upright{3, {13, 7, 5}};
  const std::string shifted = patched(nifti_of(upright), nifti::kSrowX + 12, 2.F);
  EXPECT_THAT(io::read_image(folder.write("a.nii", shifted)).warnings,
              ElementsAre(HasSubstr("disagree by up to 2 mm; the sform is used")));
  expect_agreement_with_itk(folder / "a.nii");
  EXPECT_THAT(io::read_image(folder.write("a.nii", patched(shifted, nifti::kSformCode, short{2}))).warnings,
              ElementsAre(HasSubstr("the qform is used")));
  expect_agreement_with_itk(folder / "a.nii");
  const std::string stretched = patched(patched(shifted, nifti::kQformCode, short{0}), nifti::kSrowX, -3.F);
  EXPECT_THAT(io::read_image(folder.write("a.nii", stretched)).warnings,
              ElementsAre(HasSubstr("pixdim and sform disagree")));
  EXPECT_EQ(io::read_header(folder / "a.nii").grid.spacing[0], 3);
}

TEST_F(FileGeometry, FineAndCoarseSpacingsSurvive) {
  for (const double scale : {1e-4, 1e3}) {
    Grid scaled = grid;
    scaled.spacing *= scale;
    scaled.origin.mm *= scale;
    for (const std::string name : {"a.mha", "a.nii", "a.nrrd"}) {
      const io::LoadedImage loaded = io::read_image(write_noise({name}, {scaled}));
      expect_same_grid(loaded.image->grid, scaled, 1e-6);
      EXPECT_THAT(loaded.warnings, IsEmpty());
    }
    const auto sform_only = folder.write("a.nii", patched(nifti_of(scaled), nifti::kQformCode, short{0}));
    expect_same_grid(io::read_header(sform_only).grid, scaled, 1e-6);
    const Grid plane{2, {5, 3, 1}, {scale, 2 * scale, 1}};
    for (const std::string name : {"a.png", "a.tif", "a.gipl"}) {
      expect_same_grid(io::read_header(write_noise({name}, {plane, uint8})).grid, plane, 1e-6);
    }
  }
}

TEST_F(FileGeometry, ShearSurvivesOrIsSaidNotTo) {
  Grid sheared = grid;
  sheared.direction.col(2) = (grid.direction.col(2) + 0.3 * grid.direction.col(1)).normalized();
  for (const std::string name : {"a.mha", "a.nrrd"}) {
    expect_same_grid(io::read_header(write_noise({name}, {sheared})).grid, sheared, 1e-14);
    expect_agreement_with_itk(folder / name);
    EXPECT_EQ(io::lost_geometry(name, {sheared}), std::nullopt);
  }
  EXPECT_THAT(io::lost_geometry("a.nii", {sheared}), Optional(HasSubstr("shear")));
  EXPECT_THAT(io::read_image(write_noise({"a.nii"}, {sheared})).warnings, ElementsAre(HasSubstr("disagree")));
}

TEST_F(FileGeometry, LossesAreNamed) {
  EXPECT_THAT(io::lost_geometry("a.tif", {grid}),
              Optional(HasSubstr("a.tif: TIFF loses the origin, the direction and the slice spacing;")));
  EXPECT_THAT(io::lost_geometry("a.gipl", {grid}), Optional(HasSubstr("GIPL loses the direction;")));
  EXPECT_THAT(io::lost_geometry("a.jpg", {{2, {4, 4, 1}, {7, 7, 1}}}),
              Optional(HasSubstr("the exact spacing")));
  EXPECT_THAT(io::lost_geometry("a.nii", {{3, {4, 4, 4}, {1, 1, 1}, {{1e7 + 0.4, 0, 0}}}}),
              Optional(HasSubstr("digits of the origin")));
  EXPECT_EQ(io::lost_geometry("a.nii", {grid}), std::nullopt);
  for (const Variant& variant : all_variants())
    EXPECT_EQ(io::lost_geometry(variant.name, {{2, {4, 4, 1}}}), std::nullopt);
}

TEST_F(FileGeometry, GiplIsAsItkHasIt) {
  for (const std::string name : {"a.gipl", "a.gipl.gz"}) {
    for (const PixelType type : {int8, uint8, int16, uint16, float32, float64}) {
      for (const int dimension : {2, 3}) {
        Grid upright = oblique_grid(dimension, {13, 7, 5});
        upright.direction.setIdentity();
        const auto file = write_noise({name}, {upright, type});
        expect_same_grid(io::read_header(file).grid, upright, 1e-7);
        EXPECT_EQ(voxels_of(file), noise(upright.count()));
        expect_agreement_with_itk(file);
      }
    }
    write_with_itk(folder / name,
                   {{13, 7, 5}, {0.7, 1.3, 2.5}, {1, -2, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1}, 1, noise(455)},
                   false);
    expect_agreement_with_itk(folder / name);
  }
}

TEST_F(FileGeometry, NrrdWithOneMomentOfTime) {
  const auto file =
      folder.write("a.nrrd",
                   "NRRD0004\ntype: uchar\ndimension: 4\nspace: LPS\nsizes: 2 1 1 1\nencoding: raw\n"
                   "space directions: (2,0,0) (0,3,0) (0,0,4) none\nspace origin: (5,6,7)\n"
                   "kinds: domain domain domain time\n\n\1\2");
  expect_same_grid(io::read_header(file).grid, {3, {2, 1, 1}, {2, 3, 4}, {{5, 6, 7}}}, 0);
  EXPECT_THAT(voxels_of(file), ElementsAre(1, 2));
}

TEST_F(FileGeometry, Nifti2WithAnAxisTooLongForNifti1) {
  constexpr std::int64_t kWidth = 40'000;
  std::string bytes = patched(std::string(544, '\0'), 0, 540).replace(4, 8, "n+2\0\r\n\x1a\n", 8);
  bytes = patched(bytes, 12, std::array<short, 2>{2, 8});
  bytes = patched(bytes, 16, std::array<std::int64_t, 8>{3, kWidth, 1, 2, 1, 1, 1, 1});
  bytes = patched(bytes, 104, std::array<double, 4>{1, 2, 3, 4});
  bytes = patched(bytes, 168, std::int64_t{544});
  bytes = patched(bytes, 176, std::array<double, 2>{2, 1});
  bytes = patched(bytes, 348, 1);
  bytes = patched(bytes, 400, std::array<double, 12>{-2, 0, 0, -5, 0, -3, 0, -6, 0, 0, 4, 7});
  const auto file = folder.write("a.nii", bytes + std::string(2 * kWidth, '\3'));
  expect_same_grid(io::read_header(file).grid, {3, {kWidth, 1, 2}, {2, 3, 4}, {{5, 6, 7}}}, 1e-6);
  EXPECT_TRUE(voxels_of(file) == std::vector<float>(2 * kWidth, 7));
}

}  // namespace
}  // namespace voxwarp::testing
