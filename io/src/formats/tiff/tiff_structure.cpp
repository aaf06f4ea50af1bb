// A page is a count, that many entries and the offset of the next page. An entry is a tag, a type, a count,
// and the values or their offset (TIFF 6.0, section 2). BigTIFF has 8 bytes for each count and offset.
#include "formats/tiff/tiff_structure.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "refuse.h"

namespace voxwarp::io {
namespace {

using Number = std::uint64_t;

constexpr Number kClassic = 42, kBig = 43;
constexpr Number kStripOffsets = 273, kStripLengths = 279, kTileOffsets = 324, kTileLengths = 325;
/// By type; 0 for those that have no meaning.
constexpr std::array<Number, 19> kValueBytes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};

class TiffWalk {
 public:
  explicit TiffWalk(const InputFile& file) : file_(file) {
    const std::string start = bytes(0, 4, 1);
    big_endian_ = start.starts_with("MM");
    const Number version = decode(start.substr(2));
    if ((!big_endian_ && !start.starts_with("II")) || (version != kClassic && version != kBig)) {
      refuse_input(file.path(), "is not a TIFF file");
    }
    word_ = version == kBig ? 8 : 4;
  }

  Number first_page() const { return decode(bytes(word_, 1, word_)); }

  /// Returns the offset of the next page, or 0.
  Number check_page(Number page) const {
    const Number count_bytes = word_ == 8 ? 8 : 2;
    const Number entry_bytes = 4 + 2 * word_;
    const std::string entries = bytes(page + count_bytes, decode(bytes(page, 1, count_bytes)), entry_bytes);
    std::vector<Number> offsets;
    std::vector<Number> lengths;
    for (Number at = 0; at < entries.size(); at += entry_bytes) {
      const std::string_view entry = std::string_view(entries).substr(at, entry_bytes);
      const Number tag = decode(entry.substr(0, 2));
      const Number type = decode(entry.substr(2, 2));
      const Number width = type < kValueBytes.size() ? kValueBytes[type] : 0;
      if (width == 0) continue;
      const Number count = decode(entry.substr(4, word_));
      const Number values =
          count <= word_ / width ? page + count_bytes + at + 4 + word_ : decode(entry.substr(4 + word_));
      require(values, count, width);
      if (tag == kStripOffsets || tag == kTileOffsets) offsets = numbers(values, count, width);
      if (tag == kStripLengths || tag == kTileLengths) lengths = numbers(values, count, width);
    }
    for (std::size_t i = 0; i < std::min(offsets.size(), lengths.size()); ++i)
      require(offsets[i], lengths[i], 1);
    return decode(bytes(page + count_bytes + entries.size(), 1, word_));
  }

 private:
  void require(Number offset, Number count, Number width) const {
    const auto size = static_cast<Number>(file_.size());
    if (offset > size || count > (size - offset) / width) {
      refuse_input(file_.path(), "is truncated: a page reaches past its {} bytes", size);
    }
  }

  std::string bytes(Number offset, Number count, Number width) const {
    require(offset, count, width);
    return file_.text(static_cast<std::int64_t>(offset), static_cast<std::int64_t>(count * width));
  }

  Number decode(std::string_view digits) const {
    Number value = 0;
    for (std::size_t i = 0; i < digits.size(); ++i) {
      value = value << 8 | static_cast<unsigned char>(digits[big_endian_ ? i : digits.size() - 1 - i]);
    }
    return value;
  }

  std::vector<Number> numbers(Number offset, Number count, Number width) const {
    const std::string all = bytes(offset, count, width);
    std::vector<Number> values(count);
    for (Number i = 0; i < count; ++i) values[i] = decode(std::string_view(all).substr(i * width, width));
    return values;
  }

  const InputFile& file_;
  bool big_endian_ = false;
  Number word_ = 4;
};

}  // namespace

void check_tiff(const InputFile& file) {
  const TiffWalk walk(file);
  std::set<Number> seen;
  for (Number page = walk.first_page(); page != 0; page = walk.check_page(page)) {
    if (!seen.insert(page).second) refuse_input(file.path(), "is corrupt: its pages form a loop");
  }
  if (seen.empty()) refuse_input(file.path(), "is truncated: it has no pages");
}

}  // namespace voxwarp::io
