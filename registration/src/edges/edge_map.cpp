#include "edges/edge_map.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "constants.h"
#include "core/mapping.h"
#include "core/parallel.h"
#include "core/sampler.h"

namespace voxwarp {
namespace {

/// Of a symmetric matrix.
Eigen::Matrix<double, kTensorParts, 1> tensor_parts(const Mat3& m) {
  using std::numbers::sqrt2;
  return {(m(0, 0) - m(1, 1)) / sqrt2, sqrt2 * m(0, 1), sqrt2 * m(0, 2), sqrt2 * m(1, 2),
          (m(0, 0) + m(1, 1) - 2 * m(2, 2)) / std::sqrt(6.0)};
}

/// What T -> rotation T rotation' does to the parts of a tensor.
Eigen::Matrix<float, 8, kTensorParts> tensor_turn(const Mat3& rotation) {
  Eigen::Matrix<float, 8, kTensorParts> turn = decltype(turn)::Zero();
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      Mat3 unit = Mat3::Zero();
      unit(i, j) += 0.5;
      unit(j, i) += 0.5;
      turn.topRows<kTensorParts>() +=
          (tensor_parts(rotation * unit * rotation.transpose()) * tensor_parts(unit).transpose())
              .cast<float>();
    }
  }
  return turn;
}

[[gnu::always_inline]] inline EdgeCell turned(const Eigen::Matrix<float, 8, kTensorParts>& turn,
                                              const EdgeCell& cell) {
  EdgeCell result = turn.col(0) * cell[0] + turn.col(1) * cell[1] + turn.col(2) * cell[2] +
                    turn.col(3) * cell[3] + turn.col(4) * cell[4];
  result.tail<4>() += cell.tail<4>().cwiseProduct(Eigen::Vector4f(0, 1, 1, 1));
  return result;
}

/// Calls `visit(x, gradient)` along a row. Differences are central, and one-sided at the faces.
template <class Visit>
void for_each_gradient(const Image& image, std::int64_t y, std::int64_t z, Visit visit) {
  const Index3& size = image.grid.size;
  const auto row = [&](std::int64_t j, std::int64_t k) {
    return &image.voxels[(std::clamp<std::int64_t>(k, 0, size[2] - 1) * size[1] +
                          std::clamp<std::int64_t>(j, 0, size[1] - 1)) *
                         size[0]];
  };
  const auto scale = [&](int axis, std::int64_t at) { return at == 0 || at + 1 == size[axis] ? 1.0F : 0.5F; };
  const float *here = row(y, z), *north = row(y - 1, z), *south = row(y + 1, z), *below = row(y, z - 1),
              *above = row(y, z + 1);
  const float y_scale = scale(1, y), z_scale = scale(2, z);
  for (std::int64_t x = 0; x < size[0]; ++x) {
    visit(x, (here[std::min(x + 1, size[0] - 1)] - here[std::max<std::int64_t>(x - 1, 0)]) * scale(0, x),
          (south[x] - north[x]) * y_scale, (above[x] - below[x]) * z_scale);
  }
}

/// The squared gradient below which an edge fades: the median, unless most of the image is flat.
float faint_gradient(const Image& image, const Image* weight) {
  const Index3& size = image.grid.size;
  const std::int64_t rows = size[1] * size[2], skip = (image.grid.count() / 20000) | 1;
  std::vector<float> squares;
  double sum = 0;
  for (std::int64_t row = skip / 2; row < rows; row += skip) {
    for_each_gradient(image, row % size[1], row / size[1], [&](std::int64_t x, float gx, float gy, float gz) {
      if (weight == nullptr || weight->voxels[row * size[0] + x] > 0)
        sum += squares.emplace_back(gx * gx + gy * gy + gz * gz);
    });
  }
  if (squares.empty()) return 1;
  const auto middle = squares.begin() + std::ssize(squares) / 2;
  std::nth_element(squares.begin(), middle, squares.end());
  return std::max(
      {*middle, static_cast<float>(kFaintestEdge * sum / static_cast<double>(squares.size())), 1e-10F});
}

