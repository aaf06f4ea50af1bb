#include <cmath>
#include <span>

#include "exchange/chains.h"
#include "types.h"

namespace voxwarp::exchange {
namespace {

using Numbers = std::span<const double>;

/// A type whose parameters are those of a LinearKind.
struct SharedType {
  std::string_view name;
  LinearKind kind;
  int dimension;         ///< 0 for both.
  bool centred = false;  ///< The centre stands before the translation, and not among the fixed parameters.
};

/// The first that fits a link is the one that is written.
constexpr SharedType kSharedTypes[] = {
    {"Translation", LinearKind::translation, 0},
    {"Euler2D", LinearKind::euler, 2},
    {"Euler3D", LinearKind::euler, 3},
    {"Rigid2D", LinearKind::euler, 2},
    {"Similarity2D", LinearKind::similarity, 2},
    {"Similarity3D", LinearKind::similarity, 3},
    {"Affine", LinearKind::affine, 0},
    {"MatrixOffset", LinearKind::affine, 0},
    {"FixedCenterOfRotationAffine", LinearKind::affine, 0},
    {"ScalableAffine", LinearKind::affine, 0},
    {"Rigid3D", LinearKind::affine, 3},
    {"CenteredAffine", LinearKind::affine, 0, true},
    {"CenteredEuler3D", LinearKind::euler, 3, true},
    {"CenteredRigid2D", LinearKind::euler, 2, true},
    {"CenteredSimilarity2D", LinearKind::similarity, 2, true},
};

/// The 3D types that start with a versor, and how many parameters each has.
constexpr std::pair<std::string_view, std::size_t> kVersorTypes[] = {
    {"Versor", 3},
    {"VersorRigid3D", 6},
    {"ScaleVersor3D", 9},
    {"ComposeScaleSkewVersor3D", 12},
    {"ScaleSkewVersor3D", 15},
};

Vec3 vector_of(Numbers numbers) {
  Vec3 vector = Vec3::Zero();
  std::copy(numbers.begin(), numbers.end(), vector.data());
  return vector;
}

Point fixed_centre(const TypedRecord& typed) {
  typed.expect_fixed(typed.dimension);
  return {vector_of(typed.record.fixed)};
}

/// ITK draws a versor's vector part just inside the unit ball.
void shorten_versor(std::vector<double>& parameters) {
  constexpr double kMargin = 1e-10;
  Eigen::Map<Vec3> versor(parameters.data());
  if (versor.norm() >= 1 - kMargin) versor /= versor.norm() * (1 + kMargin);
}

LinearLink about_centre(const Mat3& matrix, const Vec3& translation, int dimension, const Point& centre) {
  LinearLink link = affine_link({matrix, Vec3::Zero()}, dimension);
  link.centre = centre;
  std::copy_n(translation.data(), dimension, link.parameters.begin() + link.translation_index());
  return link;
}

LinearLink shared_link(const TypedRecord& typed, const SharedType& type) {
  const Record& record = typed.record;
  LinearLink link = LinearLink::identity(type.kind, typed.dimension);
  typed.expect_parameters(link.parameters.size() + (type.centred ? typed.dimension : 0));
  link.parameters = record.parameters;
  const bool may_state_order =
      type.kind == LinearKind::euler && typed.dimension == 3 && record.fixed.size() == 4;
  link.zyx = may_state_order && record.fixed[3] != 0;
  if (type.centred) {
    const auto centre = link.parameters.begin() + link.translation_index();
    link.centre.mm = vector_of({centre, centre + typed.dimension});
    link.parameters.erase(centre, centre + typed.dimension);
  } else if (may_state_order) {
    link.centre.mm = vector_of(Numbers(record.fixed).first(3));
  } else if (type.kind != LinearKind::translation) {
    link.centre = fixed_centre(typed);
  }
  if (type.kind == LinearKind::similarity && typed.dimension == 3) shorten_versor(link.parameters);
  return link;
}

/// The parameters are a versor, a translation, three scales and some skews, as far as they go.
LinearLink versor_link(const TypedRecord& typed) {
  const Numbers p = typed.record.parameters;
  LinearLink rigid = LinearLink::identity(LinearKind::similarity, 3);
  rigid.centre = fixed_centre(typed);
  std::copy_n(p.begin(), std::min<std::size_t>(p.size(), 6), rigid.parameters.begin());
  shorten_versor(rigid.parameters);
  if (p.size() <= 6) return rigid;

  Mat3 matrix = rigid.affine().matrix;
  const Vec3 scales = vector_of(p.subspan(6, 3));
  if (typed.name == "ComposeScaleSkewVersor3D") {
    matrix = matrix * scales.asDiagonal() * Mat3{{1, p[9], p[10]}, {0, 1, p[11]}, {0, 0, 1}};
  } else {
    // These types add their scales and skews to the rotation, instead of multiplying.
    matrix.diagonal() += scales - Vec3::Ones();
    if (p.size() == 15) matrix += Mat3{{0, p[9], p[10]}, {p[11], 0, p[12]}, {p[13], p[14], 0}};
  }
  return about_centre(matrix, vector_of(p.subspan(3, 3)), 3, rigid.centre);
}

/// ITK does not normalise the quaternion, so its squared length is a scale.
LinearLink quaternion_link(const TypedRecord& typed) {
  typed.expect_parameters(7);
  const Numbers p = typed.record.parameters;
  const Vec3 v = vector_of(p.first(3));
  const double w = p[3];
  const Mat3 cross{{0, -v[2], v[1]}, {v[2], 0, -v[0]}, {-v[1], v[0], 0}};
  const Mat3 matrix = (w * w - v.squaredNorm()) * Mat3::Identity() + 2 * v * v.transpose() + 2 * w * cross;
  return about_centre(matrix, vector_of(p.subspan(4)), 3, fixed_centre(typed));
}

LinearLink scale_link(const TypedRecord& typed) {
  typed.expect_parameters(typed.dimension);
  Mat3 matrix = Mat3::Identity();
  for (int axis = 0; axis < typed.dimension; ++axis) {
    const double value = typed.record.parameters[axis];
    matrix(axis, axis) = typed.name == "Scale" ? value : std::exp(value);
  }
  // ITK 3 stored no centre.
  return about_centre(matrix, Vec3::Zero(), typed.dimension,
                      typed.record.fixed.empty() ? Point() : fixed_centre(typed));
}

}  // namespace

std::optional<LinearLink> linear_link(const TypedRecord& typed) {
  if (typed.name == "Identity") return LinearLink::identity(LinearKind::translation, typed.dimension);
  if (typed.name == "Scale" || typed.name == "ScaleLogarithmic") return scale_link(typed);
  for (const SharedType& type : kSharedTypes) {
    if (type.name == typed.name && (type.dimension == 0 || type.dimension == typed.dimension)) {
      return shared_link(typed, type);
    }
  }
  if (typed.dimension != 3) return std::nullopt;
  if (typed.name == "QuaternionRigid") return quaternion_link(typed);
  for (const auto& [name, count] : kVersorTypes) {
    if (name != typed.name) continue;
    typed.expect_parameters(count);
    return versor_link(typed);
  }
  return std::nullopt;
}

Record linear_record(const LinearLink& link) {
  for (const SharedType& type : kSharedTypes) {
    if (type.kind != link.kind || (type.dimension != 0 && type.dimension != link.dimension)) continue;
    Record record{type_name(type.name, link.dimension), link.parameters};
    if (link.kind == LinearKind::translation) return record;
    record.fixed.assign(link.centre.mm.data(), link.centre.mm.data() + link.dimension);
    if (type.name == "Euler3D") record.fixed.push_back(link.zyx ? 1 : 0);
    return record;
  }
  return linear_record(affine_link(link.affine(), link.dimension, link.centre));
}

}  // namespace voxwarp::exchange
