// Each axis of a NRRD file has a kind, and the one that is not of space or time holds the channels.
#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.h"
#include "formats/data_files.h"
#include "formats/nrrd/nrrd.h"
#include "formats/nrrd/nrrd_fields.h"
#include "io/units.h"
#include "reading/rearrange.h"

namespace voxwarp::io {
namespace {

PixelType nrrd_type(const std::filesystem::path& file, std::string_view stated) {
  using enum PixelType;
  static const std::map<std::string_view, PixelType> kTypes{{"signed char", int8},
                                                            {"int8", int8},
                                                            {"uchar", uint8},
                                                            {"unsigned char", uint8},
                                                            {"uint8", uint8},
                                                            {"short", int16},
                                                            {"signed short", int16},
                                                            {"int16", int16},
                                                            {"ushort", uint16},
                                                            {"unsigned short", uint16},
                                                            {"uint16", uint16},
                                                            {"int", int32},
                                                            {"signed", int32},
                                                            {"int32", int32},
                                                            {"uint", uint32},
                                                            {"unsigned", uint32},
                                                            {"uint32", uint32},
                                                            {"longlong", int64},
                                                            {"long long", int64},
                                                            {"signed long long", int64},
                                                            {"int64", int64},
                                                            {"ulonglong", uint64},
                                                            {"unsigned long long", uint64},
                                                            {"uint64", uint64},
                                                            {"float", float32},
                                                            {"double", float64}};
  std::string name = lower_case(stated);
  for (const std::string_view tail : {" int", "_t"}) {
    if (name.ends_with(tail)) name.resize(name.size() - tail.size());
  }
  const auto found = kTypes.find(name);
  if (found == kTypes.end()) refuse_input(file, "has the unknown pixel type {}", excerpt(stated));
  return found->second;
}

struct NrrdSpace {
  std::size_t dimension = 0;
  Vec3 to_lps = Vec3::Ones();     ///< The sign of each coordinate.
  Vec3 itk_signs = Vec3::Ones();  ///< ITK 5.2 reverses x for LAS instead of y, and nothing in 4D.
};

NrrdSpace nrrd_space(const std::filesystem::path& file, const NrrdFields& fields) {
  std::string name = lower_case(fields.text("space"));
  if (name.empty()) {
    const double stated = fields.numbers("space dimension", 1)[0];
    return {static_cast<std::size_t>(std::isnan(stated) ? 0 : fields.whole("space dimension", stated, 1, 8))};
  }
  std::erase_if(name, [](char c) { return c == '-' || c == ' ' || c == '_'; });
  const bool timed = name.ends_with("time") || (name.size() == 4 && name.ends_with('t'));
  if (timed) name.resize(name.size() == 4 ? 3 : name.size() - 4);
  NrrdSpace space{timed ? 4U : 3U};
  if (name == "ras" || name == "rightanteriorsuperior") {
    space.to_lps = space.itk_signs = Vec3(-1, -1, 1);
  } else if (name == "las" || name == "leftanteriorsuperior") {
    space.to_lps[1] = space.itk_signs[0] = -1;
  } else if (name != "lps" && name != "leftposteriorsuperior" && name != "scannerxyz" &&
             name != "3drighthanded" && name != "3dlefthanded") {
    refuse_input(file, "has the unknown space {}", excerpt(fields.text("space")));
  }
  if (timed) space.itk_signs = Vec3::Ones();
  return space;
}

enum class NrrdRole { space, time, channels };

struct NrrdAxis {
  StatedAxis stated;
  std::string kind;
  NrrdRole role = NrrdRole::space;
};

class NrrdReader {
 public:
  NrrdReader(const InputFile& file, const ReadOptions& options)
      : file_(file),
        lines_(file),
        fields_(file, lines_),
        declared_(options.calibration == Calibration::declared),
        space_(nrrd_space(file.path(), fields_)) {}

