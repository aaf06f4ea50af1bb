#include "core/rigidity.h"

#include "core/mapping.h"
#include "core/parallel.h"

namespace voxwarp {
namespace {

/// One row of an ellipsoid.
struct Chord {
  std::int64_t y, z, half_width;
};

/// Those that can reach from one voxel of the image to another, shortest first. As in ITK, the semi-axes are
/// half a voxel longer than the radii.
std::vector<Chord> chords_of(const Index3& radius, const Index3& size) {
  const Vec3 axes = to_vector(radius).array() + 0.5;
  const auto reach = [&](int axis) { return std::min(radius[axis], size[axis] - 1); };
  std::vector<Chord> chords;
  for (std::int64_t z = -reach(2); z <= reach(2); ++z) {
    for (std::int64_t y = -reach(1); y <= reach(1); ++y) {
      const double left = 1 - to_vector({0, y, z}).cwiseQuotient(axes).squaredNorm();
      if (left >= 0)
        chords.push_back({y, z, std::min(reach(0), static_cast<std::int64_t>(axes[0] * std::sqrt(left)))});
    }
  }
  std::sort(chords.begin(), chords.end(),
            [](const Chord& a, const Chord& b) { return a.half_width < b.half_width; });
  return chords;
}

/// The number of the row that a chord about (y, z) lies on, or -1.
std::int64_t row_under(const Chord& chord, std::int64_t y, std::int64_t z, const Index3& size) {
  y += chord.y;
  z += chord.z;
  return y >= 0 && y < size[1] && z >= 0 && z < size[2] ? z * size[1] + y : -1;
}

}  // namespace

portable::Rigidity rigidity_constants(const RigiditySpec& spec) {
  const Grid& lattice = spec.lattice;
  portable::Rigidity r{};
  r.lattice.window = window_of(spec.order);
  const Index3 padded = padded_size(lattice, spec.order);
  std::copy(padded.begin(), padded.end(), r.lattice.size);
  std::copy(lattice.size.begin(), lattice.size.end(), r.size);
  r.per_spacing = to_float4(lattice.spacing.cwiseInverse());
  r.first_input = static_cast<float>(1 - spec.order) / 2;
  if (spec.moving) {
    const Grid& grid = spec.moving->grid;
    Affine to_moving = index_to_index(lattice, grid);
    to_moving.offset.array() += 0.5;
    r.to_moving = {to_affine4(to_moving), to_affine4({grid.point_to_index().matrix})};
    std::copy(grid.size.begin(), grid.size.end(), r.moving_size);
  }
  r.weight = static_cast<float>(spec.weight);
  r.linearity = static_cast<float>(spec.conditions.linearity);
  r.orthonormality = static_cast<float>(spec.conditions.orthonormality);
  r.properness = static_cast<float>(spec.conditions.properness);
  return r;
}

std::shared_ptr<Image> dilated(const Image& image, const Index3& radius) {
  using Row = Eigen::Map<Eigen::ArrayXf>;
  const Index3& size = image.grid.size;
  const std::int64_t rows = size[1] * size[2];
  auto result = std::make_shared<Image>(image.grid);
  Image widened(image.grid);  // By as much as the chords in hand.
  const auto row_of = [&](Image& of, std::int64_t row) { return Row(&of.voxels[row * size[0]], size[0]); };
  std::copy_n(image.voxels.data(), image.grid.count(), widened.voxels.data());
  std::fill_n(result->voxels.data(), image.grid.count(), 0.0F);
  std::vector<char> occupied(rows);
  for (std::int64_t row = 0; row < rows; ++row) occupied[row] = row_of(widened, row).maxCoeff() > 0 ? 1 : 0;

  const std::vector<Chord> chords = chords_of(radius, size);
  auto first = chords.begin();
  for (std::int64_t half_width = 0; first != chords.end(); ++half_width) {
    const auto last =
        std::find_if(first, chords.end(), [&](const Chord& chord) { return chord.half_width > half_width; });
    parallel_for(rows, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        for (auto chord = first; chord != last; ++chord) {
          const std::int64_t source = row_under(*chord, row % size[1], row / size[1], size);
          if (source >= 0 && occupied[source] != 0)
            row_of(*result, row) = row_of(*result, row).max(row_of(widened, source));
        }
      }
    });
    first = last;
    parallel_for(rows, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        if (occupied[row] == 0) continue;
        float* voxels = &widened.voxels[row * size[0]];
        for (std::int64_t x = 0; x + 1 < size[0]; ++x) voxels[x] = std::max(voxels[x], voxels[x + 1]);
        for (std::int64_t x = size[0] - 1; x > 0; --x) voxels[x] = std::max(voxels[x], voxels[x - 1]);
      }
    });
  }
  return result;
}

std::vector<float> dilated_at(const Grid& lattice, const Image& image, const Index3& radius) {
  const Index3& size = image.grid.size;
  const std::vector<Chord> chords = chords_of(radius, size);
  const Affine to_image = index_to_index(lattice, image.grid);
  std::vector<float> values(lattice.count());
  parallel_for(lattice.count(), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t point = begin; point < end; ++point) {
      const std::int64_t line = point / lattice.size[0];
      const Eigen::Array3d at =
          (to_image(to_vector({point % lattice.size[0], line % lattice.size[1], line / lattice.size[1]}))
               .array() +
           0.5)
              .floor();
      if ((at < 0).any() || (at >= to_vector(size).array()).any()) continue;
      const Eigen::Array<std::int64_t, 3, 1> voxel = at.cast<std::int64_t>();
      for (const Chord& chord : chords) {
        const std::int64_t row = row_under(chord, voxel[1], voxel[2], size);
        if (row < 0) continue;
        const float* voxels = &image.voxels[row * size[0]];
        values[point] = std::max(
            values[point], *std::max_element(voxels + std::max<std::int64_t>(0, voxel[0] - chord.half_width),
                                             voxels + std::min(size[0], voxel[0] + chord.half_width + 1)));
      }
    }
  });
  return values;
}

}  // namespace voxwarp
