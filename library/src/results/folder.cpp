#include "results/folder.h"

#include <fmt/format.h>

#include <chrono>
#include <fstream>
#include <thread>

#include "io/text_file.h"
#include "results/input_record.h"
#include "results/result_names.h"

namespace voxwarp::library {
namespace {

constexpr const char* kLockName = ".voxwarp-lock";
/// Has a line for each image that was written under a name from a transform file: its fingerprint and its
/// name.
constexpr const char* kLedgerName = ".voxwarp-names";

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

bool is_there(const fs::path& file) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(file, absent));
}

/// Whether the file, or any symbolic link on the way to it, is an entry of the folder.
bool lies_in(fs::path file, const fs::path& folder) {
  constexpr int kMostLinks = 40;
  for (int link = 0; link < kMostLinks; ++link) {
    if (is_same_file(file.has_parent_path() ? file.parent_path() : ".", folder)) return true;
    std::error_code no_link;
    const fs::path target = fs::read_symlink(file, no_link);
    if (no_link) break;
    file = file.parent_path() / target;
  }
  return false;
}

std::vector<std::string> parts_of_image(const std::string& name, bool compress) {
  std::vector<std::string> parts;
  for (const fs::path& part : io::files_written(name, compress)) parts.push_back(part.filename().string());
  return parts;
}

std::string start_of(const fs::path& file, std::size_t bytes) {
  std::string text(bytes, '\0');
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return "";
  std::ifstream stream(file, std::ios::binary);
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  return text;
}

std::map<std::string, std::string> read_ledger(const fs::path& folder) {
  std::map<std::string, std::string> fingerprints;
  if (std::error_code absent; !fs::is_regular_file(folder / kLedgerName, absent)) return fingerprints;
  std::ifstream lines(folder / kLedgerName);
  for (std::string fingerprint, name; lines >> fingerprint && lines.ignore() && std::getline(lines, name);)
    fingerprints[name] = fingerprint;
  return fingerprints;
}

[[noreturn]] void refuse_folder(const fs::path& folder, const std::system_error& error) {
  throw OutputError(
      fmt::format("{}: cannot be the folder for the results: {}", folder.string(), error.code().message()));
}

}  // namespace

void FilesRead::add(const ImageInput& image) {
  if (image.file.empty()) return;
  for (const fs::path& file : io::files_of(image.file)) push_back({file, image.file});
}

void FilesRead::add(const PointInput& points) {
  if (!points.file.empty()) push_back({points.file, points.file});
}

void FilesRead::add(const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    if (!file.empty()) push_back({file});
  }
}

ResultsFolder::ResultsFolder(fs::path path, Role role, Dialect dialect)
    : path_(std::move(path)), role_(role), dialect_(dialect) {}

ResultsFolder::~ResultsFolder() {
  staging_.reset();
  if (lock_) lock_->remove();
}

