#include "formats/meta/meta_fields.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "refuse.h"
#include "core/text.h"

namespace voxwarp::io {
namespace {

// The lengths of MetaIO's arrays.
constexpr std::int64_t kMaxAxes = 10;
constexpr std::size_t kMaxName = 254;

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

/// How many numbers a key takes, or nothing if it takes text.
std::optional<std::int64_t> numbers_in(std::string_view key, std::int64_t axes) {
  if (is_one_of(key, {"TransformMatrix", "Rotation", "Orientation"})) return axes * axes;
  if (is_one_of(key, {"DimSize", "ElementSpacing", "ElementSize", "Offset", "Position", "Origin",
                      "ImagePosition", "CenterOfRotation", "SequenceID"})) {
    return axes;
  }
  if (is_one_of(key, {"NDims", "HeaderSize", "CompressedDataSize", "ElementNumberOfChannels", "ElementMin",
                      "ElementMax", "ID", "ParentID"})) {
    return 1;
  }
  return std::nullopt;
}

}  // namespace

MetaFields::MetaFields(const InputFile& file, LineReader& lines) : file_(file) {
  while (!values_.contains("ElementDataFile")) {
    const std::optional<std::string> line = lines.next();
    const std::size_t mark = line ? line->find_first_of("=:") : std::string::npos;
    if (lines.at_end() && !values_.empty() && !(line && line->starts_with("ElementDataFile"))) {
      refuse_input(file.path(), "is truncated: its header ends before ElementDataFile");
    }
    if (line && line->empty()) continue;
    if (mark > kMaxName) {
      refuse_input(file.path(), "{}",
                   lines.at_end() ? "is truncated, or not a MetaImage file"
                                  : "is not a MetaImage file, or its header is corrupt");
    }
    const std::string_view key = trimmed(std::string_view(*line).substr(0, mark));
    const std::string_view value = trimmed(std::string_view(*line).substr(mark + 1));
    check(key, value);
    values_[std::string(key)] = value;
  }
  if (text("ElementDataFile").empty())
    refuse_input(file.path(), "is truncated: ElementDataFile has no value");
  for (const std::string_view key : {"NDims", "DimSize", "ElementType"}) {
    if (text(key).empty()) refuse_input(file.path(), "has no {} in its header", key);
  }
}

void MetaFields::check(std::string_view key, std::string_view value) const {
  if (value.size() > kMaxName &&
      is_one_of(key, {"ObjectType", "ObjectSubType", "Comment", "Name", "AcquisitionDate", "ElementType"})) {
    refuse_input(file_.path(), "has more than {} characters in {}", kMaxName, key);
  }
  const std::int64_t axes = integer("NDims");
  const std::optional<std::int64_t> count = numbers_in(key, axes);
  if (axes == 0 && (count == 0 || key == "AnatomicalOrientation")) {
    refuse_input(file_.path(), "has {} before NDims in its header", key);
  }
  for (std::int64_t i = 0; i < count.value_or(0); ++i) {
    const std::optional<double> number = to_number(take_word(value));
    if (!number || !std::isfinite(*number)) {
      refuse_input(file_.path(), "needs {} finite number{} for {}", *count, count == 1 ? "" : "s", key);
    }
    if ((key == "NDims" && (*number < 1 || *number > kMaxAxes)) ||
        (key == "DimSize" && (*number < 0 || *number > std::numeric_limits<int>::max()))) {
      refuse_input(file_.path(), "has an impossible {} of {}", key, *number);
    }
  }
}

std::string_view MetaFields::text(std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::string_view() : found->second;
}

bool MetaFields::flag(std::string_view key, bool otherwise) const {
  const std::string_view value = text(key);
  return value.empty() ? otherwise : value[0] == 'T' || value[0] == 't' || value[0] == '1';
}

std::int64_t MetaFields::integer(std::string_view key) const {
  constexpr double kLargest = 1e18;
  std::string_view value = text(key);
  return static_cast<std::int64_t>(std::clamp(to_number(take_word(value)).value_or(0), -kLargest, kLargest));
}

}  // namespace voxwarp::io
