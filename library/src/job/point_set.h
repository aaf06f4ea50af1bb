#pragma once

#include "contents.h"
#include "exchange/mesh.h"
#include "io/text_file.h"

namespace voxwarp::library {

/// Points in memory, or those of a file in any form: transformix's text, CSV, a VTK mesh, or ClearMap's
/// binary.
class PointSet {
 public:
  /// Indices count on `grid`. Its first voxel has the input's start index plus this one.
  PointSet(const PointInput& input, const Grid& grid, const Index3& start_index = {0, 0, 0});

  const std::vector<Point>& points() const { return points_; }

  /// The files that say where the points went, in the form that they came in.
  std::vector<std::string> answer_names() const;
  std::vector<io::TextFile> answer(std::span<const Point> moved, const std::optional<Grid>& moving) const;

 private:
  void read_binary(const fs::path& file);
  std::string binary(std::span<const Point> moved) const;
  std::string table(std::span<const Point> moved) const;

  std::string extension_;  ///< In lower case.
  Grid grid_;
  Index3 start_index_;
  std::vector<Point> points_;
  exchange::Mesh mesh_;
  bool binary_indices_ = false;
};

}  // namespace voxwarp::library
