#include "results/saved_run.h"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

namespace voxwarp::library {

SavedSummary SavedSummary::read(const fs::path& file) {
  SavedSummary saved;
  if (std::error_code absent; !fs::is_regular_file(file, absent)) return saved;
  const nlohmann::json fields = nlohmann::json::parse(std::ifstream(file), nullptr, false);
  if (!fields.is_object()) return saved;
  const auto plain_name = [](const nlohmann::json& value) {
    const fs::path name = value.is_string() ? value.get<std::string>() : "";
    return name == name.filename() ? name.string() : "";
  };
  saved.is_of_registration = fields.contains("verdict");
  if (fields.contains("transform")) saved.transform = plain_name(fields.at("transform"));
  if (!fields.contains("files")) return saved;
  for (const nlohmann::json& name : fields.at("files")) {
    if (!plain_name(name).empty()) saved.files.push_back(plain_name(name));
  }
  return saved;
}

std::optional<fs::path> numbered_file(const fs::path& folder, std::size_t number) {
  for (const char* extension : {"txt", "toml"}) {
    fs::path file = folder / fmt::format("TransformParameters.{}.{}", number, extension);
    if (std::error_code absent; exists(file, absent)) return file;
  }
  return std::nullopt;
}

fs::path last_file_of_folder(const fs::path& folder, std::vector<std::string>& warnings) {
  std::size_t count = 0;
  while (numbered_file(folder, count)) ++count;
  if (count == 0) throw InputError(folder.string() + ": the folder has no TransformParameters.0.txt");
  fs::path last = *numbered_file(folder, count - 1);
  const fs::path summary = folder / kSummaryName;
  fs::path named = folder / SavedSummary::read(summary).transform;
  if (std::error_code absent; !is_regular_file(named, absent) || named == last) return last;
  const std::string mixed =
      fmt::format("{}: the folder holds two runs: summary.json ends the chain with {}, but {} is there too",
                  folder.string(), named.filename().string(), last.filename().string());
  // It may be from elastix, which writes no summary, or the folder may have been copied.
  if (std::error_code vanished; last_write_time(last, vanished) > last_write_time(summary, vanished))
    throw InputError(mixed + "; name the file that you mean");
  warnings.push_back(mixed + ", which is older and was passed over");
  return named;
}

}  // namespace voxwarp::library
