#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "exchange/chains.h"
#include "exchange/itk_transform.h"
#include "records.h"
#include "types.h"

namespace voxwarp::exchange {
namespace {

/// Enough of a file to tell its format.
constexpr std::size_t kStartBytes = 4096;
/// Products of such numbers stay far inside double, and sums inside float.
constexpr double kLargestNumber = 1e15;

std::vector<Record> read_records(const SourceFile& file, std::vector<std::string>& warnings) {
  const std::string start = file.read(kStartBytes);
  if (start.empty()) file.refuse("is empty");
  if (starts_as_hdf5(start)) return read_hdf5_records(file);
  const std::string ending = extension_of(file.path());
  if (!starts_as_text_records(start)) {
    if (ending == ".mat") return read_matlab_records(file);
    if (ending == ".h5" || ending == ".hdf5") file.refuse("is not an HDF5 file");
  }
  return read_text_records(file, warnings);
}

/// A type reads <name>Transform_<float or double>_<dimension>_<dimension>, and then perhaps _<order>.
TypedRecord take_apart(const SourceFile& file, const Record& record) {
  TypedRecord typed{file, record};
  std::string_view rest = record.type;
  const auto take = [&rest](std::string_view word) {
    const bool found = rest.starts_with(word);
    if (found) rest.remove_prefix(word.size());
    return found;
  };
  typed.inverse = take("Inverse");
  typed.name = rest.substr(0, rest.find("Transform"));
  rest.remove_prefix(typed.name.size());
  if (!(take("TransformBase") || take("Transform")) || !(take("_double") || take("_float"))) {
    typed.refuse("is not a type of ITK's, such as AffineTransform_double_3_3");
  }
  if (take("_2_2")) {
    typed.dimension = 2;
  } else if (!take("_3_3")) {
    typed.refuse("is neither 2D nor 3D");
  }
  if (!rest.empty()) {
    if (rest.size() != 2 || rest[0] != '_' || typed.name != "BSpline") typed.refuse("has an unknown ending");
    typed.order = rest[1] - '0';
  }
  for (const std::vector<double>* numbers : {&record.parameters, &record.fixed}) {
    for (const double number : *numbers) {
      if (!(std::abs(number) <= kLargestNumber)) typed.refuse(fmt::format("holds the number {}", number));
    }
  }
  return typed;
}

/// A spline through landmarks that one affine map relates is that map.
std::optional<Affine> affine_of(const KernelLink& link) {
  const KernelSpline& spline = *link.spline;
  const std::vector<Vec3> weights = spline.weights(link.displacements());
  const std::size_t count = spline.landmarks().size();
  Mat3 slope;
  slope << weights[count], weights[count + 1], weights[count + 2];
  const Affine map{Mat3::Identity() + slope, weights[count + 3] - slope * spline.centre().mm};
  double reach = 0;
  double miss = 0;
  for (const Point& landmark : spline.landmarks()) {
    reach = std::max(reach, (landmark.mm - spline.centre().mm).norm());
    miss = std::max(miss, (landmark.mm + spline.displacement(weights, landmark) - map(landmark.mm)).norm());
  }
  return miss <= 1e-9 * reach ? std::optional(map) : std::nullopt;
}

Link inverse_link(const TypedRecord& typed, const Link& link) {
  std::optional<Affine> map;
  if (is_a<LinearLink>(link)) map = std::get<LinearLink>(link.shape).affine();
  if (is_a<KernelLink>(link)) map = affine_of(std::get<KernelLink>(link.shape));
  if (!map) {
    typed.refuse(
        "is the inverse of a warp, which has no closed form; in 3D Slicer, invert it, or convert it to a "
        "grid transform");
  }
  return {affine_link(map->inverse(), typed.dimension)};
}

Link link_of(const TypedRecord& typed, std::vector<std::string>& warnings) {
  if (typed.name == "Composite") typed.refuse("stands inside another transform");
  const std::optional<LinearLink> linear = linear_link(typed);
  std::optional<Link> link = linear ? Link{*linear} : warping_link(typed, warnings);
  if (!link) typed.refuse("is not supported; save it as a displacement field");
  if (typed.inverse) link = inverse_link(typed, *link);
  if (const auto* map = std::get_if<LinearLink>(&link->shape)) {
    const auto is_sound = [](double number) { return std::abs(number) <= kLargestNumber; };
    if (!std::all_of(map->parameters.begin(), map->parameters.end(), is_sound))
      typed.refuse("is singular or too large");
  }
  return std::move(*link);
}

}  // namespace

bool is_itk_transform_name(const std::filesystem::path& file) {
  const std::string ending = extension_of(file);
  return ending == ".tfm" || ending == ".h5" || ending == ".hdf5" || ending == ".mat";
}

bool is_itk_transform_file(const std::filesystem::path& file) {
  try {
    return is_itk_transform_name(file) || starts_as_text_records(SourceFile(file).read(kStartBytes));
  } catch (const InputError&) {
    return false;
  }
}

ItkTransform read_itk_transform(const std::filesystem::path& path) {
  const SourceFile file(path);
  ItkTransform result;
  const std::vector<Record> records = read_records(file, result.warnings);
  if (records.empty()) file.refuse("holds no transform");
  const TypedRecord first = take_apart(file, records[0]);
  result.dimension = first.dimension;
  const bool composite = first.name == "Composite" && !first.inverse;
  if (composite && records.size() == 1) {
    if (!records[0].parameters.empty())
      first.refuse("has lost the types of its parts; save it as .h5 or .tfm");
    result.warnings.push_back(file.message("the composite has no parts, and is taken for the identity"));
    result.chain = {{LinearLink::identity(LinearKind::translation, result.dimension)}};
    return result;
  }
  if (records.size() - (composite ? 1 : 0) > kMaxChainLinks)
    file.refuse("holds over {} transforms", kMaxChainLinks);

  // A composite applies its last part first.
  for (auto record = records.rbegin(); record != records.rend() - (composite ? 1 : 0); ++record) {
    const TypedRecord typed = take_apart(file, *record);
    if (typed.dimension != result.dimension) file.refuse("mixes 2D and 3D transforms");
    result.chain.push_back(link_of(typed, result.warnings));
  }
  if (composite || records.size() == 1) return result;
  // ITK 3, and so BRAINSFit and 3D Slicer, store a B-spline and then the "bulk" transform that it is added
  // to.
  if (records.size() != 2 || first.name != "BSplineDeformable" || !is_a<LinearLink>(result.chain[0])) {
    file.refuse("lists {} transforms, and no CompositeTransform to say how they combine", records.size());
  }
  result.chain[1].combination = Combination::add;
  std::optional<Chain> composed = without_addition(result.chain, result.dimension);
  if (!composed) file.refuse("has a singular bulk transform");
  result.chain = std::move(*composed);
  return result;
}

}  // namespace voxwarp::exchange
