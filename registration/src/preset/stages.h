// The settings of the stages that a preset chooses among.
#pragma once

#include "edges/linear_fit.h"
#include "registration/dense.h"
#include "registration/preset.h"

namespace voxwarp::preset {

Freedom freedom_of(const PresetOptions& preset);
/// Within a preset, space is turned so that the free axes are the first ones.
int free_axis_count(const PresetOptions& preset);

/// `extent` is the physical size of what is to be aligned, in the fixed image. Lengths in the moving image
/// are `scale` times as long.
StageOptions linear_stage(const PresetOptions& preset, const PairGrids& grids, double extent, double scale);
/// A very stiff preset has half as many cells along each axis, and pays ten times as much for bending.
StageOptions spline_stage(const PresetOptions& preset, const PairGrids& grids, double extent, double scale);
/// One level to follow a spline_stage(), with smaller cells; nothing if they would be under four voxels.
std::optional<StageOptions> finer_spline_stage(StageOptions stage, const Grid& fixed);
/// One term of a stage's similarity.
struct StageTerm {
  PairGrids grids;
  double weight = 1;
  bool of_labels = false;  ///< Its images are compared by mean squares.
};
/// One of those stages, with a term for each of `terms` in place of its one, and one for any landmarks.
StageOptions with_terms(StageOptions stage, std::span<const StageTerm> terms, const Landmarks& landmarks,
                        double extent);
/// One of those, with correlation in place of mutual information.
StageOptions by_correlation(StageOptions stage);

/// By local correlation. `smoothness` is in voxels of `grid`. A stiff level also smooths the field more,
/// takes shorter steps, and follows faint edges less.
DenseLevel fine_dense_level(int iterations, double smoothness, const Grid& grid);
/// By self-similarity descriptors, which reach farther.
DenseLevel coarse_dense_level(int iterations, double smoothness, const Grid& grid);

/// The link that does what `map` does: a translation or an Euler link if `freedom` goes no further and the
/// map is one, and otherwise an affine link.
LinearLink link_for(const Affine& map, Freedom freedom, int dimension, const Point& centre);

}  // namespace voxwarp::preset
