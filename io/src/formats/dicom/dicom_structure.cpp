// An element is a tag, two letters for its form unless the syntax is implicit, a length and a value.
// Sequences, their items and compressed pixels may end at a delimiter instead of having a length (DICOM part
// 5, chapter 7).
#include "formats/dicom/dicom_structure.h"

#include <algorithm>
#include <array>

#include "refuse.h"
#include "files/zlib_inflater.h"

namespace voxwarp::io {
namespace {

constexpr std::int64_t kPreambleBytes = 128;
constexpr std::string_view kDicomSignature = "DICM";
constexpr std::uint32_t kUndefinedLength = 0xffffffff;
constexpr std::uint32_t kMetaClass = 0x0002'0002, kMetaSyntax = 0x0002'0010, kPixelData = 0x7fe0'0010,
                        kItem = 0xfffe'e000, kItemEnd = 0xfffe'e00d, kSequenceEnd = 0xfffe'e0dd;

bool has_preamble(const InputFile& file) { return file.text(kPreambleBytes, 4) == kDicomSignature; }

bool names_a_form(std::string_view letters) {
  constexpr std::string_view kForms =
      "AE AS AT CS DA DS DT FD FL IS LO LT OB OD OF OL OV OW PN SH SL SQ SS ST SV TM UC UI UL UN UR US UT UV";
  return letters.size() == 2 && letters.find(' ') == std::string_view::npos &&
         kForms.find(letters) != std::string_view::npos;
}

bool has_long_length(std::string_view form) {
  return std::string_view("OB OD OF OL OV OW SQ SV UC UN UR UT UV").find(form) != std::string_view::npos;
}

/// CT, MR, PET, radiographs and secondary captures, with the enhanced forms of the first two.
bool is_image_class(std::string_view uid) {
  constexpr std::string_view kRoot = "1.2.840.10008.5.1.4.1.1.";
  constexpr std::array<std::string_view, 8> kImages{"1", "1.1", "2", "2.1", "4", "4.1", "7", "128"};
  return uid.starts_with(kRoot) && (std::ranges::count(kImages, uid.substr(kRoot.size())) != 0 ||
                                    uid.substr(kRoot.size()).starts_with("7."));
}

struct Element {
  std::uint32_t tag;
  std::uint32_t length;
  std::string form;  ///< Empty if implicit.
  std::int64_t value;
};

class DicomWalk {
 public:
  explicit DicomWalk(const InputFile& file) : file_(file), at_(has_preamble(file) ? kPreambleBytes + 4 : 0) {}

  DicomExtent run() {
    DicomExtent extent;
    std::string syntax;
    explicit_ = is_explicit_here();
    while (file_.text(at_, 2) == std::string_view("\2\0", 2)) {
      const Element element = next();
      if (element.tag == kMetaSyntax) syntax = uid_in(element);
      if (element.tag == kMetaClass) extent.should_have_pixels = is_image_class(uid_in(element));
    }
    require(1);
    if (syntax == "1.2.840.10008.1.2.1.99") {
      check_deflated();
      return {.has_pixels = true};
    }
    explicit_ = is_explicit_here();
    big_endian_ = syntax == "1.2.840.10008.1.2.2" || (syntax.empty() && file_.text(at_, 1)[0] == 0);
    while (at_ < file_.size() && !extent.has_pixels) {
      const Element element = next();
      if (element.tag >> 16 == kItem >> 16) corrupt();
      check_contents(element, 0);
      extent.has_pixels = element.tag == kPixelData;
      if (extent.has_pixels && element.length != kUndefinedLength) extent.pixel_bytes = element.length;
    }
    return extent;
  }

 private:
  bool is_explicit_here() const { return names_a_form(file_.text(at_ + 4, 2)); }

  std::string uid_in(const Element& element) const {
    std::string uid = file_.text(element.value, std::min<std::int64_t>(element.length, 64));
    return uid.erase(std::min(uid.find_first_of(std::string_view("\0 ", 2)), uid.size()));
  }

