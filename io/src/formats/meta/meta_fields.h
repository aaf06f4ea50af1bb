#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "files/input_file.h"
#include "files/line_reader.h"

namespace voxwarp::io {

/// The `key = value` lines of a MetaImage header. Construction refuses what MetaIO would print complaints
/// about, misread or overrun its buffers on, and leaves `lines` just after the header.
class MetaFields {
 public:
  MetaFields(const InputFile& file, LineReader& lines);

  /// Empty if the key is absent.
  std::string_view text(std::string_view key) const;
  bool flag(std::string_view key, bool otherwise) const;
  /// 0 if the key is absent.
  std::int64_t integer(std::string_view key) const;

 private:
  void check(std::string_view key, std::string_view value) const;

  const InputFile& file_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace voxwarp::io
