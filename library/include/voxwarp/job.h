// The jobs that Context::run takes. The program, Python and the ITK filters only translate into these.
#pragma once

#include <variant>

#include "voxwarp/ants_stage.h"
#include "voxwarp/dense.h"
#include "voxwarp/inputs.h"
#include "voxwarp/preset.h"

namespace voxwarp {

/// Whose habits a job follows, where voxwarp's and another program's differ.
enum class Dialect {
  voxwarp,
  /// It writes no summary.json and no motion.csv, but iteration tables unless a stage declines them. A result
  /// may replace the image or the point file that it was made from.
  elastix,
  /// Of a TransformJob: its one file may replace any image that it reads, and tensors are interpolated as
  /// logarithms and turned with their principal direction.
  ants,
};

/// Each step starts from where the one before ended. AntsStages in a row add one link to the result together.
using Step = std::variant<Stage, PresetSettings, DenseSettings, AntsStage>;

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
  /// Landmarks that steer a preset and give its start, or that a stage's metric or transform takes.
  PointInput fixed_points = {}, moving_points = {};
  /// Label images that steer a preset. A value that both have marks the same structure in both.
  ImageInput fixed_guide_labels = {}, moving_guide_labels = {};
  ScoreInputs scores = {};

  /// If set, Result::image is the moving image on the fixed one's voxels.
  std::optional<WarpSettings> warp = {};
  /// The result must be linear. The image in the folder keeps the moving image's voxels, and only its header
  /// is changed.
  bool header_only = false;
  bool report = false;   ///< Draws the pictures of Result::report(), and writes report.html into the folder.
  bool preview = false;  ///< Draws Result::preview.
  /// Where the files of docs/command-line.md go. Without one, keys that name output files have no effect.
  std::filesystem::path folder = {};
  Dialect dialect = Dialect::voxwarp;
  /// The index by which a pair's transform files call the fixed image's first voxel.
  std::array<std::int64_t, 3> start_index{0, 0, 0};
};

/// One of a list of transforms.
struct AppliedTransform {
  TransformInput transform = {};
  bool inverse = false;
};

/// Applies a list of transforms with one resampling, and writes what comes of it into a folder.
struct TransformJob {
  /// A point of the output grid passes through them in this order. The first gives that grid, and whatever
  /// the job leaves unset of the result. An empty list is the identity, and needs `like`.
  std::vector<AppliedTransform> transforms = {};
  bool inverse = false;  ///< Of the whole list.
  ImageInput image = {};
  std::optional<std::int64_t> frame = {};  ///< Of a 4D image: the only one to warp, from 0.
  PointInput points = {};
  ImageInput like = {};    ///< Its grid takes the place of the first transform's.
  bool uncropped = false;  ///< The output grid grows until it holds all of `image`.
  /// Without an `image`: the geometry on which outputpoints.txt also gives each point's index.
  std::optional<Geometry> moving_geometry = {};

  bool labels = false;  ///< The image keeps its exact values and, by default, its pixel type.
  /// Its `values` count unless they are intensities, and then overrule what the image's file says.
  WarpSettings warp = {};
  std::optional<PixelType> pixel_type = {};  ///< Of the warped image.
  std::string format = {};                   ///< The extension of each image that is written: "nii.gz".
  bool header_only = false;                  ///< As for a Job.
  bool mean = false;                         ///< The result is the mean of a series' warped frames.

  bool displacement = false, determinant = false, jacobian = false, log_determinant = false;
  bool without_linear_part = false;  ///< Of `log_determinant`.
  /// Labels of the output space. They get the Jacobian by label, and score an `image` of labels.
  ImageInput fixed_labels = {};

  /// With neither of these, the warped image is Result::image, and no file is written.
  std::filesystem::path folder = {};
  std::filesystem::path file = {};  ///< The name of the job's one image, which is then all that is written.
  Dialect dialect = Dialect::voxwarp;
};

/// Builds an unbiased template of a cohort. docs/templates.md gives the method and the files.
struct TemplateJob {
  std::vector<ImageInput> images = {};  ///< Files, so that only one need be in memory at a time.
  PresetSettings preset = {};           ///< For the registration of each image to the template.
  int rounds = 3;           ///< Each registers every image. The first has one of them for its reference.
  std::string format = {};  ///< The extension of the template. Default: by the first image's.
  std::filesystem::path folder = {};  ///< A run goes on from whatever an earlier one has finished in it.

  /// These two share the work among processes that see one folder. A job that `delegates` stops where images
  /// are to be registered, and lists them in Result::pending. Once a job with each of those as its `subject`
  /// has run, it is run again.
  bool delegates = false;
  std::optional<std::size_t> subject = {};
};

/// The programs whose matrices and warps do not say how they are to be read.
enum class Tool { fsl, greedy, niftyreg };

/// Writes a transform, or a displacement field, in the form that the output's extension names. Without an
/// output, it only reads it into Result::transforms.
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
