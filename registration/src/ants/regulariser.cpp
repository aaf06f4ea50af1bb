#include "ants/regulariser.h"

#include <numeric>

#include "core/portable/basis.h"

namespace voxwarp::ants {
namespace {

/// Below this variance, a Gaussian's result is blended with what it smoothed.
constexpr double kBlendedVariance = 0.5;

double variance_of(const AntsStage& stage, Smoothed what) {
  return what == Smoothed::update ? stage.update_variance : stage.total_variance;
}

class GaussianRegulariser : public Regulariser {
 public:
  GaussianRegulariser(Workspace& space, double variance)
      : space_(space),
        filter_(discrete_gaussian(variance, 0.999)),
        kept_share_(variance / kBlendedVariance),
        original_(variance < kBlendedVariance ? space.algebra->make(3) : nullptr) {}

  double smooth(Layers& field, const Layers* /*values*/) override {
    if (original_) blend_field(space_, *original_, 0, &field, 1);
    space_.sweeper->hold_edges(field, space_.dimension, space_.level.grid.inner);
    space_.algebra->smooth(field, space_.dimension, filter_);
    return original_ ? blend_field(space_, field, 1 - kept_share_, original_.get(), kept_share_)
                     : blend_field(space_, field);
  }

 private:
  Workspace& space_;
  AxisFilter filter_;
  double kept_share_;
  LayersPtr original_;
};

/// The control points along each axis at one level, or nothing if the mesh is 0.
std::optional<Index3> lattice_size(const AntsStage& stage, Smoothed what, int level, const Grid& fixed,
                                   const LevelGrid& grid) {
  const std::vector<double>& mesh = what == Smoothed::update ? stage.update_mesh : stage.total_mesh;
  if (mesh.empty() || std::ranges::count(mesh, 0) > 0) return std::nullopt;
  Index3 size{1, 1, 1};
  for (int axis = 0; axis < fixed.dimension; ++axis) {
    const double extent = static_cast<double>(fixed.size[axis] - 1) * fixed.spacing[axis];
    const double cells =
        std::ldexp(std::max(1.0, std::ceil(mesh.size() == 1 ? extent / mesh[0] : mesh[axis])), level);
    // With this many cells to a voxel, no two voxels share a control point, and more would change nothing.
    const auto most = static_cast<double>((stage.spline_order + 1) * grid.voxels.size[axis]);
    size[axis] = std::llround(std::min(cells, most)) + stage.spline_order;
  }
  return size;
}

/// Enough for the result of any pass between the padded grid and the lattice but the last one back.
std::int64_t largest_pass(const Index3& padded, const Index3& lattice) {
  return lattice[2] * std::max({padded[1] * padded[0], lattice[1] * padded[0], lattice[1] * lattice[0]});
}

/// One pass of the scattered-data approximation of Lee, Wolberg and Shin (1997). A control point gets
/// sum(w B^3 v / S) / sum(w B^2), where B is its basis function at a voxel, w and v are the voxel's weight
/// and vector, and S is the sum of all B^2 there. Each factor but w is a product over the axes.
class SplineRegulariser : public Regulariser {
 public:
  SplineRegulariser(Workspace& space, const Index3& lattice)
      : space_(space),
        lattice_(lattice),
        weights_(space.algebra->make(1)),
        divisor_(space.sweeper->make_array(1, product(lattice))) {
    for (LayersPtr& pass : passes_)
      pass = space.sweeper->make_array(space.dimension, largest_pass(space.level.grid.padded.size, lattice));
    for (int axis = 0; axis < space.dimension; ++axis) make_bands(axis);
  }

  double smooth(Layers& field, const Layers* values) override {
    if (values != nullptr || !has_plain_divisor_) {
      portable::SweepSettings settings = space_.settings;
      settings.has_weights = values != nullptr ? 1 : 0;
      space_.sweeper->run(Sweep::weigh_fit, {values, weights_.get()}, settings);
      to_lattice(squares_, *weights_, 1, *divisor_, nullptr);
      has_plain_divisor_ = values == nullptr;
    }
    to_lattice(cubes_, field, space_.dimension, *passes_[0], divisor_.get());
    for (int axis = 0; axis < space_.dimension; ++axis) {
      Layers& to = axis + 1 < space_.dimension ? *passes_[(axis + 1) % 2] : field;
      space_.sweeper->apply(bases_[axis], *passes_[axis % 2], to, space_.dimension, nullptr);
    }
    return blend_field(space_, field);
  }

 private:
  void to_lattice(const std::array<Band, 3>& bands, const Layers& voxels, int channels, Layers& result,
                  const Layers* divisor) {
    const Layers* from = &voxels;
    for (int axis = space_.dimension - 1; axis > 0; --axis) {
      space_.sweeper->apply(bands[axis], *from, *passes_[axis % 2], channels, nullptr);
      from = passes_[axis % 2].get();
    }
    space_.sweeper->apply(bands[0], *from, result, channels, divisor);
  }

  struct Entry {
    std::int64_t row, column;
    double weight;
  };

