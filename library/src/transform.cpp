#include <fmt/core.h>

#include "core/limits.h"
#include "core/parallel.h"
#include "exchange/chains.h"
#include "job/image_reading.h"
#include "job/transform_input.h"
#include "results/transform_export.h"

namespace voxwarp {
namespace {

TransformData data_of(params::TransformFile file) {
  return {.chain = std::move(file.chain),
          .dimension = file.dimension,
          .from = file.grid,
          .onto = file.spaces.moving_grid,
          .result = file.result,
          .warnings = file.warnings,
          .from_space = file.spaces.fixed,
          .onto_space = file.spaces.moving};
}

TransformData with_float_results(Chain chain, int dimension) {
  return {.chain = std::move(chain),
          .dimension = dimension,
          .result = {.warp = {.pixel_type = PixelType::float32}}};
}

std::shared_ptr<Field> field_of(const Grid& grid, const std::function<float(std::int64_t, int)>& component) {
  auto field = std::make_shared<Field>(grid);
  for (std::int64_t i = 0; i < grid.count(); ++i)
    field->vectors[i] = {component(i, 0), component(i, 1), grid.dimension == 3 ? component(i, 2) : 0, 0};
  return field;
}

Chain sampled_as_field(const TransformData& data) {
  if (!data.from) {
    throw InputError(
        "the transform must be sampled as a field, but has no geometry; use Context::sample and "
        "Transform::from_field");
  }
  std::vector<float> vectors(data.from->count() * data.dimension);
  Context({.device = Device::cpu})
      .sample(Internals::transform(data), Quantity::displacement, {vectors.data(), geometry_of(*data.from)});
  return {
      {FieldLink{field_of(as_seen(*data.from, data.result.use_direction_cosines),
                          [&](std::int64_t i, int axis) { return vectors[i * data.dimension + axis]; })}}};
}

}  // namespace

Chain TransformData::forward_chain() const { return inverted ? sampled_as_field(*this) : chain; }

Point Transform::Contents::map(const Point& point) const {
  std::call_once(prepared_, [this] {
    if (inverted) {
      mapper_ = PointInverter(chain, dimension);
    } else {
      mapper_ = PointMapper(chain);
    }
  });
  return mapper_(point);
}

Transform::Transform(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Transform Transform::affine(int dimension, const Matrix& matrix, const Coordinates& offset) {
  if (dimension != 2 && dimension != 3)
    throw InputError(fmt::format("a transform has 2 or 3 dimensions, not {}", dimension));
  const Affine map{matrix_of(matrix, dimension), point_of(offset, dimension).mm};
  if (!map.matrix.allFinite() || !map.offset.allFinite())
    throw InputError("an affine transform has a number that is not finite");
  return Internals::transform(with_float_results({{affine_link(map, dimension)}}, dimension));
}

Transform Transform::from_field(const ImageView& displacements) {
  auto& view = Internals::of(displacements);
  const int dimension = view.grid.dimension;
  if (view.channel_count != dimension) {
    throw InputError(fmt::format("a {0}D displacement field needs {0} channels, and this has {1}", dimension,
                                 view.channel_count));
  }
  TransformData data = with_float_results({}, dimension);
  const Channels channels = view.channels_as(PixelType::float32, true, data.warnings);
  data.chain = {
      {FieldLink{field_of(view.grid, [&](std::int64_t i, int axis) { return channels[axis]->voxels[i]; })}}};
  data.from = view.grid;
  return Internals::transform(std::move(data));
}

Transform Transform::from_maps(const std::vector<ParameterMap>& maps) {
  std::vector<params::KeyValues> chain;
  chain.reserve(maps.size());
  for (const ParameterMap& map : maps) chain.push_back({fmt::format("transform map {}", chain.size()), map});
  return Internals::transform(data_of(params::parse_transforms(chain)));
}

Transform Transform::load(const std::filesystem::path& file) {
  if (file.empty()) throw InputError("the name of the transform's file is empty");
  return Internals::transform(library::load_transform(file).of_pair());
}

std::vector<std::string> Transform::save(const std::filesystem::path& file) const {
  using library::ResultsFolder;
  std::error_code absent;
  const bool to_folder = fs::is_directory(file, absent);
  if (!to_folder && !library::names_transform_file(file)) {
    throw OutputError(
        file.string() +
        ": a transform's name must end in .txt or .toml for elastix, or in .tfm, .h5 or .mat for ITK");
  }
  if (!to_folder && file.has_parent_path() && !fs::is_directory(file.parent_path(), absent))
    throw OutputError(file.string() + ": cannot be written: its folder does not exist");
  ResultsFolder folder(to_folder ? file : file.parent_path(),
                       to_folder ? ResultsFolder::Role::transform : ResultsFolder::Role::side_files);
  folder.open();
  // An inverse that is not linear is saved as one field.
  const std::size_t links = contents_->inverted ? 1 : contents_->chain.size();
  if (const auto later = to_folder ? library::numbered_file(file, links) : std::nullopt) {
    throw OutputError(later->string() +
                      " would pass for the end of this shorter chain; delete it, or choose another folder");
  }
  return folder.naming_files([&] {
    Warnings warnings = library::stage_transform(
        *contents_, to_folder ? "TransformParameters.txt" : file.filename().string(), to_folder, folder);
    append(warnings, folder.settle());
    folder.commit();
    return warnings;
  });
}

std::vector<ParameterMap> Transform::to_maps() const {
  const Contents& own = *contents_;
  const Grid grid = own.from.value_or(Grid{own.dimension, {0, 0, own.dimension == 3 ? 0 : 1}});
  std::vector<ParameterMap> maps;
  for (const Link& link : own.chain) {
    if (own.inverted || (is_a<FieldLink>(link) && std::get<FieldLink>(link.shape).file.empty())) {
      throw InputError(
          "a field has no parameter map until a file holds it; save the transform, and load it again");
    }
    maps.push_back(params::transform_key_values(link, grid, own.result).values);
  }
  return maps;
}

int Transform::dimension() const { return contents_->dimension; }
bool Transform::is_linear() const { return voxwarp::is_linear(contents_->chain); }
bool Transform::casts_rays() const { return contents_->result.warp.rays.has_value(); }
double Transform::outside() const { return contents_->result.warp.default_value; }

std::optional<Geometry> Transform::geometry() const {
  return contents_->from ? std::optional(geometry_of(*contents_->from)) : std::nullopt;
}

Coordinates Transform::map(const Coordinates& point) const {
  return coordinates_of(contents_->map(point_of(point, dimension())));
}

std::vector<Coordinates> Transform::map(const std::vector<Coordinates>& points) const {
  std::vector<Coordinates> mapped(points.size());
  parallel_for(std::ssize(points), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) mapped[i] = map(points[i]);
  });
  return mapped;
}

