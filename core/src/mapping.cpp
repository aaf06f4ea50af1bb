#include "core/mapping.h"

#include <algorithm>
#include <numeric>

#include "core/portable/linear.h"

namespace voxwarp {
namespace {

using portable::float4;

Vec3 to_vec3(float4 v) { return {v[0], v[1], v[2]}; }

Affine to_affine(const portable::Affine4& map) {
  Affine result;
  for (int axis = 0; axis < 3; ++axis) result.matrix.col(axis) = to_vec3(map.column[axis]);
  result.offset = to_vec3(map.column[3]);
  return result;
}

portable::Placement to_placement(const Affine& from_index, const Mat3& from_shift) {
  return {to_affine4(from_index), to_affine4({from_shift})};
}

/// Calls `visit(parameter, slot)` for each parameter of a link and its place in the resident layout.
template <class Visit>
void for_each_slot(const Link& link, Visit visit) {
  const auto* spline = std::get_if<SplineLink>(&link.shape);
  if (spline == nullptr) {
    for (std::size_t i = 0; i < link.parameters().size(); ++i) visit(i, i);
    return;
  }
  const Grid& lattice = spline->lattice;
  const Index3 padded = padded_size(lattice, spline->order);
  std::size_t parameter = 0;
  for (int component = 0; component < lattice.dimension; ++component) {
    for (std::int64_t z = 0; z < lattice.size[2]; ++z) {
      for (std::int64_t y = 0; y < lattice.size[1]; ++y) {
        const std::int64_t row = (z * padded[1] + y) * padded[0];
        for (std::int64_t x = 0; x < lattice.size[0]; ++x) visit(parameter++, 4 * (row + x) + component);
      }
    }
  }
}

Bounds operator+(const Bounds& a, const Bounds& b) { return {a.lower + b.lower, a.upper + b.upper}; }

Bounds place_bounds(const portable::Placement& placement, const Bounds& index, const Bounds& shift) {
  return map_bounds(to_affine(placement.from_index), index) +
         map_bounds(to_affine(placement.from_shift), shift);
}

/// A B-spline or a field lies within the range of its nearby points, and is zero beyond them all.
Bounds displacement_bounds(const portable::Step& step, const float4* points, int dimension,
                           const Bounds& input) {
  const portable::Lattice& lattice = step.lattice;
  const bool spline = step.kind == portable::kSplineStep;
  constexpr double kRoundingCells = 0.01;
  Index3 first{0, 0, 0};
  Index3 end{1, 1, 1};
  bool leaves_lattice = false;
  for (int axis = 0; axis < dimension; ++axis) {
    const double cells = lattice.size[axis] - (spline ? 3 : 0);
    const auto held = [&](double at) { return step.holds_edge != 0 ? std::clamp(at, 0.0, cells - 0.5) : at; };
    const double lower = held(input.lower[axis] - kRoundingCells);
    const double upper = held(input.upper[axis] + kRoundingCells);
    if (!(upper >= 0 && lower < cells && cells > 0)) return {Vec3::Zero(), Vec3::Zero()};
    leaves_lattice = leaves_lattice || lower < 0 || upper >= cells;
    first[axis] = static_cast<std::int64_t>(std::max(spline ? lower : lower - 1, 0.0));
    end[axis] = std::min<std::int64_t>(
        static_cast<std::int64_t>(std::min(upper, cells - 1)) + (spline ? 4 : 2), lattice.size[axis]);
  }
  const auto row_at = [&](std::int64_t y, std::int64_t z) {
    return points + (z * lattice.size[1] + y) * lattice.size[0];
  };
  float4 lowest = leaves_lattice ? portable::zero4() : row_at(first[1], first[2])[first[0]];
  float4 highest = lowest;
  for (std::int64_t z = first[2]; z < end[2]; ++z) {
    for (std::int64_t y = first[1]; y < end[1]; ++y) {
      for (std::int64_t x = first[0]; x < end[0]; ++x) {
        const float4 point = row_at(y, z)[x];
        lowest = point < lowest ? point : lowest;
        highest = point > highest ? point : highest;
      }
    }
  }
  return {to_vec3(lowest), to_vec3(highest)};
}

}  // namespace

float4 to_float4(const Vec3& vector) {
  return portable::make4(static_cast<float>(vector[0]), static_cast<float>(vector[1]),
                         static_cast<float>(vector[2]), 0);
}

portable::Affine4 to_affine4(const Affine& map) {
  return {{to_float4(map.matrix.col(0)), to_float4(map.matrix.col(1)), to_float4(map.matrix.col(2)),
           to_float4(map.offset)}};
}

portable::Window window_of(int order) {
  switch (order) {
    case 0: return {{float4{1, 0, 0, 0}}};
    case 1: return {{float4{1, 0, 0, 0}, float4{-1, 1, 0, 0}}};
    case 2: return {{float4{1, 1, 0, 0} / 2, float4{-1, 1, 0, 0}, float4{1, -2, 1, 0} / 2}};
    default:
      return {{float4{1, 4, 1, 0} / 6, float4{-3, 0, 3, 0} / 6, float4{3, -6, 3, 0} / 6,
               float4{-1, 3, -3, 1} / 6}};
  }
}

Index3 padded_size(const Grid& lattice, int order) {
  Index3 size = lattice.size;
  for (int axis = 0; axis < lattice.dimension; ++axis) size[axis] += 3 - order;
  return size;
}

std::int64_t resident_size(const Link& link) {
  if (const auto* spline = std::get_if<SplineLink>(&link.shape))
    return 4 * product(padded_size(spline->lattice, spline->order));
  return is_a<KernelLink>(link) ? 4 * divide_up(std::ssize(link.parameters()), 4)
                                : std::int64_t{portable::kMaxLinearParameters};
}

std::vector<float> to_resident(const Link& link, std::span<const double> values, float filler) {
  std::vector<float> resident(resident_size(link), filler);
  for_each_slot(link,
                [&](auto parameter, auto slot) { resident[slot] = static_cast<float>(values[parameter]); });
  return resident;
}

std::vector<double> from_resident(const Link& link, std::span<const float> resident) {
  std::vector<double> values(link.parameters().size());
  for_each_slot(link, [&](auto parameter, auto slot) { values[parameter] = resident[slot]; });
  return values;
}

std::vector<float> resident_start(const Link& link) {
  if (const auto* kernel = std::get_if<KernelLink>(&link.shape))
    return to_resident(link, kernel->displacements());
  return is_a<SplineLink>(link) ? to_resident(link, link.parameters())
                                : std::vector<float>(resident_size(link));
}

Link resident_result(Link link, std::span<const float> resident) {
  auto& values = link.parameters();
  const auto* kernel = std::get_if<KernelLink>(&link.shape);
  const std::vector<double> before = kernel ? kernel->displacements() : std::vector<double>();
  const bool is_change = !is_a<SplineLink>(link);
  for_each_slot(link, [&](auto parameter, auto slot) {
    values[parameter] =
        (is_change ? values[parameter] : 0) - (kernel ? before[parameter] : 0) + resident[slot];
  });
  return link;
}

std::vector<float4> kernel_points(const KernelSpline& spline, std::span<const double> displacements) {
  const std::vector<Vec3> weights = spline.weights(displacements);
  std::vector<float4> points;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (i < spline.landmarks().size())
      points.push_back(to_float4(spline.landmarks()[i].mm - spline.centre().mm));
    points.push_back(to_float4(weights[i]));
  }
  return points;
}

