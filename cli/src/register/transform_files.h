#pragma once

#include "register/job.h"

namespace voxwarp::cli {

/// Names, links and writes the transform files of a registration.
class TransformFiles {
 public:
  /// Refuses now what could not be written after the run.
  TransformFiles(const RegistrationJob& job, Run& run);

  /// The text of a stage's file, with its parameters in it. It is made once, so `link` must be the final one.
  const std::string& text(std::size_t stage, const Link& link);
  /// Those of the stages, from the whole chain.
  void write(const Chain& chain);
  /// One from the middle of a stage. `tag` follows the stage's number in its name.
  void write_early(std::size_t stage, const std::string& tag, const Link& link);
  fs::path file(std::size_t stage, const std::string& tag = "") const;

 private:
  fs::path itk_file(std::size_t stage, const std::string& tag = "") const;
  fs::path field_file(std::size_t stage) const;
  fs::path initial_copy(std::size_t link) const;
  fs::path file_before(std::size_t stage) const;
  std::string format(const fs::path& path, std::size_t stage, const Link& link,
                     const fs::path& itk = {}) const;
  /// How many stages have their files written.
  std::size_t count() const;
  void check_initial() const;
  /// Returns whether the stage's own ITK file holds its link exactly.
  bool write_itk(std::size_t stage, const Chain& chain);

  const RegistrationJob& job_;
  Run& run_;
  std::map<std::size_t, std::string> texts_;  ///< By stage.
};

}  // namespace voxwarp::cli
