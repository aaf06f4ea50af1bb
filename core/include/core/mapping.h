// A chain of links, folded into the form that kernels run (portable/lattice.h).
#pragma once

#include <span>
#include <vector>

#include "core/portable/chain.h"
#include "core/transform.h"

namespace voxwarp {

portable::float4 to_float4(const Vec3& vector);
portable::Affine4 to_affine4(const Affine& map);
portable::Window window_of(int order);

/// The size of a lattice as kernels hold it.
Index3 padded_size(const Grid& lattice, int order);

/// The numbers that a back end optimises: control points as float4 on the padded lattice, 12 for a linear
/// link, or a spline kernel's displacements. `values` are in the order of the link's parameters, and the
/// other slots get `filler`.
std::vector<float> to_resident(const Link& link, std::span<const double> values, float filler = 0);
std::vector<double> from_resident(const Link& link, std::span<const float> resident);
std::int64_t resident_size(const Link& link);

/// Where an optimisation of `link` starts: its displacements or, for a linear link, no change.
std::vector<float> resident_start(const Link& link);
/// The link that an optimisation from `link` has reached.
Link resident_result(Link link, std::span<const float> resident);

/// The points of a spline kernel, as portable::read_kernel takes them.
std::vector<portable::float4> kernel_points(const KernelSpline& spline,
                                            std::span<const double> displacements);
/// The float4 that a link adds to a mapping.
std::int64_t point_count(const Link& link);

/// T(i) = linear(i) + carry e, for voxel i of a grid and the shift e that the steps leave.
class Mapping {
 public:
  Mapping(const Grid& grid, const Chain& chain);

  void append(const Link& link);

  /// map(T(i)).
  portable::Placement place(const Affine& map) const;
  /// T(i) - x(i).
  portable::Placement place_displacement() const;
  /// The input of a link that came next: its lattice position, or the offset from its centre.
  portable::Step next_step(const Link& link) const;

  /// Bounds on map(T(i)) over a box, as tight as the nearby control points allow. Not for spline kernels.
  Bounds bound(const Box& box, const Affine& map) const;

  const std::vector<portable::Step>& steps() const { return steps_; }
  std::span<const portable::float4> points(std::size_t step) const { return {points_[step], counts_[step]}; }
  /// What keeps the points of a step: for a field, the Field itself.
  const std::shared_ptr<const void>& owner(std::size_t step) const { return owners_[step]; }
  /// For the host. It lives as long as this mapping stays as it is, and `per_mm` does.
  portable::Steps view(const portable::Affine4& per_mm) const {
    return {steps_.data(), static_cast<int>(steps_.size()), points_.data(), &per_mm, false};
  }
  bool has_only_splines() const;
  /// What a point costs, counted in B-splines.
  double work() const;

 private:
  int dimension_;
  Affine index_to_point_;
  Affine linear_;
  Mat3 carry_ = Mat3::Identity();
  std::vector<portable::Step> steps_;
  std::vector<const portable::float4*> points_;
  std::vector<std::size_t> counts_;
  std::vector<std::shared_ptr<const void>> owners_;  ///< Of the points: a field is too large to copy.
};

}  // namespace voxwarp
