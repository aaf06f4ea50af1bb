// How one transform file names another, so that a results folder survives being moved or copied.
//
// transformix 5.0 needs an absolute link, which goes stale when the folder moves. So a comment repeats a link
// that points into the file's own folder. While the two agree, the file beside wins; a link that someone
// has edited since is followed as written.
#pragma once

#include <optional>

#include "syntax/document.h"

namespace voxwarp::params {

/// The key that every version of elastix reads.
constexpr std::string_view kLinkKey = "InitialTransformParametersFileName";
constexpr std::string_view kNewLinkKey = "InitialTransformParameterFileName";

struct WrittenLink {
  std::string value;
  std::string comment;  ///< For the file's heading, if the link stays within the folder.
};

/// The comment that starts a file, and states its format.
std::string version_comment(int format);

/// For a file that will lie at `file`. `initial` may be empty. Throws OutputError if no value can name it.
WrittenLink write_link(const std::filesystem::path& file, const std::filesystem::path& initial);

/// The same for a field or an ITK file.
WrittenLink write_data_link(const std::filesystem::path& file, const std::filesystem::path& data);

struct FollowedLink {
  const Entry* entry = nullptr;
  std::filesystem::path file;
};

/// The initial transform of a transform file, if it has one.
std::optional<FollowedLink> follow_link(Document& document);

/// The file that `entry` names, from the working folder or else from the document's.
std::filesystem::path find_as_written(const Document& document, const Entry& entry);
/// The field or ITK file that `entry` names.
std::filesystem::path follow_data_link(Document& document, const Entry& entry);

/// The file of raw parameters that `entry` names.
std::filesystem::path find_data_file(const Document& document, const Entry& entry);

/// Whether a value can stand between quotes.
bool can_be_quoted(std::string_view value);

}  // namespace voxwarp::params
