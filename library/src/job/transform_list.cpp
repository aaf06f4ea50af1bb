#include "job/transform_list.h"

#include <fmt/core.h>

#include "core/limits.h"
#include "core/sampler.h"
#include "exchange/chains.h"

namespace voxwarp::library {
namespace {

/// Evenly spaced points that span a grid, as far as `margin` voxels beyond its outer centres.
std::vector<Point> points_across(const Grid& grid, std::int64_t count, double margin) {
  const Grid lattice{grid.dimension, {count, count, grid.dimension == 3 ? count : 1}};
  const Vec3 step = (to_vector(grid.size).array() - 1 + 2 * margin) / static_cast<double>(count - 1);
  const Vec3 first(-margin, -margin, grid.dimension == 3 ? -margin : 0);
  const Affine to_point = grid.index_to_point();
  std::vector<Point> points;
  for_each_grid_point({.kind = SamplerKind::full}, lattice, nullptr, [&](const Index3& index) {
    points.push_back({to_point(first + to_vector(index).cwiseProduct(step))});
    return true;
  });
  return points;
}

Bounds no_bounds() { return {Vec3::Constant(HUGE_VAL), Vec3::Constant(-HUGE_VAL)}; }

void take_in(Bounds& bounds, const Affine& map, const std::vector<Point>& points) {
  for (const Point& point : points)
    bounds = {bounds.lower.cwiseMin(map(point.mm)), bounds.upper.cwiseMax(map(point.mm))};
}

/// The voxels of the lattice of `grid` from the whole numbers `lower` to `upper`.
Grid part_of_lattice(Grid grid, Bounds indices) {
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double count = indices.upper[axis] - indices.lower[axis] + 1;
    if (!(count <= static_cast<double>(kMaxAxisVoxels))) {
      throw InputError(fmt::format("the transforms spread the image over more than {} voxels along an axis",
                                   kMaxAxisVoxels));
    }
    grid.size[axis] = std::max<std::int64_t>(1, std::llround(count));
  }
  if (grid.dimension == 2) indices.lower[2] = 0;
  grid.origin = grid.to_point({indices.lower});
  return grid;
}

/// As fine as the transform's own grid, or else as `output`, unless that takes too many voxels.
Grid sampling_grid(const ListedTransform& item, const Bounds& reach, const Grid& output) {
  // What a deformation does between the points that were mapped is unknown.
  constexpr double kMarginShare = 0.03, kMarginVoxels = 2;
  constexpr std::int64_t kAffordableVoxels = 1 << 24;
  const int n = output.dimension;
  const Grid own = item.grid ? item.grid->frame() : item.file.grid.value_or(output);
  Vec3 sides = reach.upper - reach.lower;
  if (n == 2) sides[2] = 0;
  const auto most = static_cast<double>(std::max(kAffordableVoxels, output.count()));
  double spacing = own.spacing.head(n).minCoeff();
  while ((sides.array() / spacing + 1).prod() > most) spacing *= 1.1;
  Grid grid{.dimension = n};
  grid.spacing.head(n).setConstant(spacing);
  const Vec3 margin = kMarginShare * sides.array() + kMarginVoxels * spacing;
  return part_of_lattice(grid, {((reach.lower - margin) / spacing).array().floor(),
                                ((reach.upper + margin) / spacing).array().ceil()});
}

ListedTransform identity_of(int dimension) {
  const Chain chain{{LinearLink::identity(LinearKind::translation, dimension)}};
  ListedTransform identity{foreign_transform({}, chain, dimension)};
  identity.file.keys.file = "the identity";
  return identity;
}

TimeAxis time_of(const ListedTransform& series) {
  return series.grid ? series.grid->time() : series.stacks.front().time;
}

}  // namespace

TransformList::TransformList(const TransformJob& job, int identity_dimension) {
  if (std::ssize(job.transforms) > kMaxChainLinks)
    throw InputError(fmt::format("a list has at most {} transforms", kMaxChainLinks));
  for (const AppliedTransform& each : job.transforms)
    items_.push_back({load_transform(each.transform), each.inverse != job.inverse});
  if (job.inverse) std::ranges::reverse(items_);
  if (items_.empty()) items_.push_back(identity_of(identity_dimension));
  if (items_.size() > 1) check_neighbours();
}

