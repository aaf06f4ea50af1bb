// A registration's transforms, under the names and in the layouts of antsRegistration.
#pragma once

#include "job/run.h"
#include "voxwarp/ants_job.h"

namespace voxwarp::library {

/// That of a translation between centres. Unless it is collapsed, it gets its file even beside a composite.
constexpr const char* kDerivedName = "DerivedInitialMovingTranslation";

/// One transform of the list that takes fixed points to moving points.
struct NumberedTransform {
  Link forward;
  std::optional<Link> inverse;
  /// What follows its number in its file's name. It is empty for one that came from a file, and so gets none.
  std::string name;
};

/// Transform 0 is the last that a point passes through.
using TransformSequence = std::vector<NumberedTransform>;

Chain forward_chain(const TransformSequence& sequence);
/// Nothing if any transform lacks its inverse.
std::optional<Chain> inverse_chain(const TransformSequence& sequence);

/// Merges neighbouring linear transforms, and neighbouring fields that both have an inverse or both lack one.
TransformSequence collapsed(const TransformSequence& sequence, Engine& engine);

/// Throws OutputError if no file can be made in the place of `file`.
void check_place(const fs::path& file);

/// `space` is that of the fixed image.
void write_ants_transforms(const TransformSequence& sequence, const AntsJob& job, int dimension,
                           const io::SpaceInfo& space, Run& run);

}  // namespace voxwarp::library
