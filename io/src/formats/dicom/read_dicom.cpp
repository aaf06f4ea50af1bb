// Finding the files of a DICOM series, and their values.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>

#include "formats/dicom/dicom_stack.h"
#include "formats/dicom/dicom_structure.h"
#include "reading/inspect.h"
#include "isolated.h"
#include "module_calls.h"

namespace voxwarp::io {
namespace {

/// A child that started while another thread was inside GDCM could wait for that thread for ever.
std::mutex gdcm_turn;

/// Nothing for a file that is DICOM but no image.
std::optional<DicomFile> describe_dicom(const InputFile& file) {
  const DicomExtent extent = check_dicom(file);
  if (!extent.has_pixels && extent.should_have_pixels)
    refuse_input(file.path(), "is truncated: it ends before its pixels");
  if (!extent.has_pixels) return std::nullopt;
  const std::scoped_lock lock(gdcm_turn);
  DicomDescription description =
      reading(file.path(), [&] { return dicom_module().describe(file.path(), file.size()); });
  if (!description.is_image && extent.should_have_pixels)
    refuse_input(file.path(), "is corrupt: it has no rows or no columns");
  if (!description.is_image) return std::nullopt;
  if (extent.pixel_bytes && *extent.pixel_bytes < description.plain_bytes) {
    refuse_input(file.path(), "is truncated: it has {} bytes of pixels, but its header calls for {}",
                 *extent.pixel_bytes, description.plain_bytes);
  }
  return DicomFile{file.path(), std::move(description)};
}

/// In the order of their names. Hidden files are left out: macOS puts a `._` file beside each one that it
/// copies.
std::vector<DicomFile> images_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_regular_file(ignored) && !entry->path().filename().string().starts_with('.'))
      paths.push_back(entry->path());
  }
  if (error) refuse_input(folder, "cannot be listed: {}", error.message());
  std::ranges::sort(paths);
  std::vector<DicomFile> files;
  for (const std::filesystem::path& path : paths) {
    if (path.filename() == "DICOMDIR") continue;
    const InputFile file(path);
    const std::optional<Ending> ending = ending_of(path);
    if (ending ? ending->format != Format::dicom : !starts_as_dicom(file)) continue;
    if (auto image = describe_dicom(file)) files.push_back(std::move(*image));
  }
  if (files.empty())
    refuse_input(folder,
                 "is a folder without DICOM images; name a file, or the folder that holds the slices");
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
                   std::span<std::byte> result) {
  const std::scoped_lock lock(gdcm_turn);
  const auto died = run_isolated(std::ssize(files), result, [&](std::int64_t i, std::span<std::byte> pixels) {
    const DicomDescription& stored = files[i].description;
    const std::size_t values = stored.columns * stored.rows * stored.channels;
    HostArray<std::byte> frames(stored.frames.size() * values * size_of(stored.type));
    reading(files[i].path, [&] { dicom_module().decode(files[i].path, frames.span()); });
    for (std::size_t k = 0; k < stored.frames.size(); ++k) {
      rescale_frame(stored.frames[k], stored.type, &frames[k * values * size_of(stored.type)], type,
                    pixels.subspan(stack.slice_of[i][k] * values * size_of(type), values * size_of(type)));
    }
  });
  if (died) refuse_input(files[*died].path, "is corrupt: its pixels cannot be decoded");
}

}  // namespace

const DicomModule& dicom_module() {
  static const DicomModule& table = module_table<DicomModule>("dicom", "voxwarp_dicom");
  return table;
}

Inspection inspect_dicom(const std::filesystem::path& path) {
  std::vector<DicomFile> files;
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    files = images_in(path);
  } else if (auto image = describe_dicom(InputFile(path))) {
    files.push_back(std::move(*image));
  } else {
    refuse_input(path, "is a DICOM file without pixels: it is truncated, or not an image");
  }
  check_one_series(path, files);
  const std::size_t copies = drop_copies(files);
  DicomStack stack = stack_frames(path, files);
  if (copies > 0) {
    stack.warnings.push_back(
        about(path, "{} duplicate file{} left out", copies, copies == 1 ? " was" : "s were"));
  }
  const PixelType type = rescaled_type(files);
  return {checked_header(path, {stack.axes, type, files[0].description.channels, true}),
          decoded_by(type, [=](std::span<std::byte> pixels) { decode_series(files, stack, type, pixels); }),
          stack.warnings};
}

}  // namespace voxwarp::io