  Inspection run() {
    read_axes();
    StatedHeader stated{.pixel_type = nrrd_type(file_.path(), fields_.text("type"))};
    for (const NrrdAxis& axis : axes_) {
      if (axis.role == NrrdRole::space) stated.axes.push_back(axis.stated);
    }
    if (stated.axes.size() == 2 && space_.dimension == 3) stated.axes.push_back(normal_to(stated.axes));
    const std::optional<double> unit_mm = place(stated.axes);
    const NrrdAxis* time = axis_for(NrrdRole::time);
    if (time != nullptr)
      stated.axes.push_back(plain_axis(stated.axes.size(), time->stated.size, time->stated.spacing));
    const NrrdAxis* channels = axis_for(NrrdRole::channels);
    const std::string kind = channels != nullptr ? channels->kind : "";
    // A masked tensor starts with a confidence, which ITK drops too.
    const int dropped = kind.ends_with("masked-symmetric-matrix") ? 1 : 0;
    if (channels != nullptr) stated.channels = static_cast<int>(channels->stated.size) - dropped;
    stated.colour = kind == "rgb-color" || kind == "rgba-color" || kind == "3-color" || kind == "4-color";

    Inspection found{checked_header(file_.path(), stated)};
    found.header.space.unit_mm = unit_mm;
    found.header.space.planes_are_times = time != nullptr && stated.axes.size() == 3;
    describe_values(kind, found.header);
    found.storage = in_order(find_voxels(stated.pixel_type), found.header, dropped);
    return found;
  }

 private:
  void read_axes() {
    constexpr double kMostAxes = 16, kLargestInt = std::numeric_limits<int>::max();
    const auto count = static_cast<std::size_t>(
        fields_.whole("dimension", fields_.numbers("dimension", 1)[0], 1, kMostAxes));
    const std::vector<double> sizes = fields_.numbers("sizes", count);
    const std::vector<double> spacings = fields_.numbers("spacings", count);
    const std::vector<double> lows = fields_.numbers("axis mins", count);
    const std::vector<double> highs = fields_.numbers("axis maxs", count);
    const std::vector<std::string> kinds = fields_.words("kinds", count);
    const std::vector<std::string> centres =
        fields_.words(fields_.text("centers").empty() ? "centerings" : "centers", count);
    const std::vector<NrrdVector> steps = fields_.vectors("space directions", count, space_.dimension);
    const bool has_steps = !fields_.text("space directions").empty();
    std::size_t spatial = 0;
    for (std::size_t a = 0; a < count; ++a) {
      NrrdAxis& axis = axes_.emplace_back(
          NrrdAxis{plain_axis(spatial, fields_.whole("sizes", sizes[a], 0, kLargestInt)), kinds[a]});
      axis.role = role_of(a, has_steps && steps[a].empty());
      spatial += axis.role == NrrdRole::space ? 1 : 0;
      if (!std::isnan(spacings[a])) axis.stated.spacing = spacings[a];
      if (!steps[a].empty()) set_step(axis.stated, steps[a]);
      // An axis' minimum lies at the edge of its first voxel, unless the voxels are nodes.
      const bool node = centres[a] == "node";
      const double step =
          !std::isnan(spacings[a]) ? spacings[a] : (highs[a] - lows[a]) / (sizes[a] - (node ? 1 : 0));
      if (space_.dimension > 0 || !std::isfinite(lows[a] + step)) continue;
      axis.stated.origin = lows[a] + (node ? 0 : step / 2);
      if (declared_) axis.stated.spacing = step;
    }
  }

  NrrdRole role_of(std::size_t a, bool lacks_step) const {
    const std::string& kind = axes_[a].kind;
    const bool domain = kind.empty() || kind == "domain" || kind == "space" || kind == "time" ||
                        kind == "none" || kind == "???";
    if (domain && !lacks_step) return NrrdRole::space;
    if (kind == "time") return NrrdRole::time;
    // 3D Slicer marks the list of a sequence's frames by these keys, and by the name.
    const std::string key = fmt::format("axis {} index ", a);
    const bool sequence = has_extension(file_.path(), ".seq.nrrd") ||
                          has_extension(file_.path(), ".seq.nhdr") ||
                          std::ranges::any_of(fields_.pairs, [&](const std::string& pair) {
                            return pair.starts_with(key) || pair.starts_with("MultiVolume.NumberOfFrames");
                          });
    return declared_ && sequence && (domain || kind == "list") ? NrrdRole::time : NrrdRole::channels;
  }

  static void set_step(StatedAxis& axis, const NrrdVector& step) {
    double square = 0;
    for (const double part : step) square += part * part;
    axis.spacing = std::sqrt(square);
    axis.direction = {};
    for (std::size_t row = 0; row < std::min(step.size(), axis.direction.size()); ++row)
      axis.direction[row] = (1 / axis.spacing) * step[row];
  }

