#pragma once

#include "job/transform_input.h"
#include "results/folder.h"

namespace voxwarp::library {

/// Names, links and writes the transform files of a registration, of a pair or of a series. A `link` counts
/// from the first that the job adds.
class TransformFiles {
 public:
  /// `files` has an entry for each link. `initial` may be empty.
  TransformFiles(std::vector<params::ParameterFile> files, FrameLayout fixed, const FrameLayout& moving,
                 const LoadedTransform& initial, const Job& job);

  /// Takes what the voxels have decided of a link's result. No text may have been made yet.
  void set_result(std::size_t link, const params::ResultSettings& result) { files_[link].result = result; }

  /// Refuses now what could not be written after the run.
  void check(ResultsFolder& folder) const;
  /// The text of a link's file. It is kept for write(), so `reached` must be the final one.
  const std::string& final_text(std::size_t link, const Stack& reached);
  /// Those of all links, from the whole chain, which may lack the last links.
  Warnings write(const StackChain& stacks, ResultsFolder& folder);
  /// One from the middle of a stage. `tag` follows the link's number in its name.
  void write_early(std::size_t link, const std::string& tag, const Stack& reached,
                   ResultsFolder& folder) const;
  /// That of the file that ends the chain, or nothing if it is not written.
  std::string last_name(const StackChain& stacks) const {
    return files_.back().write_transform ? name(stacks.size() - initial_links_ - 1) : "";
  }

 private:
  std::string name(std::size_t link, const std::string& tag = "") const;
  std::string name_with(std::size_t link, const std::string& extension, const std::string& tag = "") const;
  std::string format(std::size_t link, const std::string& tag, const Stack& stack,
                     const std::string& itk = "") const;
  /// How many links have their files written.
  std::size_t count(std::size_t links) const;
  /// Returns whether the link's own ITK file holds it exactly.
  bool write_itk(std::size_t link, const StackChain& stacks, ResultsFolder& folder, Warnings& warnings) const;

  std::vector<params::ParameterFile> files_;
  FrameLayout fixed_;
  params::ImageSpaces spaces_;
  fs::path folder_;
  Index3 start_index_;
  std::size_t initial_links_;
  fs::path initial_file_;     ///< That to which the first link leads.
  std::string initial_stem_;  ///< Of the copies of an initial transform that transformix cannot follow.
  std::map<std::size_t, std::string> texts_;
};

}  // namespace voxwarp::library
