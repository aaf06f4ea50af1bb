#include "formats/dicom/dicom_stack.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/geometry.h"
#include "files/refuse.h"

namespace voxwarp::io {
namespace {

/// Scanners round positions, some to a tenth of a millimetre. In voxels, less than the first of these goes
/// unmentioned, and more than the second is refused.
constexpr double kUnnoticedVoxels = 0.02, kToleratedVoxels = 0.2;

struct Slice {
  std::size_t file;
  std::size_t frame;
  Vec3 position = Vec3::Zero();
  double height = 0;  ///< Along the normal.
};

class Stacker {
 public:
  Stacker(const std::filesystem::path& path, const std::vector<DicomFile>& files)
      : path_(path), files_(files), first_(files[0].description) {
    for (std::size_t file = 0; file < files.size(); ++file) {
      stack_.slice_of.emplace_back(files[file].description.frames.size());
      for (std::size_t frame = 0; frame < stack_.slice_of[file].size(); ++frame)
        slices_.push_back({file, frame});
    }
  }

  DicomStack run() {
    find_plane();
    const auto placed = static_cast<std::size_t>(std::ranges::count_if(
        slices_, [&](const Slice& slice) { return frame_of(slice).position.has_value(); }));
    if (placed == 0 && slices_.size() == 1) return finish(2, Vec3::Zero());
    if (placed == slices_.size() && placed > 1) return finish(3, step_from_positions());
    if (placed > 0 && (files_.size() > 1 || placed > 1))
      refuse_input(path_, "some of its slices have no position");
    return finish(3, step_without_positions());
  }

 private:
  const DicomFrame& frame_of(const Slice& slice) const {
    return files_[slice.file].description.frames[slice.frame];
  }

  std::string name_of(const Slice& slice) const {
    const std::string file = files_[slice.file].path.filename();
    if (files_[slice.file].description.frames.size() == 1) return file;
    return fmt::format("frame {}{}", slice.frame + 1, files_.size() == 1 ? "" : " of " + file);
  }

  /// The steps from a pixel to the next in its row and in its column.
  static std::array<Vec3, 2> steps_of(const DicomFrame& frame) {
    const auto cosines = frame.orientation.value_or(std::array<double, 6>{1, 0, 0, 0, 1, 0});
    const auto spacing = frame.spacing.value_or(std::array<double, 2>{1, 1});
    return {spacing[0] * Vec3(&cosines[0]).normalized(), spacing[1] * Vec3(&cosines[3]).normalized()};
  }

  void find_plane() {
    const DicomFrame& frame = first_.frames[0];
    steps_ = steps_of(frame);
    pixel_ = std::min(steps_[0].norm(), steps_[1].norm());
    const Vec3 &x = steps_[0], &y = steps_[1];
    normal_ =
        Vec3(x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]).normalized();
    if (!(normal_.norm() > 0.5)) refuse_input(path_, "has an orientation that spans no plane");
    if (!frame.spacing)
      stack_.spacing_warnings.push_back(about(path_, "has no pixel spacing, or one of 0; it is taken as 1"));
    if (frame.position && !frame.orientation) {
      stack_.warnings.push_back(about(path_, "has no orientation; its slices are taken as axial"));
    }
    for (const Slice& slice : slices_) {
      const DicomDescription& other = files_[slice.file].description;
      const std::array<Vec3, 2> steps = steps_of(frame_of(slice));
      const double drift = (steps[0] - x).norm() * static_cast<double>(first_.columns) +
                           (steps[1] - y).norm() * static_cast<double>(first_.rows);
      const bool same_size =
          other.columns == first_.columns && other.rows == first_.rows && other.channels == first_.channels;
      if (!same_size || drift > kToleratedVoxels * pixel_) {
        refuse_input(path_, "{} and {} differ in {}, so they form no one image", name_of(slices_[0]),
                     name_of(slice), same_size ? "orientation or pixel spacing" : "size or colour");
      }
    }
  }

  Vec3 step_without_positions() {
    const auto number = [&](const Slice& slice) { return frame_of(slice).order.back(); };
    std::ranges::stable_sort(slices_, {}, number);
    const auto& position = first_.frames[0].position;
    if (position) slices_[0].position = Vec3(position->data());
    const double step = first_.frame_step.value_or(1);
    if (slices_.size() > 1 && !(position && first_.frame_step)) {
      stack_.warnings.push_back(about(
          path_, "its slices have no positions; they are stacked by number, {:g} mm apart", std::abs(step)));
    }
    // Only in a stack of frames does the sign mean a direction.
    return normal_ * (position && slices_.size() > 1 ? step : std::abs(step));
  }

  Vec3 step_from_positions() {
    for (Slice& slice : slices_) {
      slice.position = Vec3(frame_of(slice).position.value().data());
      slice.height = slice.position.dot(normal_);
    }
    // The frames of one file keep their order if they can, as in ITK.
    if (files_.size() > 1 || !std::ranges::is_sorted(slices_, std::greater<>(), &Slice::height)) {
      std::ranges::stable_sort(slices_, {}, &Slice::height);
    }
    split_times();
    if (slices_.size() == 1) return normal_ * std::abs(first_.frame_step.value_or(1));
    check_gaps();
    const Vec3 span = slices_.back().position - slices_.front().position;
    const Vec3 upright = normal_ * span.dot(normal_);
    const bool tilted = (span - upright).norm() > kToleratedVoxels * pixel_;
    Vec3 step = (tilted ? span : upright) / static_cast<double>(slices_.size() - 1);
    check_evenness(step);
    if (tilted) {
      const double degrees = std::atan2((span - upright).norm(), upright.norm()) * 180 / std::numbers::pi;
      stack_.warnings.push_back(about(
          path_,
          "its slices are tilted by {:.3g} degrees; the grid is sheared to match, which ITK's would not be",
          degrees));
    }
    return step;
  }

