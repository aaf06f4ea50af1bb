#include "transforms/file_links.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "syntax/text.h"

namespace voxwarp::params {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNoLink = "NoInitialTransform";
constexpr std::string_view kVersionComment = "voxwarp transform file, format ";
constexpr double kLatestFormat = 2;
constexpr std::string_view kBesideComment = "Kept in the same folder as this file: ";
/// transformix 5.0 refuses a file that has one of these in a value.
constexpr std::string_view kRefusedByOldTransformix = "!@#$%&|<>?,;";

/// The N of TransformParameters.N.*
std::optional<int> stage_number(const fs::path& file) {
  constexpr std::string_view kStart = "TransformParameters.";
  const std::string name = file.filename().string();
  if (!name.starts_with(kStart)) return std::nullopt;
  int number = 0;
  const auto result = std::from_chars(name.data() + kStart.size(), name.data() + name.size(), number);
  return result.ec == std::errc{} && *result.ptr == '.' && number >= 0 ? std::optional(number) : std::nullopt;
}

fs::path real_folder(const fs::path& file) {
  std::error_code error;
  const fs::path folder = fs::absolute(file, error).parent_path();
  // Dropping ".." by the letters alone would be wrong after a symbolic link.
  const fs::path real = fs::weakly_canonical(folder, error);
  return (error ? folder.lexically_normal() : real) / "";
}

bool is_file(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored);
}

/// The file that has the last name in `link`, beside the document. The link may come from Windows.
fs::path namesake_beside(const Document& document, const std::string& link) {
  return document.file().parent_path() / link.substr(link.find_last_of("/\\") + 1);
}

bool is_ours(const Document& document) {
  for (const std::string& comment : document.heading()) {
    if (!comment.starts_with(kVersionComment)) continue;
    const std::string_view version = std::string_view(comment).substr(kVersionComment.size());
    if (finite_number(version) > kLatestFormat) {
      document.fail(0, fmt::format("has format {}; it needs a newer voxwarp", excerpt(version)));
    }
    return true;
  }
  return false;
}

bool is_declared_beside(const Document& document, const std::string& link) {
  const std::vector<std::string>& heading = document.heading();
  return std::find(heading.begin(), heading.end(), std::string(kBesideComment) + link) != heading.end();
}

bool is_earlier_stage(const Document& document, const std::string& link) {
  if (is_ours(document)) return is_declared_beside(document, link);
  // elastix leaves only the names to go by. Its -t0 links stand in stage 0.
  const auto own = stage_number(document.file());
  return own && stage_number(namesake_beside(document, link)) == *own - 1;
}

bool differ(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  if (fs::equivalent(a, b, ignored)) return false;
  try {
    return read_bytes(a, kMaxDataFileBytes) != read_bytes(b, kMaxDataFileBytes);
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace

bool can_be_quoted(std::string_view value) {
  return value.size() <= kMaxValueBytes && value.find("//") == std::string_view::npos &&
         std::none_of(value.begin(), value.end(), [](char c) { return c == '"' || is_control(c); });
}

std::string version_comment(int format) { return fmt::format("{}{}", kVersionComment, format); }

WrittenLink write_data_link(const fs::path& file, const fs::path& data) {
  const fs::path folder = real_folder(data);
  const bool beside = folder == real_folder(file);
  WrittenLink link{(folder / data.filename()).string()};
  if (beside && (!can_be_quoted(link.value) ||
                 folder.string().find_first_of(kRefusedByOldTransformix) != std::string::npos)) {
    link.value = data.filename().string();
  }
  if (!can_be_quoted(link.value)) {
    throw OutputError(one_line(
        fmt::format("{}: a transform file cannot name a path with a quote or a control character; rename it",
                    data.string())));
  }
  if (beside) link.comment = std::string(kBesideComment) + link.value;
  return link;
}

WrittenLink write_link(const fs::path& file, const fs::path& initial) {
  if (initial.empty()) return {std::string(kNoLink)};
  WrittenLink link = write_data_link(file, initial);
  // The link of stage 0 comes from -t0, which is followed as written wherever it points.
  if (stage_number(file) == 0 && fs::path(link.value).is_absolute()) link.comment.clear();
  return link;
}

fs::path find_as_written(const Document& document, const Entry& entry) {
  const fs::path link = entry.values[0];
  for (const fs::path& candidate : {link, document.file().parent_path() / link}) {
    if (is_file(candidate)) return candidate;
  }
  document.fail(entry, fmt::format("\"{}\" is not a file{}; correct the path", link.string(),
                                   link.is_relative() ? " in the working folder or beside this one" : ""));
}

fs::path follow_data_link(Document& document, const Entry& entry) {
  if (entry.values.size() != 1) document.fail(entry, "must have one value; put the path in quotes");
  const std::string& link = entry.values[0];
  const fs::path beside = namesake_beside(document, link);
  const bool ours = is_ours(document);
  const bool absolute = link.starts_with('/') || link.find(':') == 1;
  // A bare name of an ITK file counts from the transform file, as in elastix.
  const bool own = (entry.key == "TransformFileName" && link == beside.filename()) ||
                   (ours ? is_declared_beside(document, link) : absolute);
  if (!own || !is_file(beside)) return find_as_written(document, entry);
  if (std::error_code ignored; !ours && absolute && is_file(link) && !fs::equivalent(link, beside, ignored)) {
    document.warn(entry,
                  fmt::format("names \"{}\", but this folder has a file of that name, which is used", link));
  }
  return beside;
}

std::optional<FollowedLink> follow_link(Document& document) {
  const Entry* old_entry = document.find(kLinkKey);
  const Entry* entry = document.find(kNewLinkKey);
  if (entry != nullptr && old_entry != nullptr && entry->values != old_entry->values) {
    document.warn(*old_entry, fmt::format("has no effect: {} on line {} wins", kNewLinkKey, entry->line));
  }
  if (entry == nullptr) entry = old_entry;
  const std::string link(entry != nullptr ? entry->values[0] : kNoLink);
  const bool earlier_stage = is_earlier_stage(document, link);
  if (entry == nullptr || link == kNoLink) return std::nullopt;
  if (entry->values.size() > 1) document.fail(*entry, "has several values; put the path in quotes");

  const fs::path beside = namesake_beside(document, link);
  if (!earlier_stage || !is_file(beside)) return FollowedLink{entry, find_as_written(document, *entry)};
  if (fs::path(link).is_absolute() && is_file(link) && differ(link, beside)) {
    document.warn(
        *entry, fmt::format("names \"{}\", but this folder has its own earlier stage, which is used", link));
  }
  return FollowedLink{entry, beside};
}

fs::path find_data_file(const Document& document, const Entry& entry) {
  const fs::path beside = namesake_beside(document, entry.values[0]);
  const bool its_own = beside.stem() == document.file().filename();  // elastix appends ".dat".
  return its_own && is_file(beside) ? beside : find_as_written(document, entry);
}

}  // namespace voxwarp::params
