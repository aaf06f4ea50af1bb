// How one transform file names another, so that a results folder survives being moved or copied.
//
// transformix 5.0 needs an absolute link, which goes stale when the folder moves. So a comment repeats a link
// that points into the file's own folder. While the two agree, the file beside wins; a link that someone
// has edited since is followed as written.
#pragma once

#include <optional>

#include "document.h"

namespace voxwarp::params {

/// The key that every version of elastix reads.
constexpr std::string_view kLinkKey = "InitialTransformParametersFileName";

struct WrittenLink {
  std::string heading;  ///< The comment lines that start the file.
  std::string value;    ///< Of `kLinkKey`.
};

/// For a file that will lie at `file`. `initial` may be empty. Throws OutputError if no value can name it.
WrittenLink write_link(const std::filesystem::path& file, const std::filesystem::path& initial);

struct FollowedLink {
  const Entry* entry = nullptr;
  std::filesystem::path file;
};

/// The initial transform of a transform file, if it has one.
std::optional<FollowedLink> follow_link(Document& document);

/// The file of raw parameters that `entry` names.
std::filesystem::path find_data_file(const Document& document, const Entry& entry);

/// Whether a value can stand between quotes.
bool can_be_quoted(std::string_view value);

}  // namespace voxwarp::params
