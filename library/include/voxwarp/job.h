// The jobs that Context::run takes. The program, Python and the ITK filters only translate into these.
#pragma once

#include <variant>

#include "voxwarp/dense.h"
#include "voxwarp/inputs.h"
#include "voxwarp/preset.h"

namespace voxwarp {

/// Whose habits a job follows, where voxwarp's and elastix's differ.
enum class Dialect {
  voxwarp,
  /// It writes no summary.json and no motion.csv, but iteration tables unless a stage declines them. A result
  /// may replace the image or the point file that it was made from.
  elastix,
};

/// Each step starts from where the one before ended.
using Step = std::variant<Stage, PresetSettings, DenseSettings>;

/// Landmarks and labels that are carried by the result and measure it. They take no part in finding it.
struct ScoreInputs {
  PointInput fixed_landmarks = {}, moving_landmarks = {};
  ImageInput fixed_labels = {}, moving_labels = {};
};

/// A registration. It is that of a series if a step is for one; `fixed` is then the series, and `moving` may
/// be left out.
struct Job {
  /// Metric i of a stage reads number i of each list, or else the first. Colour counts by its luminance. A
  /// mask may have any geometry, and holds its voxels that are not zero.
  std::vector<ImageInput> fixed = {}, moving = {}, fixed_masks = {}, moving_masks = {};
  std::vector<Step> steps = {};  ///< Default: the deformable preset.
  TransformInput initial = {};   ///< It becomes the start of the result.
  PointInput fixed_points = {},
             moving_points = {};  ///< For the metric and the transform that take landmarks.
  ScoreInputs scores = {};

  /// If set, Result::image is the moving image on the fixed one's voxels.
  std::optional<WarpSettings> warp = {};
  bool report = false;   ///< Draws the pictures of Result::report(), and writes report.html into the folder.
  bool preview = false;  ///< Draws Result::preview.
  /// Where the files of docs/command-line.md go. Without one, keys that name output files have no effect.
  std::filesystem::path folder = {};
  Dialect dialect = Dialect::voxwarp;
  /// The index by which a pair's transform files call the fixed image's first voxel.
  std::array<std::int64_t, 3> start_index{0, 0, 0};
};

/// Applies a transform, and writes what comes of it into a folder.
struct TransformJob {
  TransformInput transform = {};
  ImageInput image = {};
  PointInput points = {};
  ImageInput like = {};  ///< Its grid takes the place of the transform's own.
  /// Without an `image`: the geometry on which outputpoints.txt also gives each point's index.
  std::optional<Geometry> moving_geometry = {};
  bool inverse = false;
  bool labels = false;  ///< The image keeps its pixel type and its exact values.
  bool displacement = false, determinant = false, jacobian = false;
  std::filesystem::path folder = {};
  Dialect dialect = Dialect::voxwarp;
};

/// The programs whose matrices and warps do not say how they are to be read.
enum class Tool { fsl, greedy, niftyreg };

/// Writes a transform, or a displacement field, in the form that the output's extension names.
struct ConversionJob {
  std::filesystem::path input = {}, output = {};
  ImageInput like = {};
  bool inverse = false;
  std::optional<Tool> from = {};
  /// The images that were registered. The output records their grids, and FSL's files mean nothing without
  /// them.
  ImageInput fixed = {}, moving = {};
};

/// Simulates an X-ray image of a CT. docs/xray.md explains the settings, by their flags.
struct ProjectionJob {
  ImageInput volume = {};
  TransformInput pose = {};
  std::optional<Coordinates> source = {}, detector = {}, up = {};
  std::array<std::int64_t, 2> size{512, 512};
  std::optional<std::array<double, 2>> pixel = {};
  ImageInput like = {};               ///< The detector, as a 3D image of one slice. It needs a `source`.
  std::filesystem::path matrix = {};  ///< A file that gives the whole camera, as a 3 x 4 matrix.
  double water = 0.02;
  bool raw = false;
  bool transmission = false;
  std::filesystem::path folder = {};
};

/// Writes report.html into the folder of a registration that has been run.
struct ReportJob {
  std::filesystem::path folder = {};
  ImageInput fixed = {}, moving = {};  ///< In place of the images that its summary names.
};

}  // namespace voxwarp
