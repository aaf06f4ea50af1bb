// What the public classes hold. This header is not installed.
#pragma once

#include <map>
#include <mutex>

#include "core/inverse.h"
#include "core/ray_caster.h"
#include "geometry.h"
#include "io/image_file.h"
#include "params/key_values.h"
#include "registration/engine.h"
#include "voxwarp/voxwarp.h"

namespace voxwarp {

namespace fs = std::filesystem;

using Channels = std::vector<std::shared_ptr<const Image>>;
using Warnings = std::vector<std::string>;

template <class Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// Passes the voxels through an integer type, as elastix does on loading. Returns a warning if any did not
/// fit.
std::optional<std::string> to_internal_type(Image& image, PixelType stored, PixelType internal,
                                            const std::string& name);

/// Each form of the image is made once, by whichever thread needs it first.
struct ImageView::Contents {
  /// These add what there is to say of the form to `warnings`.
  Channels channels_as(PixelType internal, bool directed, Warnings& warnings);
  std::shared_ptr<const Mask> as_mask(bool directed, Warnings& warnings);
  /// The image itself if it has one channel, and its luminance if it is RGB or RGBA. Else throws InputError.
  Contents& scalar();
  /// Null if it has several channels, or too many values to be labels.
  const io::LoadedLabels* as_labels();

  Geometry geometry;
  Grid grid;
  int channel_count = 1;
  PixelType type = PixelType::float32;
  const std::byte* pixels = nullptr;  ///< The caller's, if they are.
  Channels floats;
  Warnings own_warnings;

  std::mutex turn;
  std::map<std::pair<PixelType, bool>, Channels> forms;
  std::map<bool, std::shared_ptr<const Mask>> masks;
  std::optional<ImageView> luminance;
  std::optional<std::optional<io::LoadedLabels>> labels;
};

struct Stage::Contents {
  params::KeyValues keys;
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
  Warnings warnings;  ///< Of its files.
  io::SpaceInfo from_space, onto_space;

  params::ImageSpaces spaces() const { return {onto, from_space, onto_space}; }
  void swap_sides() {
    std::swap(from, onto);
    std::swap(from_space, onto_space);
  }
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
};

/// Throws InputError if a setting is out of range.
EngineOptions engine_options_of(const ContextSettings& settings);
RayCamera rays_of(const Camera& camera);

/// The library's way into its public classes.
struct Internals {
  using ContextContents = Context::Contents;
  using ResultContents = Result::Contents;

  template <class Public>
  static auto& of(Public& object) {
    return *object.contents_;
  }
  static void fill(Result& result, std::shared_ptr<const ResultContents> contents) {
    result.contents_ = std::move(contents);
  }

  /// Of an image that the library has loaded.
  static ImageView view(std::shared_ptr<const Image> image, PixelType stored = PixelType::float32);
  static Transform transform(TransformData data) {
    return Transform(std::make_shared<const Transform::Contents>(std::move(data)));
  }
};

}  // namespace voxwarp
