#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>

#include "core/error.h"
#include "params/parameter_file.h"
#include "support/temporary_folder.h"

namespace voxwarp::params {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::TemporaryFolder;

/// Keys and the text of their values.
using Keys = std::map<std::string, std::string>;

/// `changes` first, from line 1, then the rest of `base`. An empty value drops its key.
inline std::string text_of(const Keys& changes, const Keys& base = {}) {
  std::string text;
  for (const Keys* keys : {&changes, &base}) {
    for (const auto& [key, value] : *keys) {
      if (value.empty() || (keys == &base && changes.contains(key))) continue;
      text.append("(").append(key).append(" ").append(value).append(")\n");
    }
  }
  return text;
}

inline Keys required_keys() {
  return {{"Transform", "AffineTransform"},
          {"Metric", "AdvancedMattesMutualInformation"},
          {"Optimizer", "AdaptiveStochasticGradientDescent"},
          {"ImageSampler", "RandomCoordinate"}};
}

inline ParameterFile read_bytes_as(const std::string& name, const std::string& bytes, int dimension = 3) {
  const TemporaryFolder folder;
  return read_parameter_file(folder.write(name, bytes), dimension);
}

inline ParameterFile read_with(const Keys& changes, int dimension = 3) {
  return read_bytes_as("p.txt", text_of(changes, required_keys()), dimension);
}

/// The message of the InputError that `action` throws.
template <class Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const InputError& error) {
    std::string message = error.what();
    EXPECT_EQ(message.find_first_of("\r\n"), std::string::npos) << message;
    return message;
  }
  return "no error";
}

inline std::string error_with(const Keys& changes, int dimension = 3) {
  return error_of([&] { read_with(changes, dimension); });
}

}  // namespace voxwarp::params
