// Generated pairs with a known answer, for the presets and the verdict.
#pragma once

#include "jobs.h"

namespace voxwarp::testing {

/// Moves the moving image, with its landmarks, by changing its header. The matrix may scale, if it does so
/// uniformly.
testdata::Phantom moved_by(testdata::Phantom phantom, const Affine& motion);
Mat3 any_turn(int dimension, Random& random);
std::shared_ptr<Image> part_of(const Image& image, const Box& box);
double least_jacobian(const Chain& chain, const Grid& grid);

using Scene = std::function<double(const Vec3&)>;

/// A sum of random waves, with a deviation of about 1. No frequency is above `highest` along any axis.
Scene wave_scene(int dimension, double highest, std::uint32_t seed);
std::shared_ptr<Image> painted(const Grid& grid, const Scene& scene);
/// A fixed image of `fixed` through `truth`, and a moving image of `moving`, with landmarks in the middle two
/// thirds.
testdata::Phantom pair_from(const Grid& grid, const Scene& fixed, const Scene& moving,
                            const std::function<Vec3(const Vec3&)>& truth);
/// Two views of one rich scene, the fixed one through waves that are too short for the B-spline stage.
testdata::Phantom rippled(const Index3& size, double height = 1.5, double length = 3.5);

}  // namespace voxwarp::testing
