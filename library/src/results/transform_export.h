// A transform in the files of elastix or of ITK, for Transform::save and for conversions.
#pragma once

#include "params/chain_files.h"
#include "results/folder.h"

namespace voxwarp::library {

void stage_chain(const params::ChainFiles& files, ResultsFolder& folder);

/// Whether the name's extension is that of a transform file of elastix's or of ITK's.
bool names_transform_file(const fs::path& file);

/// Stages the file of this name, with its side files. If `numbered`, the last link has its number too.
Warnings stage_transform(const TransformData& transform, const std::string& name, bool numbered,
                         ResultsFolder& folder);

}  // namespace voxwarp::library