  /// For one slice that lies in 3D space.
  static StatedAxis normal_to(const std::vector<StatedAxis>& axes) {
    const auto &x = axes[0].direction, &y = axes[1].direction;
    return {1, 1, 0, {x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]}};
  }

  /// Adds the origin, and converts to LPS and millimetres. Returns the file's unit, if it has one.
  std::optional<double> place(std::vector<StatedAxis>& axes) const {
    const NrrdVector origin = fields_.vectors("space origin", 1, space_.dimension)[0];
    const bool in_space = space_.dimension > 0;
    std::vector<std::optional<double>> units;
    // Units are quoted, and may be empty or hold spaces. Those of `units` go by the file's axes.
    std::string_view quoted = declared_ ? fields_.text(in_space ? "space units" : "units") : "";
    for (std::size_t a = 0, open = 0; (open = quoted.find('"')) != std::string_view::npos; ++a) {
      const std::string_view name = quoted.substr(open + 1, quoted.find('"', open + 1) - open - 1);
      if (in_space || (a < axes_.size() && axes_[a].role == NrrdRole::space))
        units.push_back(millimetres_in(name));
      quoted.remove_prefix(std::min(open + name.size() + 2, quoted.size()));
    }
    units.resize(3);
    const Vec3 signs = declared_ ? space_.to_lps : space_.itk_signs;
    const Vec3 scale(units[0].value_or(1), units[1].value_or(1), units[2].value_or(1));
    for (std::size_t a = 0; a < axes.size(); ++a) {
      if (a < origin.size()) axes[a].origin = origin[a];
      if (a >= 3) continue;
      axes[a].origin *= signs[static_cast<int>(a)] * scale[static_cast<int>(a)];
      Eigen::Map<Vec3> direction(axes[a].direction.data());
      direction = direction.cwiseProduct(signs).eval();
      if (scale.isOnes(0)) continue;
      axes[a].spacing *= direction.cwiseProduct(scale).norm();
      direction = direction.cwiseProduct(scale).normalized().eval();
    }
    const bool has_lengths = in_space || !fields_.text("spacings").empty();
    return units[0] || !has_lengths ? units[0] : 1;
  }

  const NrrdAxis* axis_for(NrrdRole role) const {
    if (std::ranges::count(axes_, role, &NrrdAxis::role) > 1)
      refuse_input(file_.path(), "has several axes of {}; only one is read",
                   role == NrrdRole::time ? "time" : "channels");
    const auto found = std::ranges::find(axes_, role, &NrrdAxis::role);
    return found == axes_.end() ? nullptr : &*found;
  }

  /// ITK gives any list of channels the kind `vector`, in LPS and without a measurement frame. That alone
  /// therefore does not make them vectors in space.
  void describe_values(const std::string& kind, ImageHeader& header) const {
    ValueInfo& values = header.values;
    const int n = header.grid.dimension;
    Mat3 frame = Mat3::Identity();
    const std::vector<NrrdVector> columns =
        fields_.vectors("measurement frame", space_.dimension, space_.dimension);
    for (int a = 0; a < std::min<int>(n, static_cast<int>(columns.size())); ++a) {
      for (int row = 0; row < std::min<int>(n, static_cast<int>(columns[a].size())); ++row)
        frame(row, a) = columns[a][row];
    }
    if (!(std::abs(determinant(frame)) > 0) || !frame.allFinite()) frame.setIdentity();
    values.frame = space_.to_lps.asDiagonal() * frame;
    const bool stated_frame = !fields_.text("measurement frame").empty() || !space_.to_lps.isOnes(0);
    const bool spatial = kind == "covariant-vector" || kind.ends_with("normal") || kind == "3-gradient" ||
                         kind == "2-vector" || kind == "3-vector" || (kind == "vector" && stated_frame);
    if (kind.ends_with("symmetric-matrix") && header.channels == n * (n + 1) / 2) {
      values.content = Content::tensors;
    } else if (spatial && header.channels == n && !is_integer(header.pixel_type) && space_.dimension > 0) {
      values.content = Content::vectors;
    }
    for (const std::string& pair : fields_.pairs) {
      const bool segment = pair.starts_with("Segment") && is_digit(pair[7]);
      if (segment) values.content = Content::labels;
      // An extent counts this grid's voxels, and Slicer does without.
      if (segment && pair.find("_Extent:=") == std::string::npos) values.segments.push_back(pair);
    }
  }

