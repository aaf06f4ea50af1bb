#include <sys/stat.h>

#include <algorithm>
#include <cmath>

#include "bytes.h"
#include "core/error.h"
#include "fixture.h"

namespace voxwarp::testing {
namespace {

class EveryFormatDamaged : public ImageFiles, public ::testing::WithParamInterface<Variant> {};
INSTANTIATE_TEST_SUITE_P(Io, EveryFormatDamaged, ::testing::ValuesIn(all_variants()));

TEST_P(EveryFormatDamaged, IsCalledTruncatedAtAnyLength) {
  const auto file = write_noise(GetParam(), {oblique_grid(2, {41, 37, 1}), PixelType::uint8});
  const std::string data_name = std::ranges::max(
      file_names(), {}, [&](const std::string& name) { return std::filesystem::file_size(folder / name); });
  const std::string whole = contents_of(folder / data_name);
  for (std::size_t length = 0; length < whole.size();
       length += length < 400 || length + 60 > whole.size() ? 1 : 37) {
    SCOPED_TRACE(length);
    replace_file(data_name, whole.substr(0, length));
    expect_refusal(file, "truncated");
    if (HasFailure()) return;
  }
}

TEST_P(EveryFormatDamaged, IsReadOrRefusedInSilence) {
  const auto file = write_noise(GetParam(), {oblique_grid(2, {13, 7, 1}), PixelType::uint8});
  const std::string whole = contents_of(file);
  // Each reading of DICOM starts two processes.
  for (std::size_t at = 0; at < whole.size(); at += GetParam().name == "a.dcm" ? 5 : 1) {
    replace_file(GetParam().name,
                 patched(whole, at, static_cast<char>(at % 2 == 0 ? ~whole[at] : whole[at] ^ 1)));
    ::testing::internal::CaptureStderr();
    try {
      io::read_image(file);
    } catch (const InputError&) {
      // Damage to a comment or to raw voxels cannot be noticed, so either outcome is right.
    }
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "") << at;
  }
}

using BadInput = ImageFiles;

TEST_F(BadInput, TheHeaderAloneShowsTruncation) {
  for (const Variant& variant : {Variant{"a.mha"}, {"b.mha", true}, {"a.nii"}, {"a.nrrd"}, {"a.tif"}}) {
    const auto file = write_noise(variant, {oblique_grid(3, {13, 7, 5}), PixelType::int16});
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
    EXPECT_THROW(io::read_header(file), InputError) << variant.name;
  }
}

TEST_F(BadInput, DamageToCompressedDataIsNoticed) {
  for (const std::string name : {"a.mha", "a.nii.gz", "a.nrrd", "a.png"}) {
    std::string bytes =
        contents_of(write_noise({name, true}, {oblique_grid(2, {101, 97, 1}), PixelType::uint8}));
    bytes[bytes.size() / 2] ^= 0x10;
    expect_refusal(folder.write(name, bytes), "corrupt");
  }
}

TEST_F(BadInput, AJpegWithAGapIsNotFilledIn) {
  std::string bytes = contents_of(write_noise({"a.jpg"}, {oblique_grid(2, {101, 97, 1}), PixelType::uint8}));
  expect_refusal(folder.write("a.jpg", bytes.erase(bytes.size() / 2, bytes.size() / 4)), "corrupt");
}

TEST_F(BadInput, WhatIsNoImage) {
  expect_refusal(folder.path(), "is a folder without DICOM");
  expect_refusal(folder / "absent.mha", "No such file");
  expect_refusal(folder.write("a.txt", "words"), "unknown extension");
  expect_refusal(folder.write("IM0001", std::string(128, '\0') + "DICM"), "truncated");
  ASSERT_EQ(mkfifo((folder / "pipe.mha").c_str(), 0600), 0);
  expect_refusal(folder / "pipe.mha", "not a regular file");
  for (const std::string name :
       {"a.mha", "a.nii", "a.nii.gz", "a.hdr", "a.nrrd", "a.gipl", "a.dcm", "a.tif", "a.png", "a.jpg"}) {
    expect_refusal(folder.write(name, "words\n" + std::string(500, 'x')), "is not a");
    expect_refusal(folder.write(name, "<html>\n" + std::string(500, 'x')), "is an HTML page");
  }
}

TEST_F(BadInput, AMissingDataFile) {
  for (const std::string name : {"a.mhd", "a.hdr", "a.nhdr"}) {
    const auto file = write_noise({name}, {oblique_grid(3, {13, 7, 5})});
    const auto data = folder / (name == "a.hdr" ? "a.img" : "a.raw");
    std::filesystem::remove(data);
    expect_refusal(file, data.filename());
  }
}

TEST_F(BadInput, AbsurdSizes) {
  const auto sized = [&](const std::string& size, const std::string& fields = "") {
    return folder.write("a.mha", replaced(local_meta(fields), "2 1 2", size));
  };
  expect_refusal(sized("99999 99999 99999"), "limits");
  expect_refusal(sized("2000000 1 1"), "limits");
  expect_refusal(sized("99999999999 1 1"), "DimSize");
  expect_refusal(sized("2 -1 2"), "DimSize");
  expect_refusal(sized("2 0 2"), "no voxels");
  expect_refusal(sized("9999 9999 9999"), "truncated");
  expect_refusal(sized("9999 9999 9999", "CompressedData = True\n"), "truncated");
}

TEST_F(BadInput, ImpossibleMetaImageHeaders) {
  const auto expect = [&](const std::string& bytes, const std::string& words) {
    expect_refusal(folder.write("a.mha", bytes), words);
  };
  expect(local_meta("ElementSpacing = 1 0 1\n"), "spacing of 0 along y");
  expect(local_meta("ElementSpacing = 1 nan 1\n"), "ElementSpacing");
  expect(local_meta("Offset = 1 2\n"), "Offset");
  expect(local_meta("TransformMatrix = 1 0 0 1 0 0 0 0 1\n"), "singular");
  expect(local_meta("TransformMatrix = 0 0 0 0 0 0 0 0 0\n"), "singular");
  expect(local_meta("ElementNumberOfChannels = 0\n"), "channels");
  expect(local_meta("BinaryData = False\n", "1 2 three 4"), "corrupt");
  expect(replaced(local_meta(), "MET_SHORT", "MET_QUAD"), "pixel type");
  expect(replaced(local_meta(), "ElementType", "Type"), "ElementType");
  expect(replaced(local_meta(), "NDims = 3", "NDims = 50"), "NDims");
  expect(replaced(local_meta(), "NDims = 3\n", ""), "NDims");
  expect(replaced(local_meta(), "NDims = 3", "NDims = 1"), "1D");
  expect(replaced(replaced(local_meta(), "NDims = 3", "NDims = 4"), "2 1 2", "2 1 1 2"), "4D");
}

TEST_F(BadInput, ImpossibleNiftiHeaders) {
  const std::string good = contents_of(write_noise({"a.nii"}, {oblique_grid(3, {13, 7, 5})}));
  const auto expect = [&](const std::string& bytes, const std::string& words) {
    expect_refusal(folder.write("a.nii", bytes), words);
  };
  expect(patched(good, 0, 540), "is not a NIfTI");
  expect(patched(good, nifti::kDim, short{9}), "size");
  expect(patched(good, nifti::kDim + 2, short{-13}), "size");
  expect(patched(good, nifti::kDim + 6, short{-5}), "size");
  expect(patched(good, nifti::kDatatype, short{32}), "COMPLEX");
  expect(patched(good, nifti::kPixdim + 4, INFINITY), "spacing");
  expect(patched(good, nifti::kSrowX, NAN), "sform");
  expect(patched(good, nifti::kVoxOffset, 1e30F), "vox_offset");
  expect(patched(patched(good, nifti::kQformCode, short{0}), nifti::kSrowX, std::array<float, 4>{}),
         "singular");
}

TEST_F(BadInput, AnImpossibleNrrdHeader) {
  expect_refusal(folder.write("a.nrrd", "NRRD0004\ntype: quad\ndimension: 2\nsizes: 1 1\nencoding: raw\n\nx"),
                 "quad");
}

}  // namespace
}  // namespace voxwarp::testing
