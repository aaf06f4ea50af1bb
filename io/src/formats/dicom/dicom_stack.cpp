#include "formats/dicom/dicom_stack.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/geometry.h"
#include "refuse.h"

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
    if (!(normal_.norm() > 0.5))
      refuse_input(path_, "has a pixel spacing of 0, or an orientation that spans no plane");
    if (!frame.spacing) stack_.warnings.push_back(about(path_, "has no pixel spacing; it is taken as 1"));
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
    const auto number = [&](const Slice& slice) {
      return files_[slice.file].description.instance_number.value_or(0);
    };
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

  void check_gaps() const {
    constexpr double kSamePlace = 1e-3, kMissing = 1.5;
    std::vector<double> gaps;
    for (std::size_t k = 1; k < slices_.size(); ++k) {
      gaps.push_back(std::abs(slices_[k].height - slices_[k - 1].height));
      if (gaps.back() < kSamePlace * pixel_) {
        refuse_input(path_, "{} and {} lie in the same plane; keep the slices of one time, echo or phase",
                     name_of(slices_[k - 1]), name_of(slices_[k]));
      }
    }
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
    return stack_;
  }

  const std::filesystem::path& path_;
  const std::vector<DicomFile>& files_;
  const DicomDescription& first_;
  std::vector<Slice> slices_;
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
