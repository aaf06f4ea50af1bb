#include "result_folder.h"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.h"

namespace voxwarp {
namespace {

/// The transform file that a summary names, if there is such a summary and such a file.
std::optional<std::filesystem::path> named_by_summary(const std::filesystem::path& summary) {
  std::error_code absent;
  if (!is_regular_file(summary, absent)) return std::nullopt;
  const nlohmann::json fields = nlohmann::json::parse(std::ifstream(summary), nullptr, false);
  const auto name = fields.find("transform");
  if (name == fields.end() || !name->is_string()) return std::nullopt;
  const std::filesystem::path file = summary.parent_path() / name->get<std::string>();
  return is_regular_file(file, absent) ? std::optional(file) : std::nullopt;
}

}  // namespace

std::optional<std::filesystem::path> numbered_file(const std::filesystem::path& folder, std::size_t number) {
  for (const char* ending : {"txt", "toml"}) {
    std::filesystem::path file = folder / fmt::format("TransformParameters.{}.{}", number, ending);
    if (std::error_code absent; exists(file, absent)) return file;
  }
  return std::nullopt;
}

std::filesystem::path last_file_of_folder(const std::filesystem::path& folder,
                                          std::vector<std::string>& warnings) {
  std::size_t count = 0;
  while (numbered_file(folder, count)) ++count;
  if (count == 0) throw InputError(folder.string() + ": the folder has no TransformParameters.0.txt");
  std::filesystem::path last = *numbered_file(folder, count - 1);
  const std::filesystem::path summary = folder / "summary.json";
  const std::optional<std::filesystem::path> named = named_by_summary(summary);
  if (!named || *named == last) return last;
  const std::string mixed =
      fmt::format("{}: the folder holds two runs: summary.json ends the chain with {}, but {} is there too",
                  folder.string(), named->filename().string(), last.filename().string());
  // It may be from elastix or Transform::save, which write no summary, or the folder may have been copied.
  if (std::error_code vanished; last_write_time(last, vanished) > last_write_time(summary, vanished))
    throw InputError(mixed + "; name the file that you mean");
  warnings.push_back(mixed + ", which is older and was passed over");
  return *named;
}

}  // namespace voxwarp