std::int64_t point_count(const Link& link) {
  if (const auto* field = std::get_if<FieldLink>(&link.shape)) return field->field->grid.count();
  if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
    // An outline's has no spline yet; its parameters are at least twice its landmarks.
    return 4 +
           (kernel->spline ? 2 * std::ssize(kernel->spline->landmarks()) : std::ssize(kernel->parameters));
  }
  return is_a<SplineLink>(link) ? resident_size(link) / 4 : 0;
}

Mapping::Mapping(const Grid& grid, const Chain& chain)
    : dimension_(grid.dimension), index_to_point_(grid.index_to_point()), linear_(index_to_point_) {
  for (const Link& link : chain) append(link);
}

void Mapping::append(const Link& link) {
  if (const auto* linear = std::get_if<LinearLink>(&link.shape)) {
    const Affine map = linear->affine();
    if (link.combination == Combination::compose) {
      linear_ = map * linear_;
      carry_ = map.matrix * carry_;
    } else {
      const Affine added = Affine{map.matrix - Mat3::Identity(), map.offset} * index_to_point_;
      linear_ = {linear_.matrix + added.matrix, linear_.offset + added.offset};
    }
    return;
  }
  steps_.push_back(next_step(link));
  carry_ = Mat3::Identity();
  counts_.push_back(point_count(link));
  const auto keep = [&](auto values) {
    const auto owner = std::make_shared<decltype(values)>(std::move(values));
    owners_.push_back(owner);
    points_.push_back(reinterpret_cast<const float4*>(owner->data()));
  };
  if (const auto* field = std::get_if<FieldLink>(&link.shape)) {
    owners_.push_back(field->field);
    points_.push_back(reinterpret_cast<const float4*>(field->field->vectors.data()));
  } else if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
    keep(kernel_points(*kernel->spline, kernel->displacements()));
  } else {
    keep(resident_start(link));
  }
}