/// Sums over a box of 2 `radius` + 1 cells a side, as far as there are cells.
void box_sums(std::vector<EdgeCell>& cells, const Index3& size, std::int64_t radius) {
  std::vector<EdgeCell> running(*std::ranges::max_element(size) + 1, EdgeCell::Zero());
  std::int64_t stride = 1;
  for (int axis = 0; axis < 3; stride *= size[axis++]) {
    const std::int64_t length = size[axis];
    for (std::int64_t line = 0; length > 1 && line < std::ssize(cells) / length; ++line) {
      EdgeCell* first = &cells[line / stride * stride * length + line % stride];
      for (std::int64_t i = 0; i < length; ++i) running[i + 1] = running[i] + first[i * stride];
      for (std::int64_t i = 0; i < length; ++i)
        first[i * stride] =
            running[std::min(i + radius + 1, length)] - running[std::max<std::int64_t>(i - radius, 0)];
    }
  }
}

/// Lets strong contrast count little more than the usual, and all of it as much as one part of the tensors.
void limit_contrast(EdgeMap& map) {
  double size = 0, weight = 1e-12, tensors = 0, contrasts = 1e-30;
  for (const EdgeCell& cell : map.cells) {
    size += std::abs(cell[kEdgeContrast]);
    weight += cell[kEdgeWeight];
    tensors += tensor_product(cell, cell);
  }
  const float usual = std::max(static_cast<float>(size / weight), 1e-5F);
  for (EdgeCell& cell : map.cells) {
    cell[kEdgeContrast] *=
        cell[kEdgeWeight] / (std::abs(cell[kEdgeContrast]) + usual * cell[kEdgeWeight] + 1e-20F);
    contrasts += cell[kEdgeContrast] * cell[kEdgeContrast];
  }
  const auto scale = static_cast<float>(std::sqrt(tensors / tensor_parts_in(map.grid) / contrasts));
  for (EdgeCell& cell : map.cells) cell[kEdgeContrast] *= scale;
}

void subtract_local_means(EdgeMap& map) {
  std::vector<EdgeCell> sums = map.cells;
  for (EdgeCell& cell : sums)
    cell[kEdgeVariance] = tensor_product(cell, cell) / std::max(cell[kEdgeWeight], 1e-6F);
  box_sums(sums, map.grid.size, kEdgeMeanRadius);
  box_sums(sums, map.grid.size, 1);
  float fullest = 1e-6F;
  for (const EdgeCell& sum : sums) fullest = std::max(fullest, sum[kEdgeWeight]);
  for (std::size_t at = 0; at < sums.size(); ++at) {
    EdgeCell& cell = map.cells[at];
    const float weight = cell[kEdgeWeight];
    const EdgeCell mean = sums[at] / std::max(sums[at][kEdgeWeight], 1e-2F);
    cell -= weight * mean;
    cell[kEdgeVariance] = weight * std::max(0.0F, mean[kEdgeVariance] - tensor_product(mean, mean));
    cell[kEdgeWeight] = weight;
    // Where the surroundings lie to one side, shading would pass for contrast.
    cell[kEdgeContrast] *=
        std::clamp((sums[at][kEdgeWeight] / fullest - static_cast<float>(kLopsidedWindow)) * 4, 0.0F, 1.0F);
  }
}