  /// Where every plane has as many frames, they are times, echoes or phases. Only the first stays in
  /// `slices_`.
  void split_times() {
    constexpr double kSamePlace = 0.01;
    const auto same_plane = [&](const Slice& one, const Slice& other) {
      return std::abs(one.height - other.height) < kSamePlace * pixel_;
    };
    const auto twin = std::ranges::adjacent_find(slices_, same_plane);
    if (twin == slices_.end()) return;
    const auto refuse = [&](const Slice& one, const Slice& other) {
      refuse_input(path_,
                   "{} and {} lie in the same plane, but the slices form no whole series of times, echoes or "
                   "phases; keep those of one",
                   name_of(one), name_of(other));
    };
    for (auto first = slices_.begin(); first != slices_.end();) {
      const auto end = std::find_if_not(first, slices_.end(),
                                        [&](const Slice& slice) { return same_plane(slice, *first); });
      std::vector<Slice>& plane = planes_.emplace_back(std::exchange(first, end), end);
      if (plane.size() != planes_[0].size() || first_.overlay) refuse(twin[0], twin[1]);
      std::ranges::sort(plane, {},
                        [&](const Slice& slice) { return std::pair(frame_of(slice).order, slice.frame); });
      for (std::size_t t = 1; t < plane.size(); ++t) {
        const bool tied =
            frame_of(plane[t]).order == frame_of(plane[t - 1]).order && plane[t].file != plane[t - 1].file;
        if (tied || (plane[t].position - plane[0].position).norm() > kToleratedVoxels * pixel_)
          refuse(plane[t - 1], plane[t]);
      }
    }
    slices_.clear();
    for (const std::vector<Slice>& plane : planes_) slices_.push_back(plane[0]);
  }

  StatedAxis time_axis() const {
    const std::vector<Slice>& plane = planes_[0];
    const double span =
        frame_of(plane.back()).seconds.value_or(0) - frame_of(plane.front()).seconds.value_or(0);
    return plain_axis(3, std::ssize(plane), span > 0 ? span / static_cast<double>(plane.size() - 1) : 1);
  }

  void check_gaps() const {
    constexpr double kMissing = 1.5;
    std::vector<double> gaps;
    for (std::size_t k = 1; k < slices_.size(); ++k)
      gaps.push_back(std::abs(slices_[k].height - slices_[k - 1].height));
    const auto widest = std::ranges::max_element(gaps) - gaps.begin();
    const double gap = gaps[widest];
    std::ranges::sort(gaps);
    const double usual = gaps[(gaps.size() - 1) / 2];
    if (gap > kMissing * usual) {
      refuse_input(
          path_, "slices are missing or unevenly spaced: {} and {} are {:.4g} mm apart, and others {:.4g} mm",
          name_of(slices_[widest]), name_of(slices_[widest + 1]), gap, usual);
    }
  }

  void check_evenness(const Vec3& step) {
    double most_voxels = 0;
    std::string worst;
    for (std::size_t k = 0; k < slices_.size(); ++k) {
      const Vec3 error = slices_[k].position - slices_[0].position - static_cast<double>(k) * step;
      const double along = error.dot(normal_);
      const double voxels =
          std::max(std::abs(along / step.dot(normal_)), (error - along * normal_).norm() / pixel_);
      if (voxels <= most_voxels) continue;
      most_voxels = voxels;
      worst =
          fmt::format("{} is {:.3g} mm from its place on an even grid", name_of(slices_[k]), error.norm());
    }
    if (most_voxels > kToleratedVoxels) refuse_input(path_, "its slices are unevenly spaced: {}", worst);
    if (most_voxels > kUnnoticedVoxels)
      stack_.warnings.push_back(about(path_, "its slices are slightly uneven: {}", worst));
  }

  DicomStack finish(int dimension, const Vec3& slice_step) {
    const Index3 size{first_.columns, first_.rows, std::ssize(slices_)};
    for (int a = 0; a < dimension; ++a) {
      const Vec3 step = a < 2 ? steps_[a] : slice_step;
      const Vec3 unit = dimension == 2 ? Vec3::Unit(a) : step.normalized();
      stack_.axes.push_back({size[a], step.norm(), slices_[0].position[a], {unit[0], unit[1], unit[2]}});
    }
    for (std::int64_t k = 0; k < size[2]; ++k) stack_.slice_of[slices_[k].file][slices_[k].frame] = k;
    for (std::int64_t k = 0; k < std::ssize(planes_); ++k) {
      for (std::int64_t t = 1; t < std::ssize(planes_[k]); ++t)
        stack_.slice_of[planes_[k][t].file][planes_[k][t].frame] = t * size[2] + k;
    }
    if (!planes_.empty()) stack_.axes.push_back(time_axis());
    return stack_;
  }

  const std::filesystem::path& path_;
  const std::vector<DicomFile>& files_;
  const DicomDescription& first_;
  std::vector<Slice> slices_;
  std::vector<std::vector<Slice>> planes_;  ///< Of a series in time: the frames of each slice.
  std::array<Vec3, 2> steps_;
  Vec3 normal_;
  double pixel_ = 1;
  DicomStack stack_;
};

}  // namespace

DicomStack stack_frames(const std::filesystem::path& path, const std::vector<DicomFile>& files) {
  return Stacker(path, files).run();
}

}  // namespace voxwarp::io
