// Every component that elastix knows, and what it is here. docs/parameters.md is generated from this table.
#pragma once

#include <span>
#include <variant>

#include "options/keys.h"
#include "registration/options.h"
#include "syntax/document.h"

namespace voxwarp::params {

/// The components that no option type has a kind for.
enum class Part {
  single_metric,
  multi_metric,
  spline,
  recursive_spline,
  kernel_spline,
  field,
  itk_file,
  bending_energy,
  rigidity,
  multi_input_sampler,
  ray_cast,
  resampler,
};

using Meaning = std::variant<Part, LinearKind, SimilarityKind, OptimizerKind, SamplerKind, InterpolatorKind,
                             PyramidKind, ComparisonKind>;

struct Component {
  Role role;
  std::string_view name;
  Meaning meaning;
};

struct UnbuiltComponent {
  Role role;
  std::string_view name;
  std::string_view nearest;  ///< The built one that is most like it.
};

struct SeriesComponent {
  Role role;
  std::string_view name;
  std::string_view for_frame;  ///< The built one whose keys it has.
};

/// The first of a role is its default or, where elastix has none, the example in messages.
std::span<const Component> built_components();
std::span<const UnbuiltComponent> unbuilt_components();
std::span<const SeriesComponent> series_components();

/// Throws IsForSeries.
[[noreturn]] void refuse_series(const Document& document, const Entry& entry);

/// The components that the file names for a role, or the default: never none.
std::vector<Meaning> read_components(const Document& document, Role role);
/// For a role that has one component, which the file may repeat.
Meaning read_component(const Document& document, Role role);

std::string_view component_name(Role role, const Meaning& meaning);

}  // namespace voxwarp::params