  void make_bands(int axis) {
    const LevelGrid& grid = space_.level.grid;
    const int order = space_.level.stage.spline_order;
    const std::int64_t voxels = grid.voxels.size[axis];
    const auto cells = static_cast<double>(lattice_[axis] - order);
    std::vector<Entry> bases, squares, cubes;
    for (std::int64_t i = 0; i < voxels; ++i) {
      const double share =
          static_cast<double>(i) / static_cast<double>(std::max<std::int64_t>(1, voxels - 1));
      const portable::Taps taps =
          portable::spline_taps(order, std::min(share * cells, cells - 1e-6) + (order - 1) / 2.0);
      const double square_sum = std::inner_product(taps.weight, taps.weight + order + 1, taps.weight, 0.0);
      const std::int64_t voxel = grid.inner.start[axis] + i;
      for (int k = 0; k <= order; ++k) {
        const double basis = taps.weight[k];
        bases.push_back({voxel, taps.first + k, basis});
        squares.push_back({taps.first + k, voxel, basis * basis});
        // The outermost voxels enter as zeros.
        if (i > 0 && i + 1 < voxels)
          cubes.push_back({taps.first + k, voxel, std::pow(basis, 3) / square_sum});
      }
    }
    Band shape{.inputs = grid.padded.size[axis], .outputs = lattice_[axis]};
    for (int other = 0; other < axis; ++other) shape.inner *= grid.padded.size[other];
    for (int other = axis + 1; other < 3; ++other) shape.outer *= lattice_[other];
    squares_[axis] = band_of(squares, shape);
    cubes_[axis] = band_of(cubes, shape);
    std::swap(shape.inputs, shape.outputs);
    bases_[axis] = band_of(bases, shape);
  }

  /// The entries of a row must come in the order of their columns.
  Band band_of(const std::vector<Entry>& entries, Band band) {
    std::vector<std::int64_t> firsts(band.outputs, band.inputs);
    for (const Entry& entry : entries) {
      firsts[entry.row] = std::min(firsts[entry.row], entry.column);
      band.taps = std::max(band.taps, static_cast<int>(entry.column - firsts[entry.row]) + 1);
    }
    std::vector<float> rows(band.outputs * (band.taps + 1));
    for (std::int64_t row = 0; row < band.outputs; ++row) {
      firsts[row] = std::min(firsts[row], band.inputs - band.taps);
      rows[row * (band.taps + 1)] = static_cast<float>(firsts[row]);
    }
    for (const Entry& entry : entries)
      rows[entry.row * (band.taps + 1) + 1 + entry.column - firsts[entry.row]] =
          static_cast<float>(entry.weight);
    const LayersPtr& array = arrays_.emplace_back(space_.sweeper->make_array(1, std::ssize(rows)));
    space_.sweeper->write_array(*array, rows);
    band.rows = array.get();
    return band;
  }

  Workspace& space_;
  Index3 lattice_;
  LayersPtr weights_, divisor_;
  bool has_plain_divisor_ = false;  ///< It is that of a fit to every voxel, which never changes.
  std::array<LayersPtr, 2> passes_;
  std::array<Band, 3> bases_, squares_, cubes_;
  std::vector<LayersPtr> arrays_;  ///< Of the bands.
};

}  // namespace

std::unique_ptr<Regulariser> make_regulariser(Workspace& space, Smoothed what) {
  const Level& level = space.level;
  if (level.stage.model == AntsModel::syn) {
    const double variance = variance_of(level.stage, what);
    return variance > 0 ? std::make_unique<GaussianRegulariser>(space, variance) : nullptr;
  }
  const std::optional<Index3> lattice =
      lattice_size(level.stage, what, level.id.level, level.fixed_grid, level.grid);
  return lattice ? std::make_unique<SplineRegulariser>(space, *lattice) : nullptr;
}

Buffers regulariser_buffers(const LevelSizes& sizes, Smoothed what) {
  const Grid& padded = sizes.grid.padded;
  Buffers buffers;
  if (sizes.stage.model == AntsModel::syn) {
    const double variance = variance_of(sizes.stage, what);
    if (variance > 0 && variance < kBlendedVariance) buffers.add(3 * padded.count() * kFloatBytes);
  } else if (const auto lattice =
                 lattice_size(sizes.stage, what, sizes.number, sizes.pairs.front().fixed, sizes.grid)) {
    buffers.add(padded.count() * kFloatBytes);
    buffers.add(product(*lattice) * kFloatBytes);
    buffers.add(padded.dimension * largest_pass(padded.size, *lattice) * kFloatBytes, 2);
    // A band has fewer than this many numbers for each voxel and each control point of its axis.
    constexpr std::int64_t kBandFloats = 48;
    for (int axis = 0; axis < 3; ++axis)
      buffers.add(kBandFloats * (padded.size[axis] + (*lattice)[axis]) * kFloatBytes, 3);
  }
  return buffers;
}

double blend_field(Workspace& space, Layers& field, double own, const Layers* other, double factor) {
  portable::SweepSettings settings = space.settings;
  settings.own_factor = static_cast<float>(own);
  settings.factor = static_cast<float>(factor);
  return std::sqrt(space.sweeper->run(Sweep::blend_field, {&field, other}, settings).largest[0]);
}

}  // namespace voxwarp::ants
