// "#Insight Transform File V1.0", then for each transform the lines Transform, Parameters and
// FixedParameters.
#include <charconv>

#include "records.h"

namespace voxwarp::exchange {
namespace {

std::vector<double> numbers_of(const SourceFile& file, int line, std::string_view text) {
  std::vector<double> numbers;
  for (std::string_view word; !(word = take_word(text)).empty();) {
    const std::optional<double> number = finite_number(word);
    if (!number) file.refuse("line {}: {} is not a finite number", line, excerpt(word));
    numbers.push_back(*number);
  }
  return numbers;
}

void append_numbers(std::string& text, std::string_view tag, const std::vector<double>& numbers) {
  text.append(tag).append(":");
  std::array<char, 32> digits{' '};
  for (const double number : numbers) {
    text.append(digits.data(), std::to_chars(digits.data() + 1, digits.data() + digits.size(), number).ptr);
  }
  text += '\n';
}

}  // namespace

bool starts_as_text_records(std::string_view start) {
  for (start = without_byte_order_mark(start); !start.empty();) {
    std::string_view line = take_line(start);
    if (line.starts_with("#Insight Transform File")) return true;
    const std::string_view word = take_word(line);
    if (!word.empty() && !word.starts_with('#')) return word.starts_with("Transform:");
  }
  return false;
}

std::vector<Record> read_text_records(const SourceFile& file, std::vector<std::string>& warnings) {
  const std::string bytes = file.read();
  if (bytes.find('\0') != std::string::npos) {
    file.refuse("holds a NUL byte, so it is UTF-16 or not text; save it as UTF-8");
  }
  std::vector<Record> records;
  bool needs_parameters = false;
  bool needs_fixed = false;
  const auto check_whole = [&] {
    if ((!needs_parameters && !needs_fixed) || records.back().type.starts_with("CompositeTransform")) return;
    file.refuse("{} has no {} line; is the file cut short?", excerpt(records.back().type),
                needs_parameters ? "Parameters" : "FixedParameters");
  };
  std::string_view text = without_byte_order_mark(bytes);
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    std::string_view head = line.substr(0, line.find(':'));
    std::string_view value = line.substr(std::min(head.size() + 1, line.size()));
    const std::string_view tag = take_word(head);
    if (tag.starts_with('#') || (tag.empty() && value.empty())) continue;
    if (tag == "Transform") {
      check_whole();
      records.push_back({std::string(take_word(value))});
      needs_parameters = needs_fixed = true;
    } else if (tag == "Parameters" && std::exchange(needs_parameters, false)) {
      records.back().parameters = numbers_of(file, number, value);
    } else if (tag == "FixedParameters" && std::exchange(needs_fixed, false)) {
      records.back().fixed = numbers_of(file, number, value);
    } else {
      file.refuse(
          "line {}: {} is out of place; ITK's text has Transform:, then Parameters: and FixedParameters:",
          number, excerpt(line));
    }
  }
  check_whole();
  if (!records.empty() && bytes.back() >= '0' && bytes.back() <= '9') {
    warnings.push_back(
        file.message("the last line has no end; if the file was cut short, its last number is wrong"));
  }
  return records;
}

std::string format_text_records(const std::vector<Record>& records) {
  std::string text = "#Insight Transform File V1.0\n";
  for (std::size_t i = 0; i < records.size(); ++i) {
    text += fmt::format("#Transform {}\nTransform: {}\n", i, records[i].type);
    if (records[i].parameters.empty()) continue;
    append_numbers(text, "Parameters", records[i].parameters);
    append_numbers(text, "FixedParameters", records[i].fixed);
  }
  return text;
}

}  // namespace voxwarp::exchange
