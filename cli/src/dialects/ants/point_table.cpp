// antsApplyTransformsToPoints, and its tables.
#include <fmt/format.h>

#include <fstream>

#include "dialects/ants/program.h"
#include "dialects/ants/shared_flags.h"

namespace voxwarp::cli::ants {
namespace {

constexpr FlagName kPointFlags[] = {{'d', "dimensionality"}, {'i', "input"},     {'o', "output"},
                                    {'t', "transform"},      {'p', "precision"}, {'f', "forantsr"}};

using PointMap = std::function<std::vector<Coordinates>(std::vector<Coordinates>)>;

bool has_ending(const std::filesystem::path& file, std::string_view ending) {
  return same_letters(file.extension().string(), ending);
}

/// Reads the first columns of a row, and leaves what follows them in `row`.
std::optional<Coordinates> take_point(std::string_view& row, int dimension) {
  Coordinates point{};
  for (int axis = 0; axis < dimension; ++axis) {
    if (axis > 0 && !row.starts_with(',')) return std::nullopt;
    row.remove_prefix(axis > 0 ? 1 : 0);
    std::string_view cell = row.substr(0, row.find(','));
    row.remove_prefix(cell.size());
    cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(" \t\"")));
    const std::optional<double> number = finite_number(cell.substr(0, cell.find_last_not_of(" \t\"") + 1));
    if (!number) return std::nullopt;
    point[axis] = *number;
  }
  return point;
}

/// The table with its points mapped. Its first line and its other columns stay as they are.
std::string mapped_table(const std::string& file, int dimension, int digits, const PointMap& map,
                         Console& console) {
  std::ifstream lines(file, std::ios::binary);
  if (std::error_code absent; !lines || std::filesystem::is_directory(file, absent))
    throw InputError(file + ": cannot be read; check its name and its permissions");
  std::string table;
  std::vector<Coordinates> points;
  std::vector<std::string> rests;
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.find('\r') != std::string::npos)
      throw InputError(file + ": its lines end in a carriage return alone; save it again with line feeds");
    if (line.find_first_not_of(" \t,") == std::string::npos && !table.empty()) continue;
    std::string_view rest = line;
    const std::optional<Coordinates> point = take_point(rest, dimension);
    if (table.empty()) {
      if (point)
        console.warning(file +
                        ": its first line is taken for the header, and is not mapped; if it is a point, put "
                        "x,y,z above it");
      table = line + '\n';
      continue;
    }
    if (!point)
      throw InputError(fmt::format("{}:{}: a row must start with {} numbers, with commas between them", file,
                                   number, dimension));
    points.push_back(*point);
    rests.emplace_back(rest);
  }
  if (table.empty()) throw InputError(file + ": is empty; it needs a header, such as x,y,z,t");
  points = map(std::move(points));
  for (std::size_t row = 0; row < points.size(); ++row)
    table += fmt::format("{:.{}g}{}\n", fmt::join(points[row].begin(), points[row].begin() + dimension, ","),
                         digits, rests[row]);
  return table;
}

/// A 2D image has a point at each place along its first axis, and the coordinates in its first rows.
StoredImage mapped_image(const std::string& file, int dimension, const PointMap& map) {
  StoredImage image = StoredImage::read(file);
  const auto count = static_cast<std::size_t>(image.geometry.size[0]);
  if (image.geometry.dimension != 2 || image.geometry.size[1] < dimension || image.channels != 1 ||
      image.type != PixelType::float32)
    throw InputError(fmt::format("{}: points need a 2D image of floats or doubles, with at least {} rows",
                                 file, dimension));
  auto* values = static_cast<float*>(image.pixels.get());
  std::vector<Coordinates> points(count);
  for (std::size_t at = 0; at < count * dimension; ++at) points[at % count][at / count] = values[at];
  points = map(std::move(points));
  for (std::size_t at = 0; at < count * dimension; ++at)
    values[at] = static_cast<float>(points[at % count][at / count]);
  return image;
}

}  // namespace

void apply_transforms_to_points(const Words& words, Console& console) {
  const CommandLine line(kPointFlags, words);
  const int dimension = dimension_of(line.required("dimensionality"));
  const Value input = line.required("input"), output = line.required("output");
  const bool is_image = has_ending(input.text, ".mha");
  if (!has_ending(output.text, is_image ? ".mha" : ".csv"))
    output.refuse(is_image ? "its name must end in .mha, as the input's does" : "its name must end in .csv");
  const std::vector<Transform> transforms = loaded_transforms(line, dimension);
  const PointMap map = [&](std::vector<Coordinates> points) {
    for (const Transform& transform : transforms) points = transform.map(points);
    console.stop_if_interrupted();
    return points;
  };
  if (is_image) {
    mapped_image(input.text, dimension, map).write(output.text);
  } else {
    save_text(output.text,
              mapped_table(input.text, dimension, line.is_on("precision") ? 15 : 6, map, console));
  }
}

}  // namespace voxwarp::cli::ants
