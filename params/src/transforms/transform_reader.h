// What the reader of a series' transform files shares with that of a pair's.
#pragma once

#include "options/lookup.h"
#include "params/transform_file.h"
#include "transforms/file_links.h"

namespace voxwarp::params {

/// TransformParameters, from the text or from the file that it names. The document is left without them.
std::vector<double> read_bulk_numbers(const Lookup& lookup);

/// read_transform_file() of a file that has been parsed.
TransformFile read_chain(Document& outermost, int dimension);

/// Refuses a link that leads back to a file that was visited, or that follows too many `links`.
void check_link(const Document& document, const FollowedLink& link,
                std::span<const std::filesystem::path> visited, std::size_t links);

}  // namespace voxwarp::params