  std::vector<std::filesystem::path> data_files() {
    const std::string_view value = fields_.text("data file");
    const std::vector<std::string_view> words = split_words(value);
    if (words.empty()) return {file_.path()};
    const bool listed = words[0] == "LIST";
    if (!listed && (words.size() < 4 || words[0].find('%') == std::string_view::npos || !to_number(words[1])))
      return {data_file_named(file_, value)};
    // A last word may give the number of axes within a file.
    const auto most = static_cast<double>(axes_.size() - 1);
    const double within =
        words.size() == (listed ? 2 : 5) ? finite_number(words.back()).value_or(most) : most;
    std::int64_t count = 1;
    for (auto a = static_cast<std::size_t>(std::clamp(within, 1.0, most)); a < axes_.size(); ++a)
      count *= axes_[a].stated.size;
    return listed ? listed_files(file_, lines_, count) : numbered_files(file_, value, count);
  }

  Storage find_voxels(PixelType type) {
    const std::string encoding = lower_case(fields_.text("encoding"));
    const bool gzip = encoding == "gzip" || encoding == "gz";
    const bool text = encoding == "ascii" || encoding == "text" || encoding == "txt";
    if (!gzip && !text && encoding != "raw" && encoding != "hex")
      refuse_input(file_.path(), "has the encoding {}; only raw, gzip, ascii and hex are read",
                   excerpt(encoding));
    const std::string endian = lower_case(fields_.text("endian"));
    if (!text && size_of(type) > 1 && endian != "big" && endian != "little")
      refuse_input(file_.path(), "needs \"endian: little\" or \"endian: big\" in its header");
    Storage storage{.files = data_files(),
                    .encoding = gzip                ? Encoding::deflate
                                : text              ? Encoding::text
                                : encoding == "hex" ? Encoding::hex
                                                    : Encoding::raw,
                    .type = type,
                    .swapped = (endian == "big") != (std::endian::native == std::endian::big)};
    const auto skip = [&](std::string_view field) {
      return fields_.text(field).empty() ? 0 : fields_.whole(field, fields_.numbers(field, 1)[0], -1, 1e15);
    };
    const InputFile first(storage.files[0]);
    LineReader detached(first);
    LineReader& lines = fields_.text("data file").empty() ? lines_ : detached;
    for (std::int64_t left = skip("line skip"); left > 0 && lines.next();) --left;
    storage.offset = lines.offset();
    const std::int64_t bytes = skip("byte skip");
    if (bytes == Storage::kAtEnd && storage.encoding != Encoding::raw)
      refuse_input(file_.path(), "has a \"byte skip\" of -1, which is read only for raw voxels");
    if (bytes == Storage::kAtEnd) {
      storage.offset = bytes;
    } else {
      (gzip ? storage.inflated_offset : storage.offset) += bytes;
    }
    return storage;
  }

  /// Time must come after space, and channels first or last.
  Storage in_order(Storage storage, const ImageHeader& header, int dropped) const {
    const auto last = std::ranges::find_if(axes_.rbegin(), axes_.rend(),
                                           [](const NrrdAxis& axis) { return axis.stated.size > 1; });
    const bool planar = last != axes_.rend() && last->role == NrrdRole::channels;
    const std::int64_t unit = planar ? 1 : header.channels;
    std::vector<StoredAxis> stored;
    std::int64_t stride = unit;
    for (const NrrdAxis& axis : axes_) {
      const std::int64_t size = axis.stated.size;
      if (axis.role == NrrdRole::channels)
        stored.push_back({size, planar ? header.voxel_count() : 1, dropped});
      if (axis.role == NrrdRole::time) stored.push_back({size, unit * header.voxel_count() / size});
      if (axis.role == NrrdRole::space) stored.push_back({size, std::exchange(stride, stride * size)});
    }
    storage = rearranged(storage, stored);
    storage.planar = planar;
    return storage;
  }

  const InputFile& file_;
  LineReader lines_;
  NrrdFields fields_;
  bool declared_;
  NrrdSpace space_;
  std::vector<NrrdAxis> axes_;
};

}  // namespace

Inspection inspect_nrrd(const InputFile& file, const ReadOptions& options) {
  return NrrdReader(file, options).run();
}

}  // namespace voxwarp::io
