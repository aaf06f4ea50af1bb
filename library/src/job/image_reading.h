// What a job settles about reading its images, where its caller has left that open.
#pragma once

#include "job/image_input.h"
#include "job/transform_input.h"

namespace voxwarp::library {

/// Remembers headers, because those of a DICOM series or a long TIFF stack take long to read.
class HeaderCache {
 public:
  io::ImageHeader of(const ImageInput& input, io::Frames4D frames = io::Frames4D::piled);
  /// Nothing if the file cannot be read that way, as a slide's finest level may not.
  std::optional<io::ImageHeader> by(const fs::path& file, const ReadSettings& settings);

 private:
  std::vector<std::pair<ImageInput, io::ImageHeader>> known_;
};

/// Gives a registration's files the calibration of its dialect or its initial transform, keeps masks and
/// labels on their images, and lends a calibration to a picture that lacks one.
Job settle_reading(Job job, HeaderCache& headers, Warnings& warnings);

/// Chooses among the channels of each image that has several and is not in colour. Reads their voxels.
void choose_channels(Job& job, HeaderCache& headers);

/// A line for the summary on each image of which only one channel or level is registered.
std::vector<std::string> reading_remarks(const Job& job, HeaderCache& headers);

/// Reads a file of the transform's moving space, or else of its fixed one, as the transform was fitted to
/// read it.
ImageInput read_to_suit(ImageInput image, HeaderCache& headers, const TransformData& transform,
                        bool is_moving, Dialect dialect, bool of_series = false);

/// The same for both images of a transform. Either may be empty.
void read_both_to_suit(ImageInput& fixed, ImageInput& moving, HeaderCache& headers,
                       const LoadedTransform& transform, Dialect dialect);

}  // namespace voxwarp::library
