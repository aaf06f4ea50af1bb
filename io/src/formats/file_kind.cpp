// Naming what a file is, when it is not what was asked for.
#include "formats/file_kind.h"

#include <algorithm>

#include "core/text.h"
#include "formats/format.h"

namespace voxwarp::io {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExportAdvice = "export it as OME-TIFF, for example with Bio-Formats";
constexpr std::string_view kUnpackAdvice = "unpack it first";

constexpr std::pair<std::string_view, ForeignKind> kByStart[] = {
    {"ZISRAWFILE", {"a Zeiss CZI file", kExportAdvice}},
    {"\xda\xce\xbe\x0a", {"a Nikon ND2 file", kExportAdvice}},
    {"\xd0\xcf\x11\xe0", {"an OLE document, such as Olympus OIB or Excel"}},
    {"\x89HDF", {"an HDF5 file"}},
    {"\x93NUMPY", {"a NumPy array", "load it in Python, and pass the array"}},
    {"MATLAB 5.0", {"a MATLAB workspace"}},
    {"PK\3\4", {"a zip archive", kUnpackAdvice}},
    {"7z\xbc\xaf", {"a 7-Zip archive", kUnpackAdvice}},
    {"Rar!", {"a RAR archive", kUnpackAdvice}},
    {"BZh", {"a bzip2 file", kUnpackAdvice}},
    {"%PDF", {"a PDF document"}},
    {"GIF8", {"a GIF picture", "save it as PNG"}},
    {"version https://git-lfs", {"a Git LFS pointer", "fetch the file with git lfs pull"}},
    {"#Insight Transform File", {"an ITK transform"}},
    {"<?xml", {"an XML document"}},
    {"\xff\xfe", {"UTF-16 text"}},
    {"\xfe\xff", {"UTF-16 text"}},
    {"\xff\xff\xfe", {"a FreeSurfer surface"}}};

constexpr std::pair<std::string_view, ForeignKind> kByPhrase[] = {
    {"<html", {"an HTML page"}},
    {"dataset polydata", {"a VTK mesh"}},
    {"dataset unstructured_grid", {"a VTK mesh"}},
    {"(transformparameters", {"an elastix transform file"}},
    {"(transform \"", {"an elastix parameter file"}},
    {"name = dataset_rank", {"an AFNI header", "convert it with 3dAFNItoNIFTI"}}};

constexpr std::pair<std::string_view, ForeignKind> kByExtension[] = {
    {".lif", {"a Leica LIF file", kExportAdvice}},
    {".ims", {"an Imaris file", kExportAdvice}},
    {".brik", {"an AFNI data set", "convert it with 3dAFNItoNIFTI"}},
    {".head", {"an AFNI header", "convert it with 3dAFNItoNIFTI"}},
    {".raw", {"raw voxels without a header", "name the .mhd or .nhdr file that describes them"}},
    {".zraw", {"raw voxels without a header", "name the .mhd file that describes them"}}};

std::optional<ForeignKind> folder_kind(const std::filesystem::path& folder) {
  std::error_code ignored;
  const auto holds = [&](const char* name) { return std::filesystem::exists(folder / name, ignored); };
  if (holds(".zarray") || holds(".zgroup") || holds(".zattrs") || holds("zarr.json"))
    return ForeignKind{"a Zarr store", "use Python's voxwarp.blockwise, or export one level as OME-TIFF"};
  if (holds("attributes.json")) return ForeignKind{"an N5 store", kExportAdvice};
  return std::nullopt;
}

}  // namespace

std::optional<ForeignKind> foreign_kind(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return folder_kind(path);
  for (const auto& [extension, kind] : kByExtension) {
    if (has_extension(path, extension)) return kind;
  }
  const std::string start = InputFile(path).text(0, kSignatureBytes);
  for (const auto& [signature, kind] : kByStart) {
    if (start.starts_with(signature)) return kind;
  }
  const std::string text = lower_case(start);
  for (const auto& [phrase, kind] : kByPhrase) {
    if (text.find(phrase) != std::string::npos) return kind;
  }
  return std::nullopt;
}

std::optional<std::string> kind_of_file(const std::filesystem::path& file) {
  try {
    if (!std::filesystem::is_directory(file)) {
      const InputFile input(file);
      const Format* format = format_of(input);
      const std::string start = input.text(0, kSignatureBytes);
      const bool packed = start.starts_with("\x1f\x8b"sv);
      if (format != nullptr && (packed || (format->recognises != nullptr && format->recognises(start))))
        return fmt::format("a {} {}", format->name, format->name == "DICOM" ? "file" : "image");
      if (packed) return "a gzip file";
    }
    if (const std::optional<ForeignKind> kind = foreign_kind(file)) return std::string(kind->name);
  } catch (const std::exception&) {
    // Whoever reads the file will hear what is wrong with it.
  }
  return std::nullopt;
}

}  // namespace voxwarp::io
