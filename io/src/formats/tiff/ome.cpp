// OME-XML lists images. Each has Pixels, whose TiffData say which page of which file holds which plane.
#include <pugixml.hpp>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/text.h"
#include "formats/tiff/tiff.h"
#include "io/units.h"

namespace voxwarp::io {
namespace {

/// Whatever prefix their namespace has.
std::vector<pugi::xml_node> elements_in(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& child : parent.children()) {
    const std::string_view own = child.name();
    if (own.substr(own.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

pugi::xml_node element_in(const pugi::xml_node& parent, std::string_view name) {
  const std::vector<pugi::xml_node> found = elements_in(parent, name);
  return found.empty() ? pugi::xml_node() : found[0];
}

class OmeReader {
 public:
  OmeReader(const std::filesystem::path& file, const TiffListing& tiff) : file_(file), tiff_(tiff) {
    parse(tiff.description);
    own_uuid_ = root_.attribute("UUID").value();
    // A file may leave the description to a companion, or to another file of its set.
    const std::string companion = element_in(root_, "BinaryOnly").attribute("MetadataFile").value();
    if (companion.empty()) return;
    const InputFile other(companions_.emplace_back(file.parent_path() / companion));
    parse(format_of(other) == format_named(".tif")
              ? naming_file(other.path(), [&] { return tiff_module().list(other.path(), false).description; })
              : other.text(0, other.size()));
  }

  TiffStack run() const {
    const pugi::xml_node pixels = element_in(own_image(), "Pixels");
    const auto count = [&](const char* name) {
      return stack_count(file_, name, pixels.attribute(name).value());
    };
    TiffStack stack{count("SizeZ"), divide_up(count("SizeC"), tiff_.pages[0].shape.channels), count("SizeT")};
    if (*stack.slices * stack.times > kMostPlanes / stack.channels)
      refuse_input(file_, "describes more than {} planes", kMostPlanes);
    stack.companions = companions_;
    find_planes(pixels, stack);
    for (int a = 0; a < 3; ++a) {
      const std::string name = std::string("PhysicalSize") + "XYZ"[a];
      const std::optional<double> size = finite_number(pixels.attribute(name.c_str()).value());
      const std::optional<double> unit_mm =
          millimetres_in(pixels.attribute((name + "Unit").c_str()).as_string("um"));
      if (!size || *size <= 0 || !unit_mm) continue;
      stack.unit_mm = stack.unit_mm.value_or(*unit_mm);
      stack.spacing[a] = *size * (*unit_mm / *stack.unit_mm);
    }
    if (const double step = finite_number(pixels.attribute("TimeIncrement").value()).value_or(0); step > 0)
      stack.frame_seconds = step * seconds_in(pixels.attribute("TimeIncrementUnit").value()).value_or(1);
    for (const pugi::xml_node& channel : elements_in(pixels, "Channel"))
      stack.channel_names.emplace_back(channel.attribute("Name").value());
    return stack;
  }

 private:
  static constexpr std::int64_t kMostPlanes = 1 << 20;

  void parse(const std::string& text) {
    const pugi::xml_parse_result parsed = document_.load_buffer(text.data(), text.size());
    root_ = element_in(document_, "OME");
    if (!parsed || !root_)
      refuse_input(file_, "is corrupt: its OME-XML cannot be parsed at byte {}", parsed.offset);
  }

  /// A file that has been renamed is still known by its identifier.
  std::filesystem::path file_of(const pugi::xml_node& block) const {
    const pugi::xml_node uuid = element_in(block, "UUID");
    const std::string name = uuid.attribute("FileName").value();
    const bool own = name.empty() || (!own_uuid_.empty() && own_uuid_ == trimmed(uuid.child_value()));
    return own || name == file_.filename() ? file_ : file_.parent_path() / name;
  }

  /// Of a set with a file for each position, that is this file's. A slide's label and overview do not count.
  pugi::xml_node own_image() const {
    std::vector<pugi::xml_node> images = elements_in(root_, "Image");
    const auto narrow = [&](const auto& is_other) {
      if (!std::ranges::all_of(images, is_other)) std::erase_if(images, is_other);
    };
    narrow([&](const pugi::xml_node& image) {
      return std::ranges::none_of(elements_in(element_in(image, "Pixels"), "TiffData"),
                                  [&](const pugi::xml_node& block) { return file_of(block) == file_; });
    });
    narrow([](const pugi::xml_node& image) {
      const std::string name = lower_case(image.attribute("Name").value());
      return std::ranges::any_of(
          std::array{"label", "label image", "macro", "macro image", "overview", "thumbnail"},
          [&](const char* aside) { return name == aside; });
    });
    if (images.empty()) refuse_input(file_, "is corrupt: its OME-XML describes no image");
    if (images.size() > 1)
      refuse_input(file_, "holds {} positions or series; save the one to use as a file of its own",
                   images.size());
    return images[0];
  }

  void find_planes(const pugi::xml_node& pixels, TiffStack& stack) const {
    const std::string stated = pixels.attribute("DimensionOrder").as_string("XYZCT");
    if (!std::ranges::is_permutation(stated, std::string_view("XYZCT")) || !stated.starts_with("XY"))
      refuse_input(file_, "is corrupt: its OME-XML has the DimensionOrder {}", excerpt(stated));
    const std::string order = stated.substr(2);
    const std::int64_t slices = stack.slices.value_or(1), total = stack.channels * slices * stack.times;
    std::vector<pugi::xml_node> blocks = elements_in(pixels, "TiffData");
    if (blocks.empty()) blocks.emplace_back();
    std::vector<TiffPlane> planes(total);
    std::int64_t listed = 0;
    for (const pugi::xml_node& block : blocks) {
      const auto index = [&](const char* name, std::int64_t otherwise = 0) {
        return std::clamp<std::int64_t>(block.attribute(name).as_llong(otherwise), 0, kMostPlanes);
      };
      const std::int64_t first =
          plane_number(stack, order, index("FirstC"), index("FirstZ"), index("FirstT"));
      const std::int64_t count =
          std::min(index("PlaneCount", index("NumPlanes", !block.attribute("IFD").empty() ? 1 : total)),
                   total - first);
      if ((listed += std::max<std::int64_t>(count, 0)) > 2 * kMostPlanes)
        refuse_input(file_, "is corrupt: its OME-XML lists planes over and over");
      const std::filesystem::path file = file_of(block);
      for (std::int64_t i = 0; i < count; ++i)
        planes[first + i] = {file == file_ ? "" : file, index("IFD") + i};
    }
    for (std::int64_t i = 0; i < total; ++i) {
      const std::int64_t channel = i % stack.channels, slice = i / stack.channels % slices,
                         time = i / stack.channels / slices;
      stack.planes.push_back(planes[plane_number(stack, order, channel, slice, time)]);
      if (stack.planes.back().page < 0)
        refuse_input(file_, "is incomplete: it has no page for channel {}, slice {} and time {}", channel,
                     slice, time);
    }
  }

  const std::filesystem::path& file_;
  const TiffListing& tiff_;
  pugi::xml_document document_;
  pugi::xml_node root_;
  std::string own_uuid_;
  std::vector<std::filesystem::path> companions_;
};

}  // namespace

TiffStack ome_stack(const std::filesystem::path& file, const TiffListing& tiff) {
  return OmeReader(file, tiff).run();
}

void describe_for_ome(const ImageHeader& header, TiffOutput& output) {
  constexpr std::array kTypes{"int8",   "uint8", "int16", "uint16", "int32",
                              "uint32", "",      "",      "float",  "double"};
  const Grid& grid = header.grid;
  const bool planar_series = header.space.planes_are_times && !header.time;
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("OME");
  root.append_attribute("xmlns") = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
  root.append_attribute("Creator") = "voxwarp";
  pugi::xml_node image = root.append_child("Image");
  image.append_attribute("ID") = "Image:0";
  pugi::xml_node pixels = image.append_child("Pixels");
  const auto set = [](pugi::xml_node node, const std::string& name, const auto& value) {
    node.append_attribute(name.c_str()) = fmt::format("{}", value).c_str();
  };
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", "XYCZT");
  set(pixels, "Type", kTypes[static_cast<std::size_t>(header.pixel_type)]);
  set(pixels, "SizeX", grid.size[0]);
  set(pixels, "SizeY", grid.size[1]);
  set(pixels, "SizeZ", planar_series ? 1 : grid.size[2]);
  set(pixels, "SizeC", header.channels);
  set(pixels, "SizeT", planar_series ? grid.size[2] : header.frames());
  if (header.colour) set(pixels, "Interleaved", true);
  // Microns are the unit where none is named.
  const bool calibrated = header.space.unit_mm || !grid.spacing.isOnes(0);
  for (int a = 0; calibrated && a < (planar_series ? 2 : grid.dimension); ++a)
    set(pixels, std::string("PhysicalSize") + "XYZ"[a], fmt::format("{:.12g}", 1e3 * grid.spacing[a]));
  if (planar_series || header.time)
    set(pixels, "TimeIncrement", header.time ? header.time->spacing : grid.spacing[2]);
  for (int c = 0; c < output.pages_in_plane; ++c) {
    pugi::xml_node channel = pixels.append_child("Channel");
    set(channel, "ID", fmt::format("Channel:0:{}", c));
    const std::vector<std::string>& names = header.values.channel_names;
    if (c < std::ssize(names) && !names[c].empty()) set(channel, "Name", names[c]);
    set(channel, "SamplesPerPixel", output.shape.channels);
  }
  pugi::xml_node block = pixels.append_child("TiffData");
  set(block, "IFD", 0);
  set(block, "PlaneCount", output.planes * output.pages_in_plane);
  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  output.description = text.str();
  output.unit = calibrated ? TiffUnit::centimetre : TiffUnit::none;
  output.resolution = {(calibrated ? 10 : 1) / grid.spacing[0], (calibrated ? 10 : 1) / grid.spacing[1]};
}

}  // namespace voxwarp::io