/// Onto a grid with the same directions, under a Gaussian that suits the coarser of the two. It is cut at the
/// image's faces, so they make no edge.
Image blurred_onto(const Image& image, const Grid& grid) {
  const Affine to_source = index_to_index(grid, image.grid);
  std::optional<Image> done;
  for (int axis = grid.dimension - 1; axis >= 0; --axis) {
    const Image& from = done ? *done : image;
    Grid shape = from.grid;
    shape.size[axis] = grid.size[axis];
    Image to(shape);
    const std::int64_t length = from.grid.size[axis];
    const std::int64_t stride = axis == 0 ? 1 : axis == 1 ? shape.size[0] : shape.size[0] * shape.size[1];
    const std::int64_t blocks = shape.count() / stride / shape.size[axis];
    const double ratio = to_source.matrix(axis, axis), sigma = kEdgeBlur * std::max(ratio, 1.0);
    parallel_for(shape.size[axis], [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const double centre = std::clamp(to_source.offset[axis] + ratio * static_cast<double>(i), 0.0,
                                         static_cast<double>(length - 1));
        const std::int64_t first = std::max<std::int64_t>(0, std::llround(centre - 2.5 * sigma));
        const std::int64_t count =
            std::min<std::int64_t>(length - 1, std::llround(centre + 2.5 * sigma)) + 1 - first;
        Eigen::VectorXf taps(count);
        for (std::int64_t k = 0; k < count; ++k)
          taps[k] = static_cast<float>(
              std::exp(-0.5 * std::pow((static_cast<double>(first + k) - centre) / sigma, 2)));
        taps /= taps.sum();
        for (std::int64_t block = 0; block < blocks; ++block) {
          const float* in = &from.voxels[(block * length + first) * stride];
          float* out = &to.voxels[(block * shape.size[axis] + i) * stride];
          if (stride == 1) {
            *out = std::inner_product(in, in + count, taps.data(), 0.0F);
            continue;
          }
          std::fill_n(out, stride, 0.0F);
          for (std::int64_t k = 0; k < count; ++k)
            Eigen::ArrayXf::Map(out, stride) += taps[k] * Eigen::ArrayXf::Map(in + k * stride, stride);
        }
      }
    });
    done = std::move(to);
  }
  done.value().grid = grid;
  return std::move(done.value());
}

/// The share of each voxel of `grid` that lies in the mask, from two points along each axis.
Image mask_shares(const Mask& mask, const Grid& grid) {
  Image shares(grid);
  const portable::MaskShape shape = mask_shape(grid, &mask);
  const int corners = 1 << grid.dimension;
  parallel_for(grid.size[1] * grid.size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const portable::float4 start = to_float4(to_vector({0, row % grid.size[1], row / grid.size[1]}));
      for (std::int64_t x = 0; x < grid.size[0]; ++x) {
        int inside = 0;
        for (int corner = 0; corner < corners; ++corner) {
          portable::float4 at = start + portable::make4(static_cast<float>(x), 0, 0, 0);
          for (int axis = 0; axis < grid.dimension; ++axis)
            at[axis] += (corner >> axis & 1) == 0 ? -0.25F : 0.25F;
          inside += portable::in_mask(&shape, mask.words().data(), at) ? 1 : 0;
        }
        shares.voxels[row * grid.size[0] + x] = static_cast<float>(inside) / static_cast<float>(corners);
      }
    }
  });
  return shares;
}

}  // namespace

