// The transforms of a TransformJob, as one mapping.
#pragma once

#include "job/resampling.h"
#include "job/transform_input.h"

namespace voxwarp::library {

/// One of the list.
struct ListedTransform : LoadedTransform {
  /// Whether points pass through its stacks backward.
  bool runs_backward() const { return turned != inverted; }
  /// Whether the job has exchanged its two sides. Those of a series are one.
  bool is_swapped() const { return turned && !is_series; }

  /// The grids of the points that enter it and that leave it, where its file records them.
  const std::optional<Grid>& entry_grid() const { return is_swapped() ? file.spaces.moving_grid : file.grid; }
  const std::optional<Grid>& exit_grid() const { return is_swapped() ? file.grid : file.spaces.moving_grid; }
  const io::SpaceInfo& entry_space() const { return is_swapped() ? file.spaces.moving : file.spaces.fixed; }

  bool turned = false;  ///< The job asks for its inverse.
};

/// A `moment` counts on the time axis of the list's first series.
class TransformList {
 public:
  /// An empty list becomes the identity, of the given dimension.
  TransformList(const TransformJob& job, int identity_dimension);

  const std::vector<ListedTransform>& items() const { return items_; }
  int dimension() const { return items_.front().file.dimension; }
  /// The first that is the motion of a series, or null.
  const ListedTransform* series() const;
  bool is_linear() const;

  /// On the host and in double precision. An `engine` records how well each inverse holds.
  std::vector<Point> map(std::vector<Point> points, double moment, Engine* engine = nullptr) const;
  std::vector<Point> map_backward(std::vector<Point> points, double moment) const;

 private:
  friend class ListOnGrid;

  Chain chain_of(const ListedTransform& item, double moment) const;
  std::vector<Point> map_through(const ListedTransform& item, bool backward, std::vector<Point> points,
                                 double moment, Engine* engine) const;
  void check_neighbours() const;

  std::vector<ListedTransform> items_;
};

/// The list as one chain, which holds for the voxels of one layout.
///
/// A resampler runs a chain forward, or the whole of it backward. If the list needs both, its inverses are
/// sampled as fields. So is a chain with added links that cannot follow another.
class ListOnGrid {
 public:
  /// The list must outlive this.
  ListOnGrid(const TransformList& list, const FrameLayout& layout);

  /// Whether the chain stands for the inverse of the list.
  bool inverse() const { return inverse_; }
  /// A chain of the right size, whose sampled fields have no vectors.
  Chain shape() const;
  /// The sampling of those fields.
  std::vector<Operation> outline() const;
  Chain at(double moment, Engine& engine);

 private:
  struct Part {
    const ListedTransform* item;
    bool backward = false;
    std::optional<Grid> sampled_on;
    std::optional<Chain> links;  ///< Once they are made, unless they change with time.
  };

  /// Without an engine, a sampled field has no vectors.
  Chain links_of(const Part& part, double moment, Engine* engine) const;
  /// Returns whether the list can run in that direction.
  bool arrange(bool inverse);
  void choose_grids(const FrameLayout& layout);

  const TransformList& list_;
  TimeAxis time_;
  bool inverse_ = false;
  std::vector<Part> parts_;  ///< In the order of the chain.
};

/// The frame of `grid`, with as many more voxels around it as it takes to hold all that the list brings of
/// `image`. If it `shrinks`, it holds no more than that.
Grid grid_around(const FrameLayout& image, const TransformList& list, const FrameLayout& grid, bool shrinks);

}  // namespace voxwarp::library
