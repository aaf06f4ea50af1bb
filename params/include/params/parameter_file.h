// elastix's parameter files. Failures are InputError, in one line: "file:line: Key problem".
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "registration/options.h"

namespace voxwarp::params {

/// What parameter files and transform files both say about the result image.
struct ResultSettings {
  WarpOptions warp;
  PixelType fixed_internal_type = PixelType::float32;  ///< FixedInternalImagePixelType
  bool use_direction_cosines = true;                   ///< UseDirectionCosines
  std::string format = "mhd";                          ///< ResultImageFormat
  bool compress = false;                               ///< CompressResultImage
  std::string name = "result";                         ///< ResultImageName
  /// ResultImagePixelType is not given, so the type depends on the image.
  bool pixel_type_is_open = false;
};

/// Where each key of a file stands.
struct KeyLines {
  std::string file;
  std::map<std::string, int> lines;

  /// "file:line", or "file" if the key is absent.
  std::string locate(const std::string& key) const;
};

/// What to write of one level.
struct LevelOutputs {
  bool transform = false;                 ///< WriteTransformParametersEachResolution
  bool transform_each_iteration = false;  ///< WriteTransformParametersEachIteration
  bool result = false;                    ///< WriteResultImageAfterEachResolution
  bool result_each_iteration = false;     ///< WriteResultImageAfterEachIteration
  bool pyramids = false;                  ///< WritePyramidImagesAfterEachResolution
};

/// What to write of a stage besides its transform and result.
struct OutputSettings {
  std::optional<bool> iteration_info;  ///< WriteIterationInfo, if the file says.
  std::vector<LevelOutputs> levels;
  std::string transform_ending = "txt";  ///< OutputTransformParameterFileFormat: "txt" or "toml".
  std::string itk_ending;                ///< ITKTransformOutputFileNameExtension, without a dot.
  bool itk_composite = false;            ///< WriteITKCompositeTransform
};

struct ParameterFile {
  StageOptions stage;
  ResultSettings result;
  OutputSettings outputs;
  bool write_result = true;             ///< WriteResultImage
  bool write_transform = true;          ///< WriteFinalTransformParameters
  std::optional<DeviceRequest> device;  ///< If the file has OpenCLDeviceID or OpenCLDeviceType.
  KeyLines keys;
  std::vector<std::filesystem::path> files;  ///< Those that its keys name, such as rigidity images.
  std::vector<std::string> warnings;         ///< Each starts with its "file:line: ".
};

/// Reads the text or TOML form, for images of `dimension`, and the rigidity images that it names.
ParameterFile read_parameter_file(const std::filesystem::path& file, int dimension);

/// The images are loaded once, so the first file decides how, for all of them. Returns warnings.
std::vector<std::string> share_first_settings(std::vector<ParameterFile>& files);

/// That of the first file that asks for one.
std::optional<DeviceRequest> device_asked_for(const std::vector<ParameterFile>& files);

}  // namespace voxwarp::params
