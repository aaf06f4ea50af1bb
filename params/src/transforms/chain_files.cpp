#include "params/chain_files.h"

namespace voxwarp::params {

void write_field_file(const std::filesystem::path& file, const Field& field) {
  const Grid& grid = field.grid;
  std::unique_ptr<io::ImageWriter> writer = io::open_image(file, {grid, PixelType::float32, grid.dimension});
  const std::int64_t plane = grid.size[0] * grid.size[1];
  std::vector<float> values(plane * grid.dimension);
  for (std::int64_t first = 0; first < grid.count(); first += plane) {
    for (std::int64_t i = 0; i < plane; ++i) {
      std::copy_n(field.vectors[first + i].begin(), grid.dimension, &values[i * grid.dimension]);
    }
    writer->append(std::as_bytes(std::span(values)));
  }
  writer->commit();
}

ChainFiles::ChainFiles(const std::filesystem::path& file, Chain chain, int dimension,
                       const std::optional<Grid>& grid, const ResultSettings& result,
                       const ImageSpaces& spaces, bool numbers_last_link)
    : chain_(std::move(chain)) {
  const Grid stated = grid.value_or(Grid{dimension, {0, 0, dimension == 3 ? 0 : 1}});
  for (Link& link : chain_) {
    std::filesystem::path own = file;
    if (numbers_last_link || &link != &chain_.back())
      own.replace_extension(std::to_string(texts_.size()) + file.extension().string());
    if (auto* field = std::get_if<FieldLink>(&link.shape))
      field->file = names_.emplace_back(own).replace_extension("field.mha").string();
    names_.push_back(own);
    texts_.push_back(
        {own, format_transform_file(own, link, texts_.empty() ? std::filesystem::path() : texts_.back().file,
                                    stated, result, {}, {0, 0, 0}, spaces)});
  }
}

void ChainFiles::write(
    const std::function<std::filesystem::path(const std::filesystem::path&)>& stage) const {
  for (const Link& link : chain_) {
    if (const auto* field = std::get_if<FieldLink>(&link.shape))
      write_field_file(stage(field->file), *field->field);
  }
  for (const io::TextFile& text : texts_) io::write_text(stage(text.file), text.text);
}

}  // namespace voxwarp::params
