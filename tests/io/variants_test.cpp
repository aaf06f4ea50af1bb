// Files that other programs write, and voxwarp does not.
#include <nifti1_io.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "bytes.h"
#include "fixture.h"

namespace voxwarp::testing {
namespace {

class Variants : public ImageFiles {
 protected:
  void expect_shorts(const std::string& name, const std::string& bytes) const {
    SCOPED_TRACE(bytes);
    EXPECT_EQ(voxels_of(folder.write(name, bytes)), std::vector<float>({1, 2, 3, -2}));
    expect_agreement_with_itk(folder / name);
  }

  std::string nifti_bytes(PixelType type = PixelType::int16) const {
    return contents_of(write_noise({"plain.nii"}, {grid, type}));
  }

  std::filesystem::path write_gzip(const std::string& name, const std::string& bytes) const {
    gzFile file = gzopen((folder / name).c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    return folder / name;
  }

  const Grid grid = oblique_grid(3, {13, 7, 5});
};

TEST_F(Variants, MetaImageEncodings) {
  expect_shorts("a.mha", local_meta("BinaryDataByteOrderMSB = True\n", big_shorts()));
  expect_shorts("a.mha", local_meta("ElementByteOrderMSB = True\n", big_shorts()));
  expect_shorts("a.mha", local_meta("BinaryData = False\n", "1 2\n3 -2\n"));
  expect_shorts("a.mha", local_meta("HeaderSize = -1\n", "junk" + little_shorts()));
  expect_shorts("a.mha", meta_start("\r\nNote = a: b\r\n") + "ElementDataFile = LOCAL\r\n" + little_shorts());
}

TEST_F(Variants, MetaImageSynonyms) {
  expect_shorts("a.mha",
                local_meta("ElementSize = 1 2 3\nPosition = 4 5 6\nOrientation = 0 1 0 -1 0 0 0 0 1\n"));
  expect_shorts("a.mha",
                local_meta("ElementSpacing = 2 2 2\nElementSize = 1 2 3\nOrigin = 7 8 9\nOffset = 4 5 6\n"));
  expect_shorts("a.mha", local_meta("AnatomicalOrientation = LPI\nImagePosition = 1 2 3\n"));
}

TEST_F(Variants, MetaImageDataFiles) {
  folder.write("a b.raw", "junk" + little_shorts());
  expect_shorts("a.mhd", meta_start("HeaderSize = 4\nElementDataFile = a b.raw\n"));
  expect_shorts("a.mhd", meta_start("HeaderSize = -1\nElementDataFile = a b.raw"));
  folder.write("s03.raw", little_shorts().substr(0, 4));
  folder.write("s05.raw", little_shorts().substr(4));
  expect_shorts("a.mhd", meta_start("ElementDataFile = LIST\ns03.raw\ns05.raw\n"));
  expect_shorts("a.mhd", meta_start("ElementDataFile = LIST 2D\ns03.raw\ns05.raw\n"));
  expect_shorts("a.mhd", meta_start("ElementDataFile = s%02d.raw 3 5 2\n"));
  folder.write("s05.raw", "x");
  EXPECT_ANY_THROW(io::read_header(folder / "a.mhd"));
}

TEST_F(Variants, NegativeSpacingTurnsTheAxis) {
  expect_shorts("a.mha", local_meta("ElementSpacing = 1 -2 3\nTransformMatrix = 0 1 0 0 0 1 1 0 0\n"));
  const Grid read = io::read_header(folder / "a.mha").grid;
  EXPECT_EQ(read.spacing[1], 2);
  EXPECT_EQ(read.direction(2, 1), -1);
}

TEST_F(Variants, AFourthAxisOfOneIsDropped) {
  const std::string meta = replaced(replaced(local_meta(), "= 3", "= 4"), "2 1 2", "2 1 2 1");
  EXPECT_EQ(voxels_of(folder.write("a.mha", meta)), std::vector<float>({1, 2, 3, -2}));
  const auto file = folder.write("a.nii", patched(nifti_bytes(), nifti::kDim, short{4}));
  expect_same_grid(io::read_header(file).grid, grid, 1e-6);
}

TEST_F(Variants, NrrdEncodings) {
  const std::string start =
      "NRRD0004\n# note\ntype: short\ndimension: 3\nsizes: 2 1 2\nspacings: 1 2 3\nkey:=a: b\n";
  expect_shorts("a.nrrd", start + "endian: big\nencoding: raw\n\n" + big_shorts());
  expect_shorts("a.nrrd", start + "encoding: ascii\n\n1 2 3 -2\n");
  expect_shorts("a.nrrd", start + "endian: little\nencoding: raw\nbyte skip: 4\n\njunk" + little_shorts());
  expect_shorts("a.nrrd", start + "endian: big\nencoding: hex\nline skip: 1\n\njunk\n0001 0002\n0003FFfe");
  folder.write("s03.raw", little_shorts().substr(0, 4));
  folder.write("s05.raw", little_shorts().substr(4));
  expect_shorts("a.nhdr", start + "endian: little\nencoding: raw\ndata file: LIST\ns03.raw\ns05.raw\n");
  expect_shorts("a.nhdr", start + "endian: little\nencoding: raw\ndatafile: s%02d.raw 3 5 2\n");
  expect_refusal(folder.write("a.nrrd", start + "encoding: ascii\n\n1 2"), "truncated");
}

TEST_F(Variants, NiftiScales) {
  for (const float slope : {0.25F, -3.F}) {
    SCOPED_TRACE(slope);
    const std::string bytes =
        patched(patched(nifti_bytes(), nifti::kSlope, slope), nifti::kIntercept, -1024.5F);
    expect_agreement_with_itk(folder.write("a.nii", bytes));
    EXPECT_EQ(io::read_header(folder / "a.nii").pixel_type, PixelType::float32);
  }
}

TEST_F(Variants, NiftiWithoutASlopeHasNoIntercept) {
  for (const float slope : {0.F, std::nanf("")}) {
    const auto file = folder.write(
        "a.nii", patched(patched(nifti_bytes(), nifti::kSlope, slope), nifti::kIntercept, -1024.F));
    EXPECT_EQ(voxels_of(file), noise(grid.count()));
    EXPECT_EQ(io::read_header(file).pixel_type, PixelType::int16);
  }
}

TEST_F(Variants, NanTakesNoIntercept) {
  const std::string bytes = patched(nifti_bytes(PixelType::float32), nifti::kIntercept, 5.F);
  const auto voxels = voxels_of(folder.write("a.nii", patched(bytes, nifti::kVoxels, std::nanf(""))));
  EXPECT_EQ(voxels[0], 0);
  EXPECT_EQ(voxels[1], noise(grid.count())[1] + 5);
}

TEST_F(Variants, NiftiOfTheOtherByteOrder) {
  std::string bytes = nifti_bytes();
  swap_nifti_header(reinterpret_cast<nifti_1_header*>(bytes.data()), 1);
  nifti_swap_2bytes(grid.count(), &bytes[nifti::kVoxels]);
  EXPECT_EQ(voxels_of(folder.write("a.nii", bytes)), noise(grid.count()));
  expect_agreement_with_itk(folder / "a.nii");
}

TEST_F(Variants, NiftiWithPaddingAroundItsVoxels) {
  const std::string bytes =
      patched(nifti_bytes(), nifti::kVoxOffset, 400.F).insert(nifti::kVoxels, 48, '\0') + "more";
  EXPECT_EQ(voxels_of(folder.write("a.nii", bytes)), noise(grid.count()));
  EXPECT_EQ(voxels_of(write_gzip("a.nii.gz", bytes)), noise(grid.count()));
}

TEST_F(Variants, NiftiWhoseExtensionBeliesItsCompression) {
  EXPECT_EQ(voxels_of(write_gzip("a.nii", nifti_bytes())), noise(grid.count()));
  EXPECT_EQ(voxels_of(folder.write("b.nii.gz", nifti_bytes())), noise(grid.count()));
}

TEST_F(Variants, NiftiWithOneFormOrNone) {
  const std::string no_sform = patched(nifti_bytes(), nifti::kSformCode, short{0});
  expect_same_grid(io::read_header(folder.write("q.nii", no_sform)).grid, grid, 1e-6);
  const auto sform_only =
      io::read_image(folder.write("s.nii", patched(nifti_bytes(), nifti::kQformCode, short{0})));
  expect_same_grid(sform_only.image->grid, grid, 1e-6);
  EXPECT_TRUE(sform_only.warnings.empty());
  expect_agreement_with_itk(folder.write("none.nii", patched(no_sform, nifti::kQformCode, short{0})));
}

TEST_F(Variants, AShearedSformIsUsedAsItIs) {
  Grid sheared = grid;
  sheared.direction.col(1) = (grid.direction.col(1) + 0.05 * grid.direction.col(0)).normalized();
  const std::string bytes = contents_of(write_noise({"a.nii"}, {sheared, PixelType::int16}));
  const auto loaded = io::read_image(folder.write("a.nii", patched(bytes, nifti::kQformCode, short{0})));
  expect_same_grid(loaded.image->grid, sheared, 1e-6);
  EXPECT_THAT(loaded.warnings, ::testing::ElementsAre(::testing::HasSubstr("sform")));
}

TEST_F(Variants, AnalyzeWithCompressedVoxels) {
  const std::string header = contents_of(write_noise({"a.hdr"}, {grid, PixelType::int16}));
  folder.write("b.hdr", patched(header, nifti::kMagic, 0));
  write_gzip("b.img.gz", contents_of(folder / "a.img"));
  EXPECT_EQ(voxels_of(folder / "b.hdr"), noise(grid.count()));
  EXPECT_EQ(voxels_of(folder / "b.img.gz"), noise(grid.count()));
}

}  // namespace
}  // namespace voxwarp::testing