void ResultsFolder::lock(const std::function<void()>& waiting) {
  if (std::error_code absent; lock_ || role_ == Role::side_files || !fs::is_directory(where(), absent))
    return;
  try {
    while (!(lock_ = platform::LockedFile::take(path_ / kLockName))) {
      if (role_ != Role::addition) {
        throw OutputError(path_.string() +
                          ": another run is writing into this folder; wait for it, or choose another folder");
      }
      if (waiting) waiting();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (lock_->is_exclusive()) Staging::remove_abandoned(where());
    has_summary_ = SavedSummary::read(path_ / kSummaryName).is_of_registration;
    for (const fs::directory_entry& entry : fs::directory_iterator(where())) {
      const std::string name = entry.path().filename().string();
      holds_earlier_run_ =
          holds_earlier_run_ || (is_registration_name(name) && !name.starts_with("IterationInfo."));
    }
  } catch (const std::system_error& error) {
    refuse_folder(path_, error);
  }
}

void ResultsFolder::open(const std::function<void()>& waiting) {
  try {
    fs::create_directories(where());
    lock(waiting);
    staging_.emplace(path_, lock_ != nullptr);
  } catch (const std::system_error& error) {
    refuse_folder(where(), error);
  }
}

void ResultsFolder::protect(const FilesRead& inputs) {
  for (const FileRead& input : inputs) {
    if (lies_in(input.file, where())) inputs_.push_back(input);
  }
}

const FileRead* ResultsFolder::input_named(const std::string& name) const {
  if (!is_there(path_ / name)) return nullptr;
  const FileRead* found = nullptr;
  for (const FileRead& input : inputs_) {
    // A file may be read in two roles, and the one that no result may replace counts.
    if (is_same_file(input.file, path_ / name) && (found == nullptr || input.replaceable_with.empty()))
      found = &input;
  }
  return found;
}

void ResultsFolder::check_part(const std::string& part, const std::string& whole) {
  if (std::error_code absent; fs::is_directory(fs::symlink_status(path_ / part, absent)))
    throw OutputError((path_ / part).string() + ": cannot be written: it is a folder");
  const FileRead* input = input_named(part);
  if (input == nullptr) return;
  if (dialect_ == Dialect::elastix && is_same_file(input->replaceable_with, path_ / whole)) {
    warnings_.push_back(input->replaceable_with.string() + ": a result overwrites this input");
    return;
  }
  throw InputError(fmt::format("{}: the run would overwrite this input; choose another {}",
                               input->file.string(),
                               role_ == Role::side_files ? "name" : "folder for the results"));
}

void ResultsFolder::check(const std::string& name) { check_part(name, name); }

void ResultsFolder::check_image(const std::string& name, bool compress) {
  for (const std::string& part : parts_of_image(name, compress)) check_part(part, name);
}

void ResultsFolder::check_given_name(const std::string& name, bool compress) {
  const std::map<std::string, std::string> ledger = read_ledger(where());
  for (const std::string& part : parts_of_image(name, compress)) {
    given_names_.push_back(part);
    const auto known = ledger.find(part);
    if (!is_there(path_ / part) || (known != ledger.end() && known->second == fingerprint_of(path_ / part)))
      continue;
    throw InputError(
        fmt::format("{}: the transform's ResultImageName would overwrite this file, which is no earlier "
                    "result; remove the key or the file, or choose another folder for the results",
                    (path_ / part).string()));
  }
}

fs::path ResultsFolder::stage(const std::string& name) {
  check(name);
  names_.push_back(name);
  return staging_->file(name);
}

fs::path ResultsFolder::stage_image(const std::string& name, bool compress) {
  check_image(name, compress);
  return stage(name);
}

void ResultsFolder::write_text(const std::string& name, std::string_view text) {
  io::write_text(stage(name), text);
}

void ResultsFolder::discard(const std::function<bool(const std::string&)>& unwanted) {
  std::erase_if(names_, unwanted);
  for (const std::string& name : staging_->names()) {
    if (unwanted(name)) fs::remove(staging_->file(name));
  }
}

LogFile ResultsFolder::start_table(const std::string& name) {
  const fs::path staged = stage(name);
  return LogFile(has_summary_ ? staged : path_ / name);
}

std::string ResultsFolder::summary_name(const std::string& command) const {
  return role_ == Role::addition && has_summary_ ? fmt::format("summary.{}.json", command) : kSummaryName;
}

std::string ResultsFolder::unstaged(std::string text) const {
  if (!staging_) return text;
  const std::string hidden = staging_->file("").string(), shown = (path_ / "").string();
  for (std::size_t at = 0; (at = text.find(hidden, at)) != std::string::npos; at += shown.size())
    text.replace(at, hidden.size(), shown);
  return text;
}

Warnings ResultsFolder::naming_files(const std::function<Warnings()>& work) const {
  try {
    return work();
  } catch (const OutputError& error) {
    throw OutputError(unstaged(error.what()));
  }
}

std::set<std::string> ResultsFolder::listed_files(const std::string& summary_name) const {
  std::set<std::string> listed;
  for (const std::string& name : SavedSummary::read(path_ / summary_name).files) {
    for (const bool compress : {false, true}) {
      for (const std::string& part : parts_of_image(name, compress)) listed.insert(part);
    }
  }
  return listed;
}

// A file goes only if the earlier summary lists it under a name that a run gives, and nothing has changed it
// since. So a summary from elsewhere cannot have just any file removed.
bool ResultsFolder::is_outdated(const std::string& name, const std::set<std::string>& listed) const {
  if (name == kPageName)
    return start_of(path_ / name, 1024).find("voxwarp report</title>") != std::string::npos;
  if (role_ != Role::registration || !listed.contains(name)) return false;
  std::error_code unknown;
  return (is_registration_name(name) || is_applied_name(name) || is_numbered_name(name)) &&
         fs::is_regular_file(fs::symlink_status(path_ / name, unknown)) &&
         fs::last_write_time(path_ / name, unknown) <= fs::last_write_time(path_ / kSummaryName, unknown);
}

Warnings ResultsFolder::settle() {
  const bool adds = role_ == Role::addition;
  if (role_ == Role::side_files || (adds && dialect_ == Dialect::elastix)) return warnings_;
  const std::set<std::string> listed = has_summary_ ? listed_files(kSummaryName) : std::set<std::string>();
  std::set<std::string> own(names_.begin(), names_.end()), left;
  for (const std::string& name : staging_->names()) own.insert(name);
  if (!adds && has_summary_) outdated_.emplace_back(kSummaryName);
  for (const fs::directory_entry& entry : fs::directory_iterator(where())) {
    const std::string name = entry.path().filename().string();
    if (own.contains(name)) continue;
    const bool could_mislead =
        adds ? is_applied_name(name) && !listed.contains(name)
             : is_registration_name(name) || is_applied_name(name) || listed.contains(name);
    if (!adds && is_outdated(name, listed) && input_named(name) == nullptr) {
      outdated_.push_back(name);
    } else if (could_mislead) {
      left.insert(name);
    }
  }
  if (left.empty()) return warnings_;
  constexpr std::ptrdiff_t kMostNames = 12;
  const std::ptrdiff_t others = std::max<std::ptrdiff_t>(0, std::ssize(left) - kMostNames);
  warnings_.push_back(fmt::format("{}: left from an earlier run, and no part of this one: {}{}",
                                  path_.string(),
                                  fmt::join(left.begin(), std::prev(left.end(), others), ", "),
                                  others > 0 ? fmt::format(" and {} more", others) : ""));
  return warnings_;
}

void ResultsFolder::commit(const std::optional<std::pair<std::string, std::string>>& summary) {
  if (!given_names_.empty()) {
    std::map<std::string, std::string> ledger = read_ledger(where());
    for (const std::string& name : given_names_) ledger[name] = fingerprint_of(staging_->file(name));
    std::string text;
    for (const auto& [name, fingerprint] : ledger) text += fmt::format("{} {}\n", fingerprint, name);
    io::write_text(staging_->file(kLedgerName), text);
  }
  if (summary) {
    check(summary->first);
    io::write_text(staging_->file(summary->first), summary->second);
  }
  staging_->commit(outdated_, summary ? summary->first : "");
}

}  // namespace voxwarp::library