void Transform::warp(const ImageView& moving, const ImageTarget& target, const WarpSettings& settings) const {
  Context().warp(*this, moving, target, settings);
}

ReadSettings Transform::reading_for(const fs::path& file, bool is_moving) const {
  library::HeaderCache headers;
  return library::read_to_suit(file, headers, *contents_, is_moving, Dialect::voxwarp).reading;
}

Transform Transform::inverse() const {
  TransformData data = *contents_;
  const Affine back = inverse_linear_part(data.chain);
  data.swap_sides();
  if (is_linear()) {
    const Point centre = map_point(data.chain, std::get<LinearLink>(data.chain.front().shape).centre);
    data.chain = {{affine_link(back, data.dimension, centre)}};
  } else {
    data.inverted = !data.inverted;
  }
  return Internals::transform(std::move(data));
}

Transform Transform::then(const Transform& next) const {
  const Contents& second = *next.contents_;
  if (second.dimension != dimension())
    throw InputError(fmt::format("a {}D transform cannot follow a {}D one", second.dimension, dimension()));
  TransformData data = *contents_;
  data.chain = data.forward_chain();
  data.inverted = false;
  // An added link takes the input of its own chain, which is no longer the start.
  std::optional<Chain> links = exchange::without_addition(second.forward_chain(), second.dimension);
  if (!links) links = sampled_as_field(second);
  data.chain.insert(data.chain.end(), links->begin(), links->end());
  if (std::ssize(data.chain) > kMaxChainLinks)
    throw InputError(fmt::format("a chain has at most {} transforms", kMaxChainLinks));
  data.onto = second.onto;
  data.onto_space = second.onto_space;
  data.warnings.insert(data.warnings.end(), second.warnings.begin(), second.warnings.end());
  return Internals::transform(std::move(data));
}

}  // namespace voxwarp
