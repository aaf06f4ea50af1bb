#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/image_file.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {

inline const io::ReadOptions kDeclared{.calibration = io::Calibration::declared, .guess_colour = false};
inline const io::ReadOptions kAsItk{.calibration = io::Calibration::itk_in_plane, .guess_colour = true};

/// A file name, and whether to ask for compression.
struct Variant {
  std::string name;
  bool compress = false;
};
void PrintTo(const Variant& variant, std::ostream* stream);  // NOLINT(readability-identifier-naming)

/// Every way to write MetaImage, NIfTI and NRRD.
std::vector<Variant> volume_variants();
/// Those, and every other format.
std::vector<Variant> all_variants();

/// Rotated and mirrored, with unequal spacings.
Grid oblique_grid(int dimension, const Index3& size);

/// Whole numbers from 0 to 100, which every pixel type holds.
std::vector<float> noise(std::int64_t count);

/// Appends `values` three rows at a time, and does not commit.
void feed(io::ImageWriter& writer, const io::ImageHeader& header, const std::vector<float>& values);

std::vector<float> voxels_of(const std::filesystem::path& file);

/// With the channels side by side.
std::vector<float> channel_values_of(const std::filesystem::path& file,
                                     const io::ReadOptions& options = kAsItk);

/// `tolerance` is relative to each number.
void expect_same_grid(const Grid& actual, const Grid& expected, double tolerance);

/// Expects read_channels and ITK's ImageFileReader to give the same grid and voxels.
void expect_agreement_with_itk(const std::filesystem::path& file, double tolerance = 0);

/// Expects an InputError of one line that has `words` and no trace of ITK, and silence on the terminal.
void expect_refusal(const std::filesystem::path& file, const std::string& words,
                    const io::ReadOptions& options = {});

class ImageFiles : public ::testing::Test {
 protected:
  /// These return the file.
  std::filesystem::path write_values(const Variant& variant, const io::ImageHeader& header,
                                     const std::vector<float>& values) const;
  std::filesystem::path write_noise(const Variant& variant, const io::ImageHeader& header) const;
  /// For loops: ext4 waits for the disk when a file is overwritten in place.
  void replace_file(const std::string& name, const std::string& bytes) const;
  /// Sorted, hidden ones included.
  std::vector<std::string> file_names() const;

  TemporaryFolder folder;
};

}  // namespace voxwarp::testing