EdgeMap edge_map_of(const Image& image, const Image* weight, int pooling) {
  const Index3& size = image.grid.size;
  Grid lattice = image.grid;
  Index3 pool{1, 1, 1};
  for (int axis = 0; axis < lattice.dimension; ++axis) {
    pool[axis] = std::min<std::int64_t>(pooling, size[axis]);
    lattice.size[axis] = size[axis] / pool[axis];
    lattice.spacing[axis] *= pooling;
  }
  lattice.origin = image.grid.to_point({(to_vector(pool) - Vec3::Ones()) / 2});
  EdgeMap map(lattice);
  const float faint = faint_gradient(image, weight), share = 1 / static_cast<float>(product(pool));
  const float out_of_plane = lattice.dimension == 3 ? 1 / std::sqrt(6.0F) : 0;
  const auto to_physical = tensor_turn(lattice.direction);
  parallel_for(lattice.size[1] * lattice.size[2], [&](std::int64_t begin, std::int64_t end) {
    constexpr float kRoot2 = std::numbers::sqrt2_v<float>;
    // A column for each product of two components of the gradient, and one each for the weight and the
    // intensity.
    Eigen::Array<float, Eigen::Dynamic, 8> sums(size[0], 8);
    Eigen::Array<float, Eigen::Dynamic, 3> g(size[0], 3);
    Eigen::ArrayXf weights = Eigen::ArrayXf::Ones(size[0]), scale(size[0]);
    for (std::int64_t row = begin; row < end; ++row) {
      sums.setZero();
      for (std::int64_t line = 0; line < pool[1] * pool[2]; ++line) {
        const std::int64_t y = row % lattice.size[1] * pool[1] + line % pool[1],
                           z = row / lattice.size[1] * pool[2] + line / pool[1];
        for_each_gradient(image, y, z, [&](std::int64_t x, float gx, float gy, float gz) {
          g(x, 0) = gx;
          g(x, 1) = gy;
          g(x, 2) = gz;
        });
        if (weight != nullptr)
          weights = Eigen::ArrayXf::Map(&weight->voxels[(z * size[1] + y) * size[0]], size[0]);
        scale = weights / (g.col(0).square() + g.col(1).square() + g.col(2).square() + faint);
        for (int axis = 0; axis < 3; ++axis) {
          sums.col(axis) += scale * g.col(axis).square();
          sums.col(3 + axis) += scale * g.col(axis) * g.col((axis + 1) % 3);
        }
        sums.col(6) += weights;
        sums.col(7) += weights * Eigen::ArrayXf::Map(&image.voxels[(z * size[1] + y) * size[0]], size[0]);
      }
      for (std::int64_t x = 0; x < lattice.size[0]; ++x) {
        std::array<float, 8> m{};
        for (std::int64_t i = x * pool[0]; i < (x + 1) * pool[0]; ++i) {
          for (int part = 0; part < 8; ++part) m[part] += share * sums(i, part);
        }
        map.cells[row * lattice.size[0] + x] =
            turned(to_physical, EdgeCell((m[0] - m[1]) / kRoot2, kRoot2 * m[3], kRoot2 * m[5], kRoot2 * m[4],
                                         (m[0] + m[1] - 2 * m[2]) * out_of_plane, 0, m[6], m[7]));
      }
    }
  });
  subtract_local_means(map);
  limit_contrast(map);
  return map;
}

Mat3 nearest_orthogonal(const Mat3& matrix) {
  Mat3 orthogonal = matrix / std::cbrt(std::abs(determinant(matrix)));
  for (int i = 0; i < 8; ++i) orthogonal = (orthogonal + inverse(orthogonal).transpose()) / 2;
  return orthogonal;
}

EdgeReader::EdgeReader(const EdgeMap& map, const Grid& from, const Affine& to_map)
    : map_(map),
      to_index_(map.grid.point_to_index() * to_map * from.index_to_point()),
      turn_(tensor_turn(nearest_orthogonal(to_map.matrix).transpose())) {}

[[gnu::flatten]] void EdgeReader::read_row(std::int64_t y, std::int64_t z, std::int64_t length,
                                           EdgeCell* row) const {
  using portable::float4;
  using int4 = int __attribute__((vector_size(16)));
  const Index3& size = map_.grid.size;
  const float4 start = to_float4(to_index_(to_vector({0, y, z}))), step = to_float4(to_index_.matrix.col(0));
  const float4 last = to_float4(to_vector(size) - Vec3::Ones()), zero{};
  const float4 last_cell = last > 1 ? last - 1 : zero;
  const std::int64_t next_x = size[0] > 1 ? 1 : 0, next_y = size[1] > 1 ? size[0] : 0,
                     next_z = size[2] > 1 ? size[0] * size[1] : 0;
  for (std::int64_t x = 0; x < length; ++x) {
    const float4 at = start + step * static_cast<float>(x);
    const float4 above = at > 0 ? at : zero, held = above < last ? above : last;
    // The weight fades over the cell beyond a face, so that sums change smoothly with the map.
    const float4 beyond = at - held, fade = 1 - (beyond > 0 ? beyond : -beyond);
    if (!(fade[0] > 0 && fade[1] > 0 && fade[2] > 0)) {
      row[x].setZero();
      continue;
    }
    const int4 first = __builtin_convertvector(held < last_cell ? held : last_cell, int4);
    const float4 t = held - __builtin_convertvector(first, float4);
    const EdgeCell* corner = &map_.cells[(first[2] * size[1] + first[1]) * size[0] + first[0]];
    const auto line = [&](const EdgeCell* cell) -> EdgeCell {
      return cell[0] + (cell[next_x] - cell[0]) * t[0];
    };
    const auto plane = [&](const EdgeCell* cell) -> EdgeCell {
      return line(cell) * (1 - t[1]) + line(cell + next_y) * t[1];
    };
    EdgeCell value = plane(corner);
    if (next_z != 0) value += (plane(corner + next_z) - value) * t[2];
    row[x] = turned(turn_, value) * (fade[0] * fade[1] * fade[2]);
  }
}

