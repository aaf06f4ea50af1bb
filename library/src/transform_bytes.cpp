// A transform as bytes: a signature, a few flags and grids, each link's parameter map, and then the fields,
// for which the maps have stand-ins. Numbers are in the machine's byte order.
#include <cstring>

#include "contents.h"
#include "exchange/chains.h"

namespace voxwarp {
namespace {

constexpr std::string_view kBytesSignature = "voxwarp transform 1\n";

class Packer {
 public:
  void raw(const void* from, std::size_t count) { bytes.append(static_cast<const char*>(from), count); }
  void number(std::size_t value) { raw(&value, sizeof value); }
  void text(const std::string& value) {
    number(value.size());
    bytes += value;
  }
  void texts(const std::vector<std::string>& values) {
    number(values.size());
    for (const std::string& value : values) text(value);
  }
  void grid(const std::optional<Grid>& value) {
    number(value ? value->dimension : 0);
    if (!value) return;
    const Geometry geometry = geometry_of(*value);
    const auto put = [&](const auto&... parts) { (raw(&parts, sizeof parts), ...); };
    put(geometry.size, geometry.spacing, geometry.origin, geometry.direction);
  }

  std::string bytes{kBytesSignature};
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {
    require(take(kBytesSignature.size()) == kBytesSignature);
  }

  static void require(bool sound) {
    if (!sound) throw InputError("the bytes of a transform are damaged, or come from a later voxwarp");
  }
  bool done() const { return rest_.empty(); }
  std::string_view take(std::size_t count) {
    require(count <= rest_.size());
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  std::size_t number() {
    std::size_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number())); }
  std::vector<std::string> texts() {
    std::vector<std::string> values;
    for (std::size_t left = number(); left > 0; --left) values.push_back(text());
    return values;
  }
  std::optional<Grid> grid() {
    Geometry geometry{.dimension = static_cast<int>(number())};
    if (geometry.dimension == 0) return std::nullopt;
    const auto get = [&](auto&... parts) {
      (std::memcpy(&parts, take(sizeof parts).data(), sizeof parts), ...);
    };
    get(geometry.size, geometry.spacing, geometry.origin, geometry.direction);
    return grid_of(geometry);
  }

 private:
  std::string_view rest_;
};

FieldLink unpack_field(Unpacker& in, int dimension) {
  const std::size_t order = in.number();
  const std::optional<Grid> grid = in.grid();
  Unpacker::require(order <= 1 && grid && grid->dimension == dimension);
  const std::string_view bytes = in.take(grid->count() * sizeof(Field::Vector));
  const auto field = std::make_shared<Field>(*grid);
  std::memcpy(field->vectors.data(), bytes.data(), bytes.size());
  for (const Field::Vector& vector : field->vectors.span())
    Unpacker::require(std::isfinite(vector[0]) && std::isfinite(vector[1]) && std::isfinite(vector[2]));
  return {field, static_cast<int>(order)};
}

}  // namespace

std::string Transform::to_bytes() const {
  const Contents& own = *contents_;
  Packer out;
  out.number(own.inverted ? 1 : 0);
  out.number(own.is_itk ? 1 : 0);
  out.grid(own.from);
  out.grid(own.onto);
  out.texts(own.warnings);

  TransformData plain{.chain = own.chain, .dimension = own.dimension, .result = own.result};
  for (Link& link : plain.chain) {
    if (is_a<FieldLink>(link)) link.shape = LinearLink::identity(LinearKind::translation, own.dimension);
  }
  out.number(plain.chain.size());
  for (const ParameterMap& map : Internals::transform(std::move(plain)).to_maps()) {
    out.number(map.size());
    for (const auto& [key, values] : map) {
      out.text(key);
      out.texts(values);
    }
  }

  for (const Link& link : own.chain) {
    const auto* field = std::get_if<FieldLink>(&link.shape);
    out.number(field != nullptr ? 1 : 0);
    if (field == nullptr) continue;
    out.number(field->order);
    out.grid(field->field->grid);
    out.raw(field->field->vectors.data(), field->field->vectors.span().size_bytes());
  }
  return std::move(out.bytes);
}

Transform Transform::from_bytes(std::string_view bytes) {
  Unpacker in(bytes);
  const bool inverted = in.number() != 0;
  const bool is_itk = in.number() != 0;
  const std::optional<Grid> from = in.grid();
  const std::optional<Grid> onto = in.grid();
  const std::vector<std::string> warnings = in.texts();

  std::vector<ParameterMap> maps;
  for (std::size_t links = in.number(); links > 0; --links) {
    ParameterMap& map = maps.emplace_back();
    for (std::size_t keys = in.number(); keys > 0; --keys) {
      const std::string key = in.text();
      map[key] = in.texts();
    }
  }
  TransformData data = *from_maps(maps).contents_;
  for (Link& link : data.chain) {
    if (in.number() != 0) link.shape = unpack_field(in, data.dimension);
  }
  Unpacker::require(in.done());
  data.inverted = inverted;
  data.is_itk = is_itk;
  data.from = from;
  data.onto = onto;
  data.warnings = warnings;
  return Internals::transform(std::move(data));
}

}  // namespace voxwarp