  void require(std::int64_t count) const {
    if (at_ + count > file_.size())
      refuse_input(file_.path(), "is truncated: an element reaches past its {} bytes", file_.size());
  }

  [[noreturn]] void corrupt() const {
    refuse_input(file_.path(), "is corrupt: its DICOM elements are out of step near byte {}", at_);
  }

  std::uint32_t number(std::string_view bytes) const {
    std::uint32_t value = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      value = value << 8 | static_cast<unsigned char>(bytes[big_endian_ ? i : bytes.size() - 1 - i]);
    }
    return value;
  }

  /// Moves past the element, or only past its start if it has no length.
  Element next() {
    require(8);
    const std::string start = file_.text(at_, 12);
    Element element{number(start.substr(0, 2)) << 16 | number(start.substr(2, 2)),
                    number(start.substr(4, 4))};
    std::int64_t start_bytes = 8;
    if (explicit_ && element.tag >> 16 != kItem >> 16) {
      element.form = start.substr(4, 2);
      if (!names_a_form(element.form)) corrupt();
      start_bytes = has_long_length(element.form) ? 12 : 8;
      require(start_bytes);
      element.length = number(start_bytes == 12 ? start.substr(8, 4) : start.substr(6, 2));
    }
    const std::int64_t bytes = start_bytes + (element.length == kUndefinedLength ? 0 : element.length);
    require(bytes);
    element.value = at_ + start_bytes;
    at_ += bytes;
    return element;
  }

  /// Walks the items of a sequence, or the elements of an item, and ends up after them.
  void check_contents(const Element& parent, int depth) {
    constexpr int kMostDepth = 64;
    const bool delimited = parent.length == kUndefinedLength;
    if (!delimited && parent.form != "SQ" && parent.tag != kItem) return;
    if (depth > kMostDepth) corrupt();
    const bool was_explicit = explicit_;
    if (parent.form == "UN") explicit_ = false;
    const std::int64_t end = delimited ? file_.size() + 1 : at_;
    for (at_ = parent.value; at_ < end;) {
      const Element element = next();
      if (delimited && element.tag == (parent.tag == kItem ? kItemEnd : kSequenceEnd)) break;
      if (parent.tag == kItem ? element.tag >> 16 == kItem >> 16 : element.tag != kItem) corrupt();
      if (parent.tag != kPixelData) check_contents(element, depth + 1);
    }
    if (at_ > end) corrupt();
    explicit_ = was_explicit;
  }

  void check_deflated() const {
    const std::string packed = file_.text(at_, std::numeric_limits<uInt>::max());
    ZlibInflater inflater(ZlibInflater::kBareDeflate);
    inflater.stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    inflater.stream.avail_in = static_cast<uInt>(packed.size());
    std::array<Bytef, 1 << 14> dropped;
    for (int status = Z_OK; status != Z_STREAM_END;) {
      inflater.stream.next_out = dropped.data();
      inflater.stream.avail_out = dropped.size();
      status = inflate(&inflater.stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END) {
        refuse_input(file_.path(), "is truncated or corrupt: its compressed data do not end properly");
      }
    }
  }

  const InputFile& file_;
  std::int64_t at_;
  bool explicit_ = true;
  bool big_endian_ = false;
};

}  // namespace

bool starts_as_dicom(const InputFile& file) {
  const std::string start = file.text(0, 8);
  const auto group_is = [&](std::size_t low) {
    return (start[low] == 2 || start[low] == 8) && start[1 - low] == 0;
  };
  return has_preamble(file) ||
         (start.size() == 8 && ((group_is(0) && start[3] == 0) || (group_is(1) && start[2] == 0)) &&
          (names_a_form(start.substr(4, 2)) || start.substr(5) == std::string(3, '\0')));
}

DicomExtent check_dicom(const InputFile& file) {
  if (!starts_as_dicom(file)) {
    refuse_input(
        file.path(), "{}",
        file.size() < kPreambleBytes + 4 ? "is truncated, or not a DICOM file" : "is not a DICOM file");
  }
  return DicomWalk(file).run();
}

}  // namespace voxwarp::io
