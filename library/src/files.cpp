#include "io/text_file.h"
#include "job/transform_input.h"

namespace voxwarp {

std::vector<fs::path> files_read(FileKind kind, const fs::path& file) {
  try {
    switch (kind) {
      case FileKind::image: return io::files_of(file);
      case FileKind::transform: return library::load_transform(file).file.files;
      case FileKind::parameters: return params::files_read_for(params::read_parameter_keys(file));
    }
  } catch (const InputError&) {  // The job that reads it will say what is wrong.
  }
  return {file};
}

std::string format_map(const ParameterMap& map) { return params::format_key_values({.values = map}, {}); }

void save_text(const fs::path& file, std::string_view text) { io::write_text(file, text); }

void save_maps(const std::vector<ParameterMap>& maps, const std::vector<fs::path>& files) {
  if (maps.size() != files.size())
    throw InputError(std::to_string(maps.size()) + " maps need as many file names, not " +
                     std::to_string(files.size()));
  std::vector<io::TextFile> texts;
  for (std::size_t i = 0; i < maps.size(); ++i) {
    const bool links = i > 0 && maps[i].contains("TransformParameters");
    texts.push_back(
        {files[i], params::format_key_values({files[i], maps[i]}, links ? files[i - 1] : fs::path())});
  }
  io::write_texts(texts);
}

}  // namespace voxwarp
