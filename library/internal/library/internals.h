// What the public classes hold. This header is not installed.
#pragma once

#include <map>
#include <mutex>

#include "core/inverse.h"
#include "core/ray_caster.h"
#include "io/image_file.h"
#include "library/geometry.h"
#include "params/key_values.h"
#include "registration/engine.h"
#include "voxwarp/voxwarp.h"

namespace voxwarp {

using Channels = std::vector<std::shared_ptr<const Image>>;

/// Passes the voxels through an integer type, as elastix does on loading. Returns a warning if any did not
/// fit.
std::optional<std::string> to_internal_type(Image& image, PixelType stored, PixelType internal,
                                            const std::string& name);

inline PresetOptions options_of(const PresetSettings& settings) {
  return {static_cast<PresetOptions::Kind>(settings.preset), settings.quality == Quality::best,
          settings.smoothness};
}

/// What a preset's transform files say of results. Float suits whichever image they are later applied to.
inline params::ResultSettings preset_result() {
  return {.warp = {.pixel_type = PixelType::float32}, .format = "nii"};
}

/// Each form of the image is made once, by whichever thread needs it first.
struct ImageView::Contents {
  /// These add to `heard` what there is to say of the form.
  Channels channels_as(PixelType internal, bool directed, std::vector<std::string>& heard);
  std::shared_ptr<const Mask> as_mask(bool directed, std::vector<std::string>& heard);
  /// Null if float holds every value of its type, or it has too many values to be labels.
  const io::LoadedLabels* as_labels();

  Geometry geometry;
  Grid grid;
  int channel_count = 1;
  PixelType type = PixelType::float32;
  const std::byte* pixels = nullptr;  ///< The caller's, if they are.
  Channels floats;
  std::vector<std::string> warnings;

  /// The program prepares what it reads, so `floats` and these are then taken as they are.
  bool prepared = false;
  std::shared_ptr<const Mask> prepared_mask;
  std::span<const std::byte> prepared_labels;
  bool may_overwrite = false;

  std::mutex turn;
  std::map<std::pair<PixelType, bool>, Channels> forms;
  std::map<bool, std::shared_ptr<const Mask>> masks;
  std::optional<std::optional<io::LoadedLabels>> labels;
};

struct Stage::Contents {
  params::KeyValues keys;
  std::optional<params::ParameterFile> parsed;  ///< If the program has done that already.
};

/// A chain, with what its files would say besides.
struct TransformData {
  Chain chain;
  int dimension = 3;
  bool inverted = false;  ///< It stands for the inverse of the chain.
  /// Where its inputs and its outputs lie, as their images state it.
  std::optional<Grid> from, onto;
  params::ResultSettings result;
  bool is_itk = false;
  std::vector<std::string> warnings;  ///< Of its files.

  /// The chain or, if that is inverted, a field that stands for it.
  Chain forward_chain() const;
};

struct Transform::Contents : TransformData {
  explicit Contents(TransformData data) : TransformData(std::move(data)) {}
  Point map(const Point& point) const;

 private:
  mutable std::once_flag prepared_;
  mutable std::function<Point(const Point&)> mapper_;
};

struct Context::Contents {
  ContextSettings settings;
  std::mutex turn;
  std::optional<Engine> engine;
  /// The program has started the engine for all its calls together, with an observer and timers of its own.
  bool hosted = false;
};

/// Throws InputError if a setting is out of range.
EngineOptions engine_options_of(const ContextSettings& settings);
RayCamera rays_of(const Camera& camera);

/// For the library and the program.
struct Internals {
  template <class Public>
  static auto& of(Public& object) {
    return *object.contents_;
  }

  /// Of images that are ready as they are.
  static ImageView view(Channels channels, PixelType stored = PixelType::float32);
  static ImageView view(std::shared_ptr<const Mask> mask);
  static Stage stage(params::ParameterFile parsed) {
    return Stage(std::make_shared<const Stage::Contents>(Stage::Contents{{}, std::move(parsed)}));
  }
  static Transform transform(TransformData data) {
    return Transform(std::make_shared<const Transform::Contents>(std::move(data)));
  }
};

}  // namespace voxwarp
