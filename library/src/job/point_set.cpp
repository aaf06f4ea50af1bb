#include "job/point_set.h"

#include <fmt/format.h>

#include <fstream>

#include "core/text.h"
#include "params/point_file.h"

namespace voxwarp::library {
namespace {

/// It is followed by the coordinates, as doubles in the machine's byte order.
struct BinaryPointsHeader {
  std::int64_t are_indices = 0;
  std::int64_t count = 0;
};

/// Ties go upward, as in transformix.
Vec3 whole_voxel(const Vec3& index) { return (index.array() + 0.5).floor(); }

}  // namespace

PointSet::PointSet(const PointInput& input, const Grid& grid, const io::SpaceInfo& space,
                   const Index3& start_index)
    : extension_(extension_of(input.file)), grid_(grid), start_index_(start_index) {
  for (int axis = 0; axis < grid.dimension; ++axis) start_index_[axis] += input.start_index[axis];
  const fs::path& file = input.file;
  if (file.empty()) {
    for (const Coordinates& at : input.points) {
      if (!points_.emplace_back(point_of(at, grid.dimension)).mm.allFinite())
        throw InputError("a landmark is not finite");
    }
  } else if (extension_ == ".vtk") {
    mesh_ = exchange::read_mesh(file, grid.dimension);
    points_ = mesh_.points;
  } else if (extension_ == ".bin") {
    read_binary(file);
  } else {
    params::PointFile read = params::read_point_file(file, grid, start_index_);
    if (!read.converted_unit.empty() && !space.unit_mm) {
      throw InputError(fmt::format(
          "{}: the points are in {}, but the image or transform states no unit; give them in the unit of its "
          "spacing, and name none",
          file.string(), excerpt(read.converted_unit)));
    }
    points_ = std::move(read.points);
    unplaced_ = std::move(read.unplaced);
  }
}

std::vector<Point> PointSet::paired_with(const PointSet& other) const {
  std::vector<Point> paired;
  std::size_t entry = 0;
  for (const Point& point : points_) {
    while (std::ranges::binary_search(unplaced_, entry)) ++entry;
    if (!std::ranges::binary_search(other.unplaced_, entry++)) paired.push_back(point);
  }
  return paired;
}

void PointSet::read_binary(const fs::path& file) {
  const auto refuse = [&](const std::string& problem) { throw InputError(file.string() + ": " + problem); };
  std::error_code error;
  const auto size = static_cast<std::int64_t>(fs::file_size(file, error));
  if (error) refuse(error.message());
  std::ifstream stream(file, std::ios::binary);
  BinaryPointsHeader header;
  stream.read(reinterpret_cast<char*>(&header), sizeof header);
  const std::int64_t point_bytes = grid_.dimension * std::int64_t{sizeof(double)};
  const std::int64_t rest = size - std::int64_t{sizeof header};
  if (!stream || header.are_indices < 0 || header.are_indices > 1 || rest % point_bytes != 0 ||
      rest / point_bytes != header.count) {
    refuse(
        fmt::format("is truncated, or not a binary point file: two 8-byte integers (1 for indices or else 0, "
                    "and the count), then {} doubles a point",
                    grid_.dimension));
  }
  binary_indices_ = header.are_indices == 1;
  const Affine to_point = grid_.index_to_point();
  points_.resize(header.count);
  for (Point& point : points_) {
    if (!stream.read(reinterpret_cast<char*>(point.mm.data()), point_bytes)) refuse("is truncated");
    if (!point.mm.allFinite()) refuse(fmt::format("point {} is not finite", &point - points_.data()));
    if (binary_indices_) point.mm = to_point(whole_voxel(point.mm) - to_vector(start_index_));
  }
}

std::string PointSet::binary(std::span<const Point> moved) const {
  const BinaryPointsHeader header{binary_indices_ ? 1 : 0, std::ssize(moved)};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  const Affine to_index = grid_.point_to_index();
  for (const Point& point : moved) {
    const Vec3 place = binary_indices_ ? whole_voxel(to_index(point.mm) + to_vector(start_index_)) : point.mm;
    bytes.append(reinterpret_cast<const char*>(place.data()), grid_.dimension * sizeof(double));
  }
  return bytes;
}

std::string PointSet::table(std::span<const Point> moved) const {
  std::string text = grid_.dimension == 2 ? "x,y\n" : "x,y,z\n";
  for (const Point& point : moved)
    text += fmt::format("{}\n", fmt::join(point.mm.data(), point.mm.data() + grid_.dimension, ","));
  return text;
}

std::vector<std::string> PointSet::answer_names() const {
  const std::string text = "outputpoints.txt", alike = "outputpoints" + extension_;
  if (extension_ == ".vtk" || extension_ == ".bin") return {alike};
  return extension_ == ".csv" ? std::vector{text, alike} : std::vector{text};
}

std::vector<io::TextFile> PointSet::answer(std::span<const Point> moved,
                                           const std::optional<Grid>& moving) const {
  const auto bytes_for = [&](const std::string& extension) {
    if (extension == ".vtk") return exchange::format_mesh(mesh_, moved);
    if (extension == ".bin") return binary(moved);
    if (extension == ".csv") return table(moved);
    return params::format_output_points(points_, moved, grid_, start_index_, moving);
  };
  std::vector<io::TextFile> files;
  for (const std::string& name : answer_names()) files.push_back({name, bytes_for(extension_of(name))});
  return files;
}

}  // namespace voxwarp::library