bool Mapping::has_only_splines() const {
  return std::all_of(steps_.begin(), steps_.end(),
                     [](const portable::Step& step) { return step.kind == portable::kSplineStep; });
}

double Mapping::work() const {
  constexpr double kLandmarksPerSpline = 8;
  double sum = 0;
  for (const portable::Step& step : steps_)
    sum += 1 + (step.kind == portable::kKernelStep ? step.lattice.size[0] / kLandmarksPerSpline : 0);
  return sum;
}

portable::Placement Mapping::place(const Affine& map) const {
  return to_placement(map * linear_, map.matrix * carry_);
}

portable::Placement Mapping::place_displacement() const {
  return to_placement({linear_.matrix - index_to_point_.matrix, linear_.offset - index_to_point_.offset},
                      carry_);
}

portable::Step Mapping::next_step(const Link& link) const {
  portable::Step step{};
  Affine input;
  if (const auto* spline = std::get_if<SplineLink>(&link.shape)) {
    input = spline->lattice.point_to_index();
    input.offset.head(dimension_).array() -= (spline->order - 1) / 2.0;
    const Index3 size = padded_size(spline->lattice, spline->order);
    step.lattice.window = window_of(spline->order);
    std::copy(size.begin(), size.end(), step.lattice.size);
  } else if (const auto* field = std::get_if<FieldLink>(&link.shape)) {
    const Grid& grid = field->field->grid;
    step.kind = field->order == 0 ? portable::kNearestFieldStep : portable::kLinearFieldStep;
    step.holds_edge = field->holds_edge ? 1 : 0;
    input = grid.point_to_index();
    input.offset.head(dimension_).array() += 0.5;
    std::copy(grid.size.begin(), grid.size.end(), step.lattice.size);
  } else if (const auto* kernel = std::get_if<KernelLink>(&link.shape)) {
    const KernelSpline::Form& form = kernel->spline->form();
    step.kind = portable::kKernelStep;
    input.offset = -kernel->spline->centre().mm;
    step.lattice.window.power[0] = to_float4({form.along, form.across, static_cast<double>(form.power)});
    step.lattice.size[0] = static_cast<int>(kernel->spline->landmarks().size());
  } else {
    input.offset = -std::get<LinearLink>(link.shape).centre.mm;
  }
  step.input = link.combination == Combination::compose ? place(input)
                                                        : to_placement(input * index_to_point_, Mat3::Zero());
  step.carry = to_affine4({carry_});
  step.lattice.first =
      static_cast<std::uint32_t>(std::accumulate(counts_.begin(), counts_.end(), std::size_t{0}));
  return step;
}

Bounds Mapping::bound(const Box& box, const Affine& map) const {
  const Bounds index = centres_of(box);
  Bounds shift{Vec3::Zero(), Vec3::Zero()};
  for (std::size_t number = 0; number < steps_.size(); ++number) {
    const portable::Step& step = steps_[number];
    const Bounds input = place_bounds(step.input, index, shift);
    shift = map_bounds(to_affine(step.carry), shift) +
            displacement_bounds(step, points_[number], dimension_, input);
  }
  return place_bounds(place(map), index, shift);
}

}  // namespace voxwarp
