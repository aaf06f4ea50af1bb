#include "fixture.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/error.h"
#include "itk_judge.h"

namespace voxwarp::testing {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

void PrintTo(const Variant& variant, std::ostream* stream) {  // NOLINT(readability-identifier-naming)
  *stream << variant.name << (variant.compress ? ", compressed" : "");
}

std::vector<Variant> volume_variants() {
  return {{"a.mha"}, {"a.mha", true}, {"a.mhd"},        {"a.mhd", true}, {"a.nii"},       {"a.nii.gz"},
          {"a.hdr"}, {"a.nrrd"},      {"a.nrrd", true}, {"a.nhdr"},      {"a.nhdr", true}};
}

std::vector<Variant> all_variants() {
  std::vector<Variant> variants = volume_variants();
  variants.insert(variants.end(),
                  {{"a.tif"}, {"a.tif", true}, {"a.png"}, {"a.jpg"}, {"a.gipl"}, {"a.gipl.gz"}, {"a.dcm"}});
  return variants;
}

Grid oblique_grid(int dimension, const Index3& size) {
  const auto turn = [](int from, int to, double angle) {
    Mat3 matrix = Mat3::Identity();
    matrix(from, from) = matrix(to, to) = std::cos(angle);
    matrix(to, from) = std::sin(angle);
    matrix(from, to) = -std::sin(angle);
    return matrix;
  };
  if (dimension == 2)
    return {2, {size[0], size[1], 1}, {0.7, 1.3, 1}, {{-12.1, 100.0 / 3, 0}}, turn(0, 1, 0.4)};
  Mat3 direction = turn(0, 1, 0.4) * turn(1, 2, -0.7);
  direction.col(2) *= -1;
  return {3, size, {0.7, 1.3, 2.5}, {{-12.1, 100.0 / 3, 1434.5}}, direction};
}

std::vector<float> noise(std::int64_t count) {
  std::minstd_rand random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 101);
  return values;
}

void feed(io::ImageWriter& writer, const io::ImageHeader& header, const std::vector<float>& values) {
  std::vector<std::byte> pixels(values.size() * size_of(header.pixel_type));
  from_float(values, header.pixel_type, pixels.data());
  const std::size_t step = 3 * header.grid.size[0] * header.channels * size_of(header.pixel_type);
  for (std::size_t at = 0; at < pixels.size(); at += step) {
    writer.append(std::span(pixels).subspan(at, std::min(step, pixels.size() - at)));
  }
}

std::vector<float> voxels_of(const std::filesystem::path& file) {
  const auto image = io::read_image(file).image;
  return {image->voxels.span().begin(), image->voxels.span().end()};
}

std::vector<float> channel_values_of(const std::filesystem::path& file, const io::ReadOptions& options) {
  const auto channels = io::read_channels(file, io::Frames4D::piled, options).channels;
  std::vector<float> values;
  for (std::size_t i = 0; i < channels[0]->voxels.size(); ++i) {
    for (const auto& channel : channels) values.push_back(channel->voxels[i]);
  }
  return values;
}

void expect_same_grid(const Grid& actual, const Grid& expected, double tolerance) {
  EXPECT_EQ(actual.dimension, expected.dimension);
  EXPECT_EQ(actual.size, expected.size);
  for (int a = 0; a < 3; ++a) {
    EXPECT_NEAR(actual.spacing[a], expected.spacing[a], tolerance * expected.spacing[a]);
    EXPECT_NEAR(actual.origin.mm[a], expected.origin.mm[a], tolerance * std::abs(expected.origin.mm[a]));
    for (int row = 0; row < 3; ++row)
      EXPECT_NEAR(actual.direction(row, a), expected.direction(row, a), tolerance);
  }
}

void expect_agreement_with_itk(const std::filesystem::path& file, double tolerance) {
  const ItkImage theirs = read_with_itk(file);
  const Grid ours = io::read_header(file, io::Frames4D::refused, kAsItk).grid;
  expect_same_grid(ours,
                   {ours.dimension,
                    theirs.size,
                    Vec3(theirs.spacing.data()),
                    {Vec3(theirs.origin.data())},
                    Mat3(theirs.direction.data()).transpose()},
                   tolerance);
  EXPECT_EQ(channel_values_of(file), theirs.values);
}

void expect_refusal(const std::filesystem::path& file, const std::string& words,
                    const io::ReadOptions& options) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  std::string message = "no error";
  try {
    io::read_image(file, io::Frames4D::refused, options);
  } catch (const InputError& error) {
    message = error.what();
  }
  const std::string printed =
      ::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(printed, "") << message;
  EXPECT_THAT(message, HasSubstr(words));
  EXPECT_THAT(message, HasSubstr((file.parent_path() / file.stem().stem()).string()));
  EXPECT_THAT(message, Not(ContainsRegex("\n|\\.cxx|0x[0-9a-f]{6}|ImageIO")));
}

std::filesystem::path ImageFiles::write_values(const Variant& variant, const io::ImageHeader& header,
                                               const std::vector<float>& values) const {
  const auto writer = io::open_image(folder / variant.name, header, variant.compress);
  feed(*writer, header, values);
  writer->commit();
  return folder / variant.name;
}

std::filesystem::path ImageFiles::write_noise(const Variant& variant, const io::ImageHeader& header) const {
  return write_values(variant, header, noise(header.grid.count() * header.channels));
}

void ImageFiles::replace_file(const std::string& name, const std::string& bytes) const {
  std::filesystem::remove(folder / name);
  folder.write(name, bytes);
}

std::vector<std::string> ImageFiles::file_names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace voxwarp::testing
