// Linear stages and SyN by the method of ANTs. docs/ants.md describes it.
#pragma once

#include "registration/engine.h"
#include "voxwarp/ants_stage.h"

namespace voxwarp {

/// What one stage has found.
struct InvertibleLink {
  Link forward, inverse;
};

/// As outline_registration, but the stages' shapes come before those of `initial`, the last first. Throws
/// InputError if a setting makes no sense.
RegistrationOutline outline_ants(std::span<const PairGrids> pairs, const Chain& initial,
                                 std::span<const AntsStage> stages);

/// Returns each stage's link. A point passes through the last of them first, and through `initial` last.
std::vector<InvertibleLink> run_ants_stages(std::span<const ImagePair> pairs, const Chain& initial,
                                            std::span<const AntsStage> stages, RunContext& context);

/// For jobs in which each step adds a link to the end of the chain: all of the stages as one such link.
RegistrationOutline outline_ants_as_link(std::span<const PairGrids> pairs, const Chain& initial,
                                         std::span<const AntsStage> stages);
Chain run_ants_as_link(std::span<const ImagePair> pairs, const Chain& initial,
                       std::span<const AntsStage> stages, RunContext& context);

/// The centres of mass of two images' raw values. Where negative values put one outside its image, each voxel
/// of both weighs its value above its image's lowest instead.
std::array<Point, 2> centres_of_mass(const Image& fixed, const Image& moving);

}  // namespace voxwarp
