// What a job reads. Each input is a file, or something that is in memory already.
#pragma once

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "voxwarp/transform.h"

namespace voxwarp {

/// Lets a constructor take anything that makes a path, such as a string literal.
template <class Name>
using IfPath = std::enable_if_t<std::is_convertible_v<Name, std::filesystem::path>>;

/// A job checks a file's header first, reads its voxels only when it needs them, and frees them as early as
/// it can.
struct ImageInput {
  ImageInput() = default;
  template <class Name, class = IfPath<Name>>
  ImageInput(const Name& name) : file(name) {}
  ImageInput(const ImageView& image) : views{image} {}
  /// A series: frames of one geometry. Only a B-spline that is smooth in time depends on their spacing.
  ImageInput(std::vector<ImageView> frames, double spacing)
      : views(std::move(frames)), frame_spacing(spacing) {}

  bool empty() const { return file.empty() && views.empty() && !frame_spacing; }

  std::filesystem::path file;
  std::vector<ImageView> views;
  std::optional<double> frame_spacing;  ///< Set if the views are the frames of a series.
  ReadSettings reading;
};

/// Physical points, or a file of points or indices in any form that docs/convert.md lists.
struct PointInput {
  PointInput() = default;
  template <class Name, class = IfPath<Name>>
  PointInput(const Name& name) : file(name) {}
  PointInput(std::vector<Coordinates> given) : points(std::move(given)) {}

  bool empty() const { return file.empty() && points.empty(); }

  std::filesystem::path file;
  std::vector<Coordinates> points;
  /// The index by which the file calls the image's first voxel.
  std::array<std::int64_t, 3> start_index{0, 0, 0};
};

/// The results of a registration link to an initial transform's file, and hold a copy of one in memory.
struct TransformInput {
  TransformInput() = default;
  template <class Name, class = IfPath<Name>>
  TransformInput(const Name& name) : file(name) {}
  TransformInput(const Transform& given) : transform(given) {}
  /// The motion of a series, as Result::transforms gives it.
  explicit TransformInput(std::vector<Transform> of_frames) : frames(std::move(of_frames)) {}

  bool empty() const { return file.empty() && !transform && frames.empty(); }

  std::filesystem::path file;  ///< A transform file, a displacement field, or a folder of results.
  std::optional<Transform> transform;
  std::vector<Transform> frames;
};

}  // namespace voxwarp
