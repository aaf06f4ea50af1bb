#include "transform_input.h"

#include <fmt/core.h>

#include "core/error.h"
#include "exchange/itk_transform.h"
#include "file_names.h"

namespace voxwarp::cli {

TransformInput read_transform_input(const std::filesystem::path& file, int dimension) {
  if (names_field(file)) {
    throw InputError(
        fmt::format("{0}: is an image, not a transform; for a displacement field, first run voxwarp convert "
                    "{0} field.txt",
                    file.string()));
  }
  if (!exchange::is_itk_transform_file(file)) return {params::read_transform_file(file, dimension)};
  exchange::ItkTransform itk = exchange::read_itk_transform(file);
  if (dimension != 0 && dimension != itk.dimension) {
    throw InputError(fmt::format("{}: the transform is {}D, and the images are {}D", file.string(),
                                 itk.dimension, dimension));
  }
  return {{.chain = std::move(itk.chain),
           .files = {file},
           .dimension = itk.dimension,
           .keys = {file.string()},
           .warnings = std::move(itk.warnings)},
          true};
}

}  // namespace voxwarp::cli