EdgeMap seen_through(const EdgeMap& map, const Grid& lattice, const Affine& to_map) {
  EdgeMap seen(lattice);
  const EdgeReader reader(map, lattice, to_map);
  for (std::int64_t row = 0; row < lattice.size[1] * lattice.size[2]; ++row)
    reader.read_row(row % lattice.size[1], row / lattice.size[1], lattice.size[0],
                    &seen.cells[row * lattice.size[0]]);
  return seen;
}

EdgePyramid::EdgePyramid(const PreparedImage& image, double finest_cells)
    : voxel_(typical(image.image->grid.spacing, image.image->grid)),
      thick_axes_(voxwarp::thick_axes(image.image->grid)),
      part_(image.image->grid) {
  const Grid& grid = image.image->grid;
  // What is faint beside the object, such as the body round a hot spot in PET, has edges too.
  const Box box = with_margin(image.statistics.object, grid, image.mask ? 0 : kEdgeMargin);
  extent_ = extent_of(box, grid);
  part_.size = {1, 1, 1};
  part_.spacing = grid.spacing.cwiseProduct(to_vector(box.size));
  part_.origin = grid.to_point({to_vector(box.start) + (to_vector(box.size) - Vec3::Ones()) / 2});
  const Thumbnail thumbnail(image.image, centres_of(box), extent_ / finest_cells / 2.3);
  const Image& small = thumbnail.image();
  auto scaled = std::make_shared<Image>(small.grid);
  const float low = image.statistics.low, range = std::max(image.statistics.high - low, 1e-30F);
  std::ranges::transform(small.voxels.span(), scaled->voxels.data(),
                         [&](float value) { return std::clamp((value - low) / range, -1.0F, 2.0F); });
  const auto pyramid_of = [](const std::shared_ptr<const Image>& finest) {
    std::vector<Thumbnail> levels{{finest, centres_of(finest->grid.box()), 0}};
    for (const double factor : {2, 4})
      levels.push_back(levels.back().coarser(factor * typical(finest->grid.spacing, finest->grid)));
    return levels;
  };
  images_ = pyramid_of(scaled);
  if (image.mask) weights_ = pyramid_of(std::make_shared<Image>(mask_shares(*image.mask, scaled->grid)));
}

const EdgeMap& EdgePyramid::at(double spacing) {
  constexpr int kPooling = 2;
  const long rung = std::lround(std::log(spacing / extent_) / std::log(kRung));
  if (const auto found = maps_.find(rung); found != maps_.end()) return found->second;
  const double cell = extent_ * std::pow(kRung, rung);
  Grid fine = part_;
  for (int axis = 0; axis < fine.dimension; ++axis) {
    const std::int64_t cells = std::llround(part_.spacing[axis] / cell);
    const bool is_flat = cells <= 1 || images_.front().image().grid.size[axis] == 1;
    fine.size[axis] = is_flat ? 1 : kPooling * cells;
    fine.spacing[axis] = cell / kPooling;
  }
  fine.origin = fine.to_point({(Vec3::Ones() - to_vector(fine.size)) / 2});
  std::size_t level = images_.size() - 1;
  const auto spacing_at = [&](std::size_t number) {
    return typical(images_[number].image().grid.spacing, images_[number].image().grid);
  };
  while (level > 0 && 1.5 * spacing_at(level) > cell / kPooling) --level;
  const std::optional<Image> weight =
      weights_.empty() ? std::nullopt : std::optional(blurred_onto(weights_[level].image(), fine));
  return maps_
      .emplace(rung,
               edge_map_of(blurred_onto(images_[level].image(), fine), weight ? &*weight : nullptr, kPooling))
      .first->second;
}

}  // namespace voxwarp
