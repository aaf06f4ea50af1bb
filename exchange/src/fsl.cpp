// FSL counts in millimetres from an image's first voxel, along the image's own axes. Where those are
// right-handed, it counts x from the other end.
#include "core/sampler.h"
#include "exchange/other_tools.h"
#include "io/image_file.h"
#include "text_matrix.h"

namespace voxwarp::exchange {
namespace {

Affine index_to_fsl(const Grid& grid) {
  Affine map{grid.spacing.asDiagonal()};
  if (determinant(grid.direction) > 0) {
    map.matrix(0, 0) = -grid.spacing[0];
    map.offset[0] = static_cast<double>(grid.size[0] - 1) * grid.spacing[0];
  }
  return map;
}

Affine lps_to_fsl(const SourceFile& file, const Grid& grid) {
  if (grid.dimension != 3) file.refuse("FSL's transforms are between 3D images, and one of these is 2D");
  return index_to_fsl(grid) * grid.point_to_index();
}

void check_warp(const SourceFile& file, const io::ImageHeader& header) {
  constexpr int kFirstCoefficients = 2007, kLastCoefficients = 2009;  // NIfTI's intent codes.
  if (const int intent = header.values.intent.code;
      intent >= kFirstCoefficients && intent <= kLastCoefficients)
    file.refuse("holds FNIRT's coefficients; make a field of them with fnirtfileutils --withaff");
  if (header.grid.dimension != 3 || header.frames() * header.channels != 3)
    file.refuse("is not a warp of FSL, which has three volumes");
}

}  // namespace

LinearLink read_fsl_matrix(const std::filesystem::path& file, const Grid& fixed, const Grid& moving) {
  const SourceFile source(file);
  const TextMatrix matrix = read_text_matrix(source);
  if (matrix.dimension != 3) source.refuse("is 3 x 3, and FSL's matrices are 4 x 4");
  // FLIRT's matrix leads from its input to its reference.
  return affine_link(lps_to_fsl(source, moving).inverse() * matrix.map.inverse() * lps_to_fsl(source, fixed),
                     3);
}

FieldLink read_fsl_warp(const std::filesystem::path& file, const Grid& moving) {
  const SourceFile source(file);
  const io::ImageHeader header = io::read_header(file, io::Frames4D::piled);
  check_warp(source, header);
  const Grid& grid = header.grid;
  const Affine to_fsl = index_to_fsl(grid), to_point = grid.index_to_point();
  const Affine to_moving = lps_to_fsl(source, moving).inverse();
  const io::LoadedChannels loaded = io::read_channels(file, io::Frames4D::piled);
  const auto stored = [&](std::int64_t voxel) {
    Vec3 vector;
    for (int axis = 0; axis < 3; ++axis) {
      vector[axis] = header.channels == 3 ? loaded.channels[axis]->voxels[voxel]
                                          : loaded.channels.front()->voxels[axis * grid.count() + voxel];
    }
    return vector;
  };

  // The file does not say whether it holds shifts or positions. Shifts vary less than positions do, and
  // positions less than they would with each voxel's own place added.
  std::array<Vec3, 2> sums{Vec3::Zero(), Vec3::Zero()};
  std::array<double, 2> squares{};
  std::int64_t voxel = 0;
  for_each_grid_point({.kind = SamplerKind::full}, grid, nullptr, [&](const Index3& index) {
    const std::array<Vec3, 2> shifts{stored(voxel), stored(voxel) - to_fsl(to_vector(index))};
    for (const int reading : {0, 1}) {
      sums[reading] += shifts[reading];
      squares[reading] += shifts[reading].squaredNorm();
    }
    ++voxel;
    return true;
  });
  const auto spread = [&](int reading) {
    return squares[reading] - sums[reading].squaredNorm() / static_cast<double>(grid.count());
  };
  const bool are_positions = spread(1) < spread(0);

  const auto field = std::make_shared<Field>(grid);
  voxel = 0;
  for_each_grid_point({.kind = SamplerKind::full}, grid, nullptr, [&](const Index3& whole) {
    const Vec3 index = to_vector(whole);
    const Vec3 there = are_positions ? stored(voxel) : Vec3(stored(voxel) + to_fsl(index));
    const Eigen::Vector3f shift = (to_moving(there) - to_point(index)).cast<float>();
    field->vectors[voxel++] = {shift[0], shift[1], shift[2], 0};
    return true;
  });
  return {field};
}

}  // namespace voxwarp::exchange
