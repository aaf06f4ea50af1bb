// A job's steps, in the engine's terms.
#pragma once

#include "job/image_input.h"
#include "params/series_files.h"
#include "registration/dense.h"

namespace voxwarp::library {

/// Whether the preset or any stage is for a series.
bool is_series_job(const Job& job);

/// Of a preset's weights, those above 0, and of the pairs, those that have them.
template <class Pair>
std::vector<Pair> weighty_pairs(const std::vector<Pair>& pairs, PresetOptions& preset) {
  std::vector<Pair> kept;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (preset.weights.empty() || preset.weights[i] > 0) kept.push_back(pairs[i]);
  }
  std::erase(preset.weights, 0);
  return kept;
}

struct Steps {
  /// What the engine runs in one call: a preset, a dense stage, or stages that follow one another.
  struct Part {
    std::variant<std::vector<StageOptions>, std::vector<SeriesStage>, PresetOptions, DenseOptions,
                 std::vector<AntsStage>, SectionOptions>
        options;
    std::size_t first_link = 0;
  };
  /// Where a link of the result comes from, and what its image is like.
  struct Origin {
    int step = 0;
    bool is_stage = false;
    std::string image_stem;
    params::ResultSettings image;
  };

  Steps() = default;
  /// `moving` is the job's first moving image, with its header.
  Steps(const Job& job, const io::ImageHeader& fixed, const WarpSource& moving, Warnings& warnings);

  /// The images are loaded once, so the first file decides how.
  const params::ResultSettings& first() const { return files.front().result; }
  /// Whether any level of a link asks for this.
  bool wants(std::size_t link, bool params::LevelOutputs::*output) const;
  /// Of a link that comes from a stage.
  const StageOptions& stage(std::size_t link) const { return files[link].stage; }
  bool has_preset() const;  ///< For a pair.
  bool takes_landmarks() const;
  void give_landmarks(const Landmarks& landmarks);
  /// Decides what depends on the moving image's values: the pixel types that are open, and the background.
  Warnings settle_results(const WarpSource& moving, const LoadedFrames& loaded);

  std::vector<Part> parts;
  /// These two have an entry for each link that the job adds. The file of a step that is no stage only says
  /// what to write.
  std::vector<params::ParameterFile> files;
  std::vector<Origin> origins;
};

}  // namespace voxwarp::library
