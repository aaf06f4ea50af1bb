#pragma once

#include "commands.h"
#include "exchange/mesh.h"
#include "io/text_file.h"

namespace voxwarp::cli {

/// The points of a file in any form: transformix's text, CSV, a VTK mesh, or ClearMap's binary.
class PointSet {
 public:
  /// Indices count on `grid`, whose first voxel has `start_index`.
  PointSet(const fs::path& file, const Grid& grid, const Index3& start_index = {0, 0, 0});

  const std::vector<Point>& points() const { return points_; }

  /// The files that say where the points went, in the form that they came in.
  std::vector<fs::path> answer_files(const fs::path& folder) const;
  std::vector<io::TextFile> answer(const fs::path& folder, std::span<const Point> moved,
                                   const std::optional<Grid>& moving) const;

 private:
  void read_binary(const fs::path& file);
  std::string binary(std::span<const Point> moved) const;
  std::string table(std::span<const Point> moved) const;

  std::string ending_;  ///< In lower case.
  Grid grid_;
  Index3 start_index_;
  std::vector<Point> points_;
  exchange::Mesh mesh_;
  bool binary_indices_ = false;
};

}  // namespace voxwarp::cli
