#include "report/series_pictures.h"

#include <fmt/core.h>

#include "registration/background.h"

namespace voxwarp::library {
namespace {

void read_frame(Context& context, const std::shared_ptr<const Image>& frame, const Chain& chain,
                const Grid& grid, float* values) {
  context.warp(Internals::transform({chain, grid.dimension}), Internals::view(frame),
               {values, geometry_of(grid)}, {Interpolator::linear, background_of(*frame)});
}

/// The middle line along one axis of each frame, as the rows of a picture.
PlanePictures cut_through(const Frames& frames, const Grid& common, int axis, const StackChain& stacks,
                          const std::vector<MotionRow>& motion, Context& context) {
  constexpr std::int64_t kMostRows = 360;
  const std::int64_t rows = std::min(std::ssize(frames), kMostRows), width = common.size[axis];
  Grid line = common;
  Vec3 first = ((to_vector(common.size) - Vec3::Ones()) / 2).array().floor();
  first[axis] = 0;
  line.origin = common.to_point({first});
  line.size = {1, 1, 1};
  line.size[axis] = width;
  // Each frame takes several rows, so that the picture shows steps between frames and no blend of them.
  const std::int64_t copies = kMostRows / rows;
  const Grid cut{2,
                 {width, rows * copies, 1},
                 {2.0 / static_cast<double>(width), 1.0 / static_cast<double>(rows * copies), 1}};
  const std::array pictures{std::make_shared<Image>(cut), std::make_shared<Image>(cut)};
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t frame = row * std::ssize(frames) / rows;
    for (const bool aligned : {false, true}) {
      float* values = &pictures.at(aligned ? 1 : 0)->at(0, row * copies, 0);
      read_frame(context, frames[frame], aligned ? chain_at(stacks, motion[frame].time) : Chain(), line,
                 values);
      for (std::int64_t copy = 1; copy < copies; ++copy) std::copy_n(values, width, values + copy * width);
    }
  }
  const PlanePictures drawn = draw_pictures(pictures[0], pictures[1], nullptr).planes.front();
  return {fmt::format("Along {}", "ijk"[axis]), drawn.width, drawn.height, "", drawn.fixed, drawn.before};
}

}  // namespace

Pictures draw_series(const Frames& frames, const Grid& common, const StackChain& stacks,
                     const std::vector<MotionRow>& motion) {
  // A blank frame correlates by exactly 0, and shows nothing.
  const auto is_blank = [&](std::size_t frame) { return motion[frame].correlation_after == 0; };
  std::size_t worst = 0;
  for (std::size_t frame = 1; frame < motion.size(); ++frame) {
    if (is_blank(worst) ||
        (!is_blank(frame) && motion[frame].correlation_after < motion[worst].correlation_after))
      worst = frame;
  }
  std::size_t beside = worst > 0 ? worst - 1 : std::min<std::size_t>(1, motion.size() - 1);
  if (is_blank(beside) && worst + 1 < motion.size()) beside = worst + 1;

  Context context({.device = Device::cpu});
  const auto neighbour = std::make_shared<Image>(common);
  read_frame(context, frames[beside], chain_at(stacks, motion[beside].time), common,
             neighbour->voxels.data());
  const TransformData found{chain_at(stacks, motion[worst].time), common.dimension};
  Pictures pictures = draw_pictures(neighbour, frames[worst], &found);
  pictures.series = {worst, beside, motion};
  for (int axis = 0; axis < common.dimension; ++axis) {
    if (common.size[axis] > 1)
      pictures.series->cuts.push_back(cut_through(frames, common, axis, stacks, motion, context));
  }
  return pictures;
}

}  // namespace voxwarp::library
