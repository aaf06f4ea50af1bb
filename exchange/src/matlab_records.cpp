// MATLAB's level 4 format. A transform is two column vectors: one named after its type, then "fixed". A
// vector starts with five 32-bit integers: a code, the rows, the columns, whether it is complex, and the
// name's length.
#include <cstdint>

#include "records.h"

namespace voxwarp::exchange {
namespace {

/// The digits of a code. The hundreds give the order of storage, which is nothing to a vector.
constexpr std::uint32_t kBigEndianCode = 1000;
constexpr std::uint32_t kFloatCode = 10;

struct Variable {
  std::string name;
  std::vector<double> values;
};

Variable take_variable(const SourceFile& file, std::string_view& bytes) {
  std::array<std::uint32_t, 5> header{};
  if (bytes.size() < sizeof(header)) file.refuse("is cut short");
  // Where the code is 0, only the length of the name shows the byte order.
  const std::endian order = bytes[16] == 0 ? std::endian::big : std::endian::little;
  for (std::uint32_t& field : header) field = take_binary<std::uint32_t>(bytes, order);
  const auto [code, rows, columns, complex, name_bytes] = header;
  const bool single = code % 100 == kFloatCode;
  if (code >= 2 * kBigEndianCode || (code % 100 != 0 && !single) || complex != 0 ||
      std::min(rows, columns) > 1) {
    file.refuse("is damaged, or is not a transform of ITK or ANTs");
  }
  const std::uint64_t count = std::uint64_t{rows} * columns;
  if (bytes.size() < name_bytes + count * (single ? sizeof(float) : sizeof(double)))
    file.refuse("is cut short");
  const std::string_view name = bytes.substr(0, name_bytes);
  Variable variable{std::string(name.substr(0, name.find('\0'))), std::vector<double>(count)};
  bytes.remove_prefix(name_bytes);
  for (double& value : variable.values) {
    value = single ? take_binary<float>(bytes, order) : take_binary<double>(bytes, order);
  }
  return variable;
}

void append_variable(std::string& bytes, const std::string& name, const std::vector<double>& values,
                     bool single) {
  for (const std::size_t field :
       std::array<std::size_t, 5>{single ? kFloatCode : 0, values.size(), 1, 0, name.size() + 1}) {
    append_binary(bytes, static_cast<std::uint32_t>(field), std::endian::little);
  }
  bytes.append(name).push_back('\0');
  for (const double value : values) {
    single ? append_binary(bytes, static_cast<float>(value), std::endian::little)
           : append_binary(bytes, value, std::endian::little);
  }
}

}  // namespace

std::vector<Record> read_matlab_records(const SourceFile& file) {
  const std::string whole = file.read();
  std::string_view bytes = whole;
  if (bytes.starts_with("MATLAB")) {
    file.refuse("is in a later format of MATLAB than ITK's and ANTs' transforms; save it with -v4");
  }
  if (std::string_view text = bytes; finite_number(take_word(text)))
    file.refuse("is a matrix in text, and not a transform of ITK or ANTs; see voxwarp convert --from");
  std::vector<Record> records;
  while (!bytes.empty()) {
    Variable first = take_variable(file, bytes);
    Variable second = take_variable(file, bytes);
    if (first.name == "fixed") std::swap(first, second);
    records.push_back({std::move(first.name), std::move(first.values), std::move(second.values)});
  }
  return records;
}

std::string format_matlab_record(const Record& record, bool single) {
  std::string bytes;
  append_variable(bytes, record.type, record.parameters, single);
  append_variable(bytes, "fixed", record.fixed, single);
  return bytes;
}

}  // namespace voxwarp::exchange
