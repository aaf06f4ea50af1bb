// Finding the files of a DICOM series, and their values.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "core/archive.h"
#include "core/bytes.h"
#include "core/platform/module.h"
#include "core/platform/sandbox.h"
#include "core/text.h"
#include "files/inflate.h"
#include "formats/dicom/dicom.h"
#include "formats/dicom/dicom_stack.h"

namespace voxwarp::io {
namespace {

const DicomModule& dicom_module() {
  static const DicomModule& table = platform::module_table<DicomModule>("dicom", "voxwarp_dicom");
  return table;
}

std::vector<DicomFile> describe_dicom(const std::vector<std::filesystem::path>& paths) {
  std::int64_t largest = 0;
  for (const std::filesystem::path& path : paths) {
    const InputFile file(path);
    if (!starts_as_dicom(file))
      refuse_input(path, "{}",
                   file.size() < 132 ? "is truncated, or not a DICOM file" : "is not a DICOM file");
    largest = std::max(largest, file.size());
  }
  const DicomModule& module = dicom_module();
  const platform::SandboxResult result =
      platform::run_sandboxed(std::ssize(paths), {largest, largest}, [&](std::int64_t i) {
        const InputFile file(paths[i]);
        const DicomDescription found =
            naming_file(paths[i], [&] { return module.describe(paths[i], file.size()); });
        // The first element gives the length of those that are not compressed.
        constexpr std::int64_t kMetaLength = 140;
        if (found.deflated)
          check_deflate_stream(
              file,
              kMetaLength + 4 + binary_at<std::uint32_t>(file.text(kMetaLength, 4), 0, std::endian::little));
        return archived(found);
      });
  if (result.fatal_item)
    refuse_input(paths[*result.fatal_item], "is truncated or corrupt: its DICOM header cannot be parsed");
  std::vector<DicomFile> files;
  for (std::size_t i = 0; i < paths.size(); ++i)
    files.push_back({paths[i], unarchived<DicomDescription>(result.replies[i])});
  return files;
}

void check_one_series(const std::filesystem::path& folder, const std::vector<DicomFile>& files) {
  std::map<std::string, std::vector<const DicomFile*>> series;
  for (const DicomFile& file : files) series[file.description.series_uid].push_back(&file);
  if (series.size() == 1) return;
  std::vector<std::string> lines;
  for (const auto& [uid, members] : series) {
    const std::string& name = members[0]->description.series_name;
    lines.push_back(fmt::format("\"{}\" ({} file{}, from {})", name.empty() ? uid : name, members.size(),
                                members.size() == 1 ? "" : "s", members[0]->path.filename().string()));
  }
  refuse_input(folder, "holds {} DICOM series; put the one to use in a folder of its own: {}", series.size(),
               fmt::join(lines, ", "));
}

/// Returns how many files were the same, byte for byte, as an earlier one.
std::size_t drop_copies(std::vector<DicomFile>& files) {
  const auto contents = [](const std::filesystem::path& path) {
    const InputFile file(path);
    return file.text(0, file.size());
  };
  std::map<std::string, std::filesystem::path> seen;
  std::vector<DicomFile> kept;
  for (DicomFile& file : files) {
    const auto [earlier, is_new] = seen.emplace(file.description.instance_uid, file.path);
    if (is_new || contents(earlier->second) != contents(file.path)) kept.push_back(std::move(file));
  }
  kept.swap(files);
  return kept.size() - files.size();
}

/// The narrowest type for every value that the slopes and intercepts could give.
PixelType rescaled_type(const std::vector<DicomFile>& files) {
  using enum PixelType;
  double lowest = 0;
  double highest = 0;
  bool as_stored = true;
  for (const DicomFile& file : files) {
    const DicomDescription& stored = file.description;
    const bool sign = stored.type == int8 || stored.type == int16 || stored.type == int32;
    const double least = sign ? -std::ldexp(1, stored.bits - 1) : 0;
    for (const DicomFrame& frame : stored.frames) {
      if (frame.slope != std::round(frame.slope) || frame.intercept != std::round(frame.intercept))
        return float32;
      as_stored &= frame.slope == 1 && frame.intercept == 0 && stored.type == files[0].description.type;
      for (const double value : {least, least + std::ldexp(1, stored.bits) - 1}) {
        lowest = std::min(lowest, value * frame.slope + frame.intercept);
        highest = std::max(highest, value * frame.slope + frame.intercept);
      }
    }
  }
  if (as_stored) return files[0].description.type;
  for (const PixelType type : {uint8, int8, uint16, int16, uint32, int32}) {
    const bool fits = with_pixel_type(type, [&](auto zero) {
      using Limits = std::numeric_limits<decltype(zero)>;
      return lowest >= static_cast<double>(Limits::lowest()) && highest <= static_cast<double>(Limits::max());
    });
    if (fits) return type;
  }
  return float64;
}

void rescale_frame(const DicomFrame& frame, PixelType stored_type, const std::byte* stored, PixelType type,
                   std::span<std::byte> pixels) {
  if (type == stored_type && frame.slope == 1 && frame.intercept == 0) {
    std::memcpy(pixels.data(), stored, pixels.size());
    return;
  }
  std::vector<double> values(pixels.size() / size_of(type));
  with_pixel_type(stored_type, [&](auto pixel) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&pixel, stored + i * sizeof pixel, sizeof pixel);
      values[i] = static_cast<double>(pixel) * frame.slope + frame.intercept;
    }
  });
  with_pixel_type(type, [&](auto pixel) {
    using Limits = std::numeric_limits<decltype(pixel)>;
    for (std::size_t i = 0; i < values.size(); ++i) {
      pixel = static_cast<decltype(pixel)>(
          std::clamp(values[i], static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max())));
      std::memcpy(&pixels[i * sizeof pixel], &pixel, sizeof pixel);
    }
  });
}

