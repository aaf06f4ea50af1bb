#pragma once

#include "contents.h"
#include "exchange/mesh.h"
#include "io/text_file.h"

namespace voxwarp::library {

/// Points in memory, or those of a file in any form: transformix's text, CSV, a VTK mesh, or ClearMap's
/// binary.
class PointSet {
 public:
  /// Indices count on `grid`. Its first voxel has the input's start index plus this one. Lengths in another
  /// unit than millimetres are refused unless `space` has a unit too.
  PointSet(const PointInput& input, const Grid& grid, const io::SpaceInfo& space,
           const Index3& start_index = {0, 0, 0});

  const std::vector<Point>& points() const { return points_; }
  std::size_t unplaced_count() const { return unplaced_.size(); }
  /// Those whose partners, the entries of the same number in `other`, have been placed.
  std::vector<Point> paired_with(const PointSet& other) const;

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
  std::vector<std::size_t> unplaced_;
  exchange::Mesh mesh_;
  bool binary_indices_ = false;
};

}  // namespace voxwarp::library