void TransformList::check_neighbours() const {
  const auto is_directed = [](const ListedTransform& item) { return item.file.result.use_direction_cosines; };
  const bool mixed = std::ranges::any_of(items_, is_directed) && !std::ranges::all_of(items_, is_directed);
  const auto is_turned = [](const std::optional<Grid>& grid) {
    return grid && !grid->direction.isIdentity(1e-6);
  };
  for (const ListedTransform& item : items_) {
    const std::string& name = item.file.keys.file;
    if (item.file.dimension != dimension()) {
      throw InputError(fmt::format("{}: the transform is {}D, and {} is {}D", name, item.file.dimension,
                                   items_.front().file.keys.file, dimension()));
    }
    if (item.file.result.warp.rays) throw InputError(name + ": casts rays, so it cannot be one of a list");
    if (item.is_series && time_of(item).count != time_of(*series()).count) {
      throw InputError(fmt::format("{}: is the motion of {} frames, and {} is that of {}", name,
                                   time_of(item).count, series()->file.keys.file, time_of(*series()).count));
    }
    const std::optional<Grid> entry = item.grid ? item.grid->frame() : item.entry_grid();
    if (mixed && !is_directed(item) && (is_turned(entry) || is_turned(item.exit_grid()))) {
      throw InputError(
          name +
          ": UseDirectionCosines is off, so its points lie in another space than those of the other "
          "transforms; fit it again with UseDirectionCosines on");
    }
  }
}

const ListedTransform* TransformList::series() const {
  const auto found = std::ranges::find_if(items_, [](const ListedTransform& item) { return item.is_series; });
  return found != items_.end() ? &*found : nullptr;
}

bool TransformList::is_linear() const {
  return std::ranges::all_of(items_,
                             [](const auto& item) { return voxwarp::is_linear(chain_at(item.stacks, 0)); });
}

Chain TransformList::chain_of(const ListedTransform& item, double moment) const {
  if (!item.is_series || &item == series()) return chain_at(item.stacks, moment);
  const TimeAxis first = time_of(*series()), own = time_of(item);
  return chain_at(item.stacks, own.origin + (moment - first.origin) / first.spacing * own.spacing);
}

std::vector<Point> TransformList::map_through(const ListedTransform& item, bool backward,
                                              std::vector<Point> points, double moment,
                                              Engine* engine) const {
  const Chain chain = chain_of(item, moment);
  if (!backward) return map_points(chain, std::move(points));
  return engine != nullptr ? engine->invert(chain, dimension(), points)
                           : invert_points(chain, dimension(), std::move(points));
}

std::vector<Point> TransformList::map(std::vector<Point> points, double moment, Engine* engine) const {
  for (const ListedTransform& item : items_)
    points = map_through(item, item.runs_backward(), std::move(points), moment, engine);
  return points;
}

std::vector<Point> TransformList::map_backward(std::vector<Point> points, double moment) const {
  for (auto item = items_.rbegin(); item != items_.rend(); ++item)
    points = map_through(*item, !item->runs_backward(), std::move(points), moment, nullptr);
  return points;
}

ListOnGrid::ListOnGrid(const TransformList& list, const FrameLayout& layout)
    : list_(list), time_(layout.time) {
  const bool all_backward = std::ranges::all_of(list.items(), &ListedTransform::runs_backward);
  if (arrange(all_backward) || arrange(!all_backward)) return;
  arrange(false);
  choose_grids(layout);
}

bool ListOnGrid::arrange(bool inverse) {
  inverse_ = inverse;
  parts_.clear();
  for (const ListedTransform& item : list_.items())
    parts_.push_back({&item, item.runs_backward() != inverse});
  if (inverse) std::ranges::reverse(parts_);
  bool is_exact = true;
  for (Part& part : parts_) {
    const Chain chain = list_.chain_of(*part.item, time_.origin);
    // An added link takes the input of its own chain, so only the first part may keep one.
    std::optional<Chain> links = chain;
    if (part.backward) {
      links.reset();
      if (is_linear(chain)) links = {{affine_link(inverse_linear_part(chain), list_.dimension())}};
    } else if (&part != &parts_.front()) {
      links = exchange::without_addition(chain, list_.dimension());
    }
    if (!links) part.sampled_on = Grid();
    is_exact = is_exact && links;
    if (!part.item->is_series) part.links = std::move(links);
  }
  return is_exact;
}

