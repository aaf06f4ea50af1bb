#pragma once

#include <set>

#include "core/platform/locked_file.h"
#include "results/saved_run.h"
#include "results/staging.h"

namespace voxwarp::library {

/// A file that a job reads.
struct FileRead {
  fs::path file;
  /// The image or point file that it is a part of. In elastix's dialect, a result of that name may replace
  /// both.
  fs::path replaceable_with;
};

/// Lists every file behind a job's inputs. Empty inputs add nothing.
struct FilesRead : std::vector<FileRead> {
  void add(const ImageInput& image);
  void add(const PointInput& points);
  void add(const std::vector<fs::path>& files);
};

/// The one owner of a folder of results. It locks the folder, keeps results off the files that the job reads,
/// and commits a run as a whole: until then, and if the run fails, the folder is as it was.
class ResultsFolder {
 public:
  enum class Role {
    registration,  ///< Takes the place of an earlier registration. It is refused if the folder is in use.
    transform,     ///< Takes the place of an earlier registration's transform files and of its summary.
    addition,      ///< Adds files beside a registration. It waits if the folder is in use.
    side_files,    ///< Writes one named file and its side files into a folder that it does not own.
  };

  ResultsFolder(fs::path path, Role role, Dialect dialect = Dialect::voxwarp);
  ResultsFolder(const ResultsFolder&) = delete;
  ResultsFolder& operator=(const ResultsFolder&) = delete;
  ~ResultsFolder();

  const fs::path& path() const { return path_; }
  Dialect dialect() const { return dialect_; }

  /// Locks the folder if it exists. `waiting` is called again and again while another run has it, and may
  /// throw.
  void lock(const std::function<void()>& waiting = {});
  /// Makes the folder if need be, and locks it. Files can then be staged.
  void open(const std::function<void()>& waiting = {});

  void protect(const FilesRead& inputs);
  /// Throws InputError if a file of this name would destroy an input. Staging checks too, but only once the
  /// work is done.
  void check(const std::string& name);
  /// The same for an image and its data file.
  void check_image(const std::string& name, bool compress);
  /// For an image whose name comes from a transform file, which may be anyone's. It replaces only a file that
  /// an earlier run wrote.
  void check_given_name(const std::string& name, bool compress);

  /// Where to write a file, which gets its place at the commit.
  fs::path stage(const std::string& name);
  fs::path stage_image(const std::string& name, bool compress);
  void write_text(const std::string& name, std::string_view text);
  /// Gives up the staged files whose names are `unwanted`.
  void discard(const std::function<bool(const std::string&)>& unwanted);
  /// A table grows in the folder itself, unless that would spoil an earlier run that has a summary.
  LogFile start_table(const std::string& name);
  fs::path scratch_file() const { return staging_->scratch(); }

  /// The names that the summary lists, in the order in which they were written.
  const std::vector<std::string>& names() const { return names_; }
  /// Whether there is a transform or an image of an earlier registration.
  bool holds_earlier_run() const { return holds_earlier_run_; }
  /// Only a registration's summary may take the place of another registration's.
  std::string summary_name(const std::string& command) const;
  /// A message, with the final name of each staged file in it.
  std::string unstaged(std::string text) const;
  /// Runs `work`, and does that to its OutputError.
  Warnings naming_files(const std::function<Warnings()>& work) const;

  /// Decides what becomes of the files of earlier runs, once all but the summary is staged. Returns the
  /// warnings that have come up, among them one that names the files that stay.
  Warnings settle();
  /// `summary` is the name and the text of one, if there is to be one.
  void commit(const std::optional<std::pair<std::string, std::string>>& summary = {});

 private:
  fs::path where() const { return path_.empty() ? "." : path_; }
  const FileRead* input_named(const std::string& name) const;
  void check_part(const std::string& part, const std::string& whole);
  std::set<std::string> listed_files(const std::string& summary_name) const;
  bool is_outdated(const std::string& name, const std::set<std::string>& listed) const;

  fs::path path_;
  Role role_;
  Dialect dialect_;
  std::vector<FileRead> inputs_;  ///< Those that lie in the folder.
  std::unique_ptr<platform::LockedFile> lock_;
  std::optional<Staging> staging_;
  bool has_summary_ = false, holds_earlier_run_ = false;
  std::vector<std::string> names_, outdated_, given_names_;
  Warnings warnings_;
};

}  // namespace voxwarp::library
