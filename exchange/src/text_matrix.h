#pragma once

#include "core/geometry.h"
#include "source_file.h"

namespace voxwarp::exchange {

/// No file of a few matrices is longer.
constexpr std::size_t kMostMatrixBytes = 1 << 20;

struct TextMatrix {
  Affine map;
  int dimension = 3;
};

/// A homogeneous matrix that can be inverted, from its 16 or 9 numbers, row by row.
TextMatrix matrix_from(const SourceFile& file, const std::vector<double>& numbers);
TextMatrix read_text_matrix(const SourceFile& file);

/// Takes RAS to LPS, and back.
inline Affine ras_flip() { return {Vec3(-1, -1, 1).asDiagonal()}; }

}  // namespace voxwarp::exchange