void ListOnGrid::choose_grids(const FrameLayout& layout) {
  const std::int64_t frames = list_.series() != nullptr ? time_.count : 1;
  std::vector<Bounds> reach(parts_.size(), no_bounds());
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    const double moment = time_.at(frame);
    std::vector<Point> points = points_across(layout.frame, frames > 1 ? 9 : 17, 0);
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      // A field lies in the fixed space of its transform, as links_of() explains.
      take_in(reach[i], part.backward ? inverse_linear_part(list_.chain_of(*part.item, moment)) : Affine(),
              points);
      points = list_.map_through(*part.item, part.backward, std::move(points), moment, nullptr);
    }
  }
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].sampled_on) parts_[i].sampled_on = sampling_grid(*parts_[i].item, reach[i], layout.frame);
  }
}

Chain ListOnGrid::links_of(const Part& part, double moment, Engine* engine) const {
  if (part.links) return *part.links;
  const int dimension = list_.dimension();
  Chain chain = list_.chain_of(*part.item, moment);
  if (!part.sampled_on) {
    if (part.backward) return {{affine_link(inverse_linear_part(chain), dimension)}};
    if (&part == &parts_.front()) return chain;
    if (std::optional<Chain> links = exchange::without_addition(chain, dimension)) return std::move(*links);
    throw InputError(part.item->file.keys.file + ": the transform of a frame is nearly singular");
  }
  // The linear part L stays a link of its own. The field is that of L^-1 T, or of its inverse.
  const Link linear{affine_link(linear_part(chain), dimension)};
  const Link back{affine_link(inverse_linear_part(chain), dimension)};
  chain.push_back(back);
  const auto hollow = std::make_shared<Field>(Grid());
  hollow->grid = *part.sampled_on;
  const Link field{
      FieldLink{engine != nullptr ? engine->field_of(chain, hollow->grid, part.backward) : hollow}};
  return part.backward ? Chain{back, field} : Chain{field, linear};
}

Chain ListOnGrid::shape() const {
  Chain chain;
  for (const Part& part : parts_) append(chain, links_of(part, time_.origin, nullptr));
  if (std::ssize(chain) > kMaxChainLinks)
    throw InputError(fmt::format("the transforms have {} links in all, and a chain has at most {}",
                                 chain.size(), kMaxChainLinks));
  return chain;
}

std::vector<Operation> ListOnGrid::outline() const {
  std::vector<Operation> operations;
  std::int64_t held = 0;
  for (const Part& part : parts_) {
    if (!part.sampled_on) continue;
    held += part.sampled_on->count() * std::int64_t{sizeof(Field::Vector)};
    operations.push_back(outline_warp("the field",
                                      {.grid = *part.sampled_on,
                                       .chain = list_.chain_of(*part.item, time_.origin),
                                       .output = ResampleOutput::displacement,
                                       .inverse = part.backward},
                                      held));
  }
  return operations;
}

Chain ListOnGrid::at(double moment, Engine& engine) {
  Chain chain;
  for (Part& part : parts_) {
    const Chain links = links_of(part, moment, &engine);
    if (!part.item->is_series) part.links = links;
    append(chain, links);
  }
  return chain;
}

Grid grid_around(const FrameLayout& image, const TransformList& list, const FrameLayout& grid, bool shrinks) {
  const std::int64_t frames = list.series() != nullptr ? grid.time.count : 1;
  const std::vector<Point> points = points_across(image.frame,
                                                  list.is_linear() ? 2
                                                  : frames > 1     ? 9
                                                                   : 33,
                                                  0.5);
  Bounds reach = no_bounds();
  for (std::int64_t frame = 0; frame < frames; ++frame)
    take_in(reach, grid.frame.point_to_index(), list.map_backward(points, grid.time.at(frame)));
  // A voxel reaches half a step from its centre, and rounding must not add a row of empty ones.
  constexpr double kReach = 0.501;
  Bounds voxels{(reach.lower.array() + kReach).floor(), (reach.upper.array() - kReach).ceil()};
  if (!shrinks) {
    const Bounds own = centres_of(grid.frame.box());
    voxels = {voxels.lower.cwiseMin(own.lower), voxels.upper.cwiseMax(own.upper)};
  }
  return part_of_lattice(grid.frame, voxels);
}

}  // namespace voxwarp::library
