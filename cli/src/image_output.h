#pragma once

#include "image_input.h"
#include "registration/engine.h"

namespace voxwarp::cli {

/// The image's own format, if that holds any pixel type and geometry.
std::string format_like(const fs::path& image);

/// An image that a command will write. Making one checks that the format can hold it.
struct ImageOutput {
  /// `grid` has the direction that the file will state, whatever UseDirectionCosines says. Of `source`, the
  /// voxels need not be loaded.
  ImageOutput(const fs::path& stem, const Grid& grid, ResampleOutput kind,
              const params::ResultSettings& given, const params::KeyLines& keys,
              const WarpSource* source = nullptr);

  Operation outline(const Chain& chain, const std::optional<Grid>& moving, std::int64_t held_bytes) const;
  void make(Context& context, const Chain& chain, const WarpSource* source, VoxelSink& sink) const;

  fs::path file;
  io::ImageHeader header;
  ResampleOutput output;
  params::ResultSettings settings;
  std::vector<std::string> warnings;  ///< What the format will change or lose.
  bool last_use_of_moving = false;
  bool inverse = false;
  bool from_itk = false;  ///< The chain is ITK's, whose B-splines include the faces of their domains.
};

}  // namespace voxwarp::cli
