// ITK's types of transform, to and from links.
#pragma once

#include "core/transform.h"
#include "record.h"
#include "source_file.h"

namespace voxwarp::exchange {

/// A record whose type has been taken apart.
struct TypedRecord {
  const SourceFile& file;
  const Record& record;
  std::string name;  ///< Such as "Affine": without "Transform", or 3D Slicer's "Inverse".
  bool inverse = false;
  int dimension = 3;
  int order = 3;  ///< Of a B-spline.

  [[noreturn]] void refuse(std::string_view problem) const {
    file.refuse("{} {}", excerpt(record.type), problem);
  }
  void expect_parameters(std::size_t count) const { expect("parameters", record.parameters.size(), count); }
  void expect_fixed(std::size_t count) const { expect("fixed parameters", record.fixed.size(), count); }

 private:
  void expect(std::string_view what, std::size_t found, std::size_t count) const {
    if (found != count) refuse(fmt::format("has {} {}, and needs {}", found, what, count));
  }
};

inline std::string type_name(std::string_view name, int dimension) {
  return fmt::format("{0}Transform_double_{1}_{1}", name, dimension);
}

/// Each gives nothing for a type that is not its own. Neither heeds `inverse`.
std::optional<LinearLink> linear_link(const TypedRecord& typed);
std::optional<Link> warping_link(const TypedRecord& typed, std::vector<std::string>& warnings);

Record linear_record(const LinearLink& link);
/// What keeps ITK from holding this link, if anything does.
std::optional<std::string_view> obstacle(const Link& link);
/// Of a link that is not linear and has no obstacle. The warning is for types that few programs read.
Record warping_record(const Link& link, std::optional<std::string>& warning);

}  // namespace voxwarp::exchange
