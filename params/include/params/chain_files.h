#pragma once

#include <functional>

#include "io/image_file.h"
#include "io/text_file.h"
#include "params/transform_file.h"

namespace voxwarp::params {

void write_field_file(const std::filesystem::path& file, const Field& field);

/// A whole chain as elastix's files. For NAME.txt, the earlier links go to NAME.0.txt, NAME.1.txt and so on,
/// and a link's field to its own name with .field.mha, since MetaImage keeps any grid exactly.
class ChainFiles {
 public:
  /// Touches no file. Without a grid, the files can map points only.
  ChainFiles(const std::filesystem::path& file, Chain chain, int dimension, const std::optional<Grid>& grid,
             const ResultSettings& result, const ImageSpaces& spaces = {}, bool numbers_last_link = false);

  const std::vector<std::filesystem::path>& names() const { return names_; }
  /// `stage` says where each file is to wait until all are written.
  void write(const std::function<std::filesystem::path(const std::filesystem::path&)>& stage) const;

 private:
  Chain chain_;
  std::vector<io::TextFile> texts_;
  std::vector<std::filesystem::path> names_;
};

}  // namespace voxwarp::params