void decode_series(const std::vector<DicomFile>& files, const DicomStack& stack, PixelType type,
                   std::span<std::byte> pixels) {
  platform::SandboxSizes sizes;
  for (const DicomFile& file : files) {
    sizes.input_bytes = std::max(sizes.input_bytes, InputFile(file.path).size());
    sizes.output_bytes = std::max(sizes.output_bytes, 4 * file.description.plain_bytes);
  }
  const DicomModule& module = dicom_module();
  const platform::SandboxResult result =
      platform::run_sandboxed(std::ssize(files), sizes, [&](std::int64_t i) {
        const DicomDescription& stored = files[i].description;
        const std::size_t values = stored.columns * stored.rows * stored.channels;
        HostArray<std::byte> frames(stored.frames.size() * values * size_of(stored.type));
        naming_file(files[i].path, [&] { module.decode(files[i].path, frames.span()); });
        for (std::size_t k = 0; k < stored.frames.size(); ++k) {
          rescale_frame(
              stored.frames[k], stored.type, &frames[k * values * size_of(stored.type)], type,
              pixels.subspan(stack.slice_of[i][k] * values * size_of(type), values * size_of(type)));
        }
        return std::string();
      });
  if (result.fatal_item)
    refuse_input(files[*result.fatal_item].path, "is corrupt: its pixels cannot be decoded");
}

/// A planning system exports a series together with its structures, plan and dose.
Inspection inspect_series(const std::filesystem::path& path, std::vector<DicomFile> files) {
  const DicomFile first = files[0];
  std::erase_if(files, [](const DicomFile& file) { return !file.description.other_kind.empty(); });
  if (files.empty())
    refuse_input(path, "{} {}, not an image", path == first.path ? "is" : "holds",
                 first.description.other_kind);
  const auto is_overlay = [](const DicomFile& file) { return file.description.overlay; };
  if (!std::ranges::all_of(files, is_overlay)) std::erase_if(files, is_overlay);
  check_one_series(path, files);
  for (const DicomFile& file : files) {
    if (!file.description.problem.empty()) refuse_input(file.path, "{}", file.description.problem);
  }
  const std::size_t copies = drop_copies(files);
  DicomStack stack = stack_frames(path, files);
  if (copies > 0) {
    stack.warnings.push_back(
        about(path, "{} duplicate file{} left out", copies, copies == 1 ? " was" : "s were"));
  }
  const PixelType type = rescaled_type(files);
  Inspection found{
      checked_header(path, {stack.axes, type, files[0].description.channels, true}),
      decoded_by(type, [=](std::span<std::byte> pixels) { decode_series(files, stack, type, pixels); }),
      stack.warnings, stack.spacing_warnings};
  found.storage.sandboxed = true;
  found.header.format = "DICOM";
  if (files[0].description.frames[0].spacing) found.header.space.unit_mm = 1;
  return found;
}

}  // namespace

// Without a signature, the first element is of group 2 or 8, in either byte order, and has a form or a short
// length.
bool starts_as_dicom(const InputFile& file) {
  const std::string start = file.text(0, 132);
  if (start.size() < 8 || has_dicom_signature(start)) return start.size() >= 8;
  const auto group_is = [&](std::size_t low) {
    return (start[low] == 2 || start[low] == 8) && start[1 - low] == 0;
  };
  const std::string form = start.substr(4, 2);
  return ((group_is(0) && start[3] == 0) || (group_is(1) && start[2] == 0)) &&
         (form == "UL" || form == "OB" || form == "UI" || form == "CS" || form == "DA" ||
          start.substr(5, 3) == std::string(3, '\0'));
}

Inspection inspect_dicom(const InputFile& file, const ReadOptions& /*options*/) {
  return inspect_series(file.path(), describe_dicom({file.path()}));
}

std::optional<Inspection> inspect_dicom_folder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths = files_in(folder);
  // Bare voxels may start as an old DICOM file does.
  std::erase_if(paths, [](const std::filesystem::path& path) {
    if (has_extension(path, ".dcm")) return false;
    const InputFile file(path);
    const bool bare = has_extension(path, ".raw") ||
                      (has_extension(path, ".img") && std::filesystem::exists(sibling(path, ".hdr")));
    return bare || path.filename() == "DICOMDIR" || !starts_as_dicom(file);
  });
  if (paths.empty()) return std::nullopt;
  return inspect_series(folder, describe_dicom(paths));
}

}  // namespace voxwarp::io
