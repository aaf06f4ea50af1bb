// The images of a template, and what has been made of them so far. All of that lies in a hidden folder, so
// that a later run or another process can go on from it.
#pragma once

#include "core/platform/locked_file.h"
#include "job/image_input.h"

namespace voxwarp::library {

/// What is known of a subject from one round to the next.
struct SubjectState {
  /// Its intensities are normalised by taking off the first and dividing by the second.
  double background = 0, level = 1;
  std::optional<Affine> start;  ///< Of its next registration. Without one, that searches.
};

struct TemplateState {
  /// The round whose reference is ready. After the last one, only the subjects' folders are left to write.
  int round = 0;
  std::vector<SubjectState> subjects;
  /// The subjects in an order that does not depend on the user's. The middle one is the first reference.
  std::vector<std::size_t> order;
  std::optional<double> smoothness;
  std::optional<Grid> grid;  ///< Of the template, once the first round has shown where that lies.

  std::size_t seed() const { return order[(order.size() - 1) / 2]; }
};

/// What one round has made of a subject.
struct SubjectRound {
  SubjectOutcome outcome;
  Affine linear;
  std::optional<double> smoothness;
  std::string device;
  Warnings warnings, fallbacks;
  std::string picture;  ///< A `data:` address.
};

class Cohort {
 public:
  /// Checks the job and every header, and changes nothing.
  explicit Cohort(const TemplateJob& given);

  std::size_t size() const { return job.images.size(); }
  std::shared_ptr<const Image> load(std::size_t subject) const;
  fs::path template_file() const { return job.folder / template_name; }
  fs::path folder_of(std::size_t subject) const { return job.folder / std::to_string(subject); }

  /// Makes the hidden folder, and keeps other runs of the whole job out of it.
  void lock();
  /// Nothing if there is none, or if it is that of other images or settings.
  std::optional<TemplateState> saved_state() const;
  void save(const TemplateState& state) const;
  /// Empties the hidden folder, and takes away the summary and the report of an earlier template.
  void start_anew() const;

  fs::path reference_file(int round) const;
  std::optional<SubjectRound> saved_round(int round, std::size_t subject) const;
  void save(int round, std::size_t subject, const SubjectRound& done) const;
  /// A subject's map from the reference of a round or, without a subject, the map from the next reference to
  /// that one. Its fields hold their edges.
  Chain saved_map(int round, std::optional<std::size_t> subject) const;
  void save_map(int round, std::optional<std::size_t> subject, Chain chain) const;
  /// Frees the disk of a round's reference and maps.
  void drop_maps(int round) const;

  const TemplateJob& job;
  std::vector<io::ImageHeader> headers;
  std::string template_name;

 private:
  fs::path work_folder() const { return job.folder / ".voxwarp-template"; }
  fs::path map_file(int round, std::optional<std::size_t> subject) const;
  void check_places() const;
  void choose_format();

  std::string key_;  ///< Changes with any image or setting.
  std::unique_ptr<platform::LockedFile> lock_;
};

}  // namespace voxwarp::library
