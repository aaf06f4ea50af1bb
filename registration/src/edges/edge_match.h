// How well two edge maps match, and how surely that is no accident.
#pragma once

#include "edges/edge_map.h"

namespace voxwarp {

/// The sums over cells from which a correlation follows.
struct ProductSums {
  double correlation() const { return product / std::sqrt(first_square * second_square + 1e-12); }

  double product = 0, first_square = 0, second_square = 0;
};

struct EdgeSums {
  void add(const EdgeCell& a, const EdgeCell& b) {
    // Every product is to carry both cells' weights once.
    const float ratio = (b[kEdgeWeight] + 1e-6F) / (a[kEdgeWeight] + 1e-6F), inverse = 1 / ratio;
    tensors.product += tensor_product(a, b);
    tensors.first_square += tensor_product(a, a) * ratio;
    tensors.second_square += tensor_product(b, b) * inverse;
    contrast.product += a[kEdgeContrast] * b[kEdgeContrast];
    contrast.first_square += a[kEdgeContrast] * a[kEdgeContrast] * ratio;
    contrast.second_square += b[kEdgeContrast] * b[kEdgeContrast] * inverse;
    variance += a[kEdgeVariance] * b[kEdgeVariance];
  }

  ProductSums tensors, contrast;
  double variance =
      0;  ///< That of a product by chance, up to a factor for how far cells depend on each other.
};

EdgeSums edge_sums(const EdgeMap& a, const EdgeMap& b);

struct EdgeMatch {
  double correlation = 0;  ///< Of the tensors, where both maps have weight: 0 by chance, and 1 for copies.
  /// Of tensors and contrast, in standard deviations of what chance gives. Smooth images and small overlaps
  /// hold few independent edges, so they need a higher correlation for the same significance.
  double significance = 0;
};

/// Of two maps on one lattice.

EdgeMatch match_edges(const EdgeMap& a, const EdgeMap& b);

/// What a search for the best linear map reaches between unrelated images, which have this many thick axes.
double chance_significance(int thick_axes);

/// The edge maps of two images under a linear map, at one resolution. The smaller of the two, as the map
/// scales them, is the probe, and is looked for in the target.
struct EdgePair {
  /// The probe gets `cells` across, unless the images' voxels are too large or the target would get too many.
  EdgePair(EdgePyramid& fixed, EdgePyramid& moving, const Mat3& fixed_to_moving, double cells);

  /// Turns a map from fixed to moving points into one from the probe's to the target's, and back.
  Affine oriented(const Affine& map) const { return probe_is_moving ? map.inverse() : map; }
  EdgeMatch match(const Affine& fixed_to_moving) const;

  bool probe_is_moving;
  const EdgeMap *probe, *target;
};

}  // namespace voxwarp
