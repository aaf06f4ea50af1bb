#include "ants/intensities.h"

#include <mutex>
#include <numeric>

#include "cpu/cpu_backend.h"
#include "registration/ants.h"

namespace voxwarp {
namespace ants {
namespace {

IntensityRange range_of_values(const Image& image) {
  const std::unique_ptr<Backend> host = cpu::make_backend();
  return host->range(host->hold({std::shared_ptr<void>(), &image}), nullptr);
}

/// Counts the values from `lower` up, in equal bins that end at `upper`.
class ValueHistogram {
 public:
  ValueHistogram(const Image& image, double lower, double upper)
      : lower_(lower), width_((upper - lower) / kBins) {
    // Neighbours mostly share a bin, so each of several in a row counts into a copy of its own.
    constexpr std::int64_t kCopies = 4;
    const double scale = width_ > 0 ? 1 / width_ : 0;
    std::mutex turn;
    parallel_for(divide_up(image.grid.count(), kPiece), [&](std::int64_t begin, std::int64_t end) {
      std::array<std::array<std::int64_t, kBins + 1>, kCopies> own{};
      for (std::int64_t at = begin * kPiece; at < std::min(end * kPiece, image.grid.count()); ++at) {
        const double place = (image.voxels[at] - lower) * scale;
        ++own[at % kCopies][place < 0 ? kBins : std::min(static_cast<int>(place), kBins - 1)];
      }
      const std::scoped_lock lock(turn);
      for (const auto& copy : own)
        std::transform(counts_.begin(), counts_.end(), copy.begin(), counts_.begin(), std::plus());
    });
  }

  /// Values are taken to be spread evenly within a bin.
  double quantile(double share) const {
    double left =
        share * static_cast<double>(std::accumulate(counts_.begin(), counts_.end(), std::int64_t{0}));
    for (int bin = 0; bin < kBins; ++bin) {
      const auto count = static_cast<double>(counts_[bin]);
      if (count > 0 && left <= count) return lower_ + (bin + left / count) * width_;
      left -= count;
    }
    return lower_ + kBins * width_;
  }

 private:
  static constexpr int kBins = 256;
  static constexpr std::int64_t kPiece = 1 << 16;

  double lower_, width_;
  std::array<std::int64_t, kBins> counts_{};
};

constexpr int kMatchedKnots = 15;

/// The lowest value, the mean, twelve quantiles of the values above that, and the highest.
std::array<float, kMatchedKnots> knots_of(const Image& image) {
  const IntensityRange range = range_of_values(image);
  const ValueHistogram upper(image, range.mean, range.highest);
  std::array<float, kMatchedKnots> knots{static_cast<float>(range.lowest), static_cast<float>(range.mean)};
  for (int j = 2; j + 1 < kMatchedKnots; ++j)
    knots[j] = static_cast<float>(upper.quantile((j - 1.0) / (kMatchedKnots - 2)));
  knots.back() = static_cast<float>(range.highest);
  return knots;
}

/// Each voxel weighs its value less `floor`. Gives nothing unless the centre lies on the image.
std::optional<Point> centre_of_mass(const Image& image, double floor) {
  const Index3& size = image.grid.size;
  std::vector<Eigen::Vector4d> rows(size[1] * size[2]);
  const Eigen::ArrayXd columns = Eigen::ArrayXd::LinSpaced(size[0], 0, static_cast<double>(size[0] - 1));
  parallel_for(std::ssize(rows), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const auto values =
          Eigen::Map<const Eigen::ArrayXf>(&image.voxels[row * size[0]], size[0]).cast<double>() - floor;
      const double mass = values.sum();
      const Vec3 start = to_vector({0, row % size[1], row / size[1]});
      rows[row] = {(values * columns).sum(), mass * start[1], mass * start[2], mass};
    }
  });
  const Eigen::Vector4d whole =
      std::accumulate(rows.begin(), rows.end(), Eigen::Vector4d(Eigen::Vector4d::Zero()));
  const Vec3 index = whole.head<3>() / whole[3];
  if (!((index.array() >= -0.5).all() && (index.array() <= to_vector(size).array() - 0.5).all()))
    return std::nullopt;
  return image.grid.to_point({index});
}

}  // namespace

std::shared_ptr<Image> winsorized(const Image& image, const std::array<double, 2>& quantiles) {
  constexpr double kMarginShare =
      1.0 / 2560;  // ITK's histograms reach a tenth of a bin past the highest value.
  const IntensityRange range = range_of_values(image);
  const ValueHistogram histogram(image, range.lowest,
                                 range.highest + (range.highest - range.lowest) * kMarginShare);
  const double low = histogram.quantile(quantiles[0]);
  const double scale = 1 / (histogram.quantile(quantiles[1]) - low);
  auto result = std::make_shared<Image>(image.grid);
  const float* from = image.voxels.data();
  float* to = result->voxels.data();
  for_each_offset(image.grid, [=](std::int64_t at) {
    to[at] = std::min(std::max(static_cast<float>((from[at] - low) * scale), 0.0F), 1.0F);
  });
  return result;
}

void match_histogram(Image& image, const Image& reference) {
  const std::array<float, kMatchedKnots> from = knots_of(image), to = knots_of(reference);
  std::array<float, kMatchedKnots> slopes{};
  for (int j = 0; j + 1 < kMatchedKnots; ++j)
    slopes[j] = from[j + 1] > from[j] ? (to[j + 1] - to[j]) / (from[j + 1] - from[j]) : 0;
  for_each_offset(image.grid, [&](std::int64_t at) {
    const float value = image.voxels[at];
    int knot = 0;
    for (int j = 1; j < kMatchedKnots; ++j) knot += value >= from[j] ? 1 : 0;
    image.voxels[at] = to[knot] + (value - from[knot]) * slopes[knot];
  });
}

}  // namespace ants

std::array<Point, 2> centres_of_mass(const Image& fixed, const Image& moving) {
  const std::array raw{ants::centre_of_mass(fixed, 0), ants::centre_of_mass(moving, 0)};
  if (raw[0] && raw[1]) return {*raw[0], *raw[1]};
  const auto above_lowest = [](const Image& image) {
    return ants::centre_of_mass(image, ants::range_of_values(image).lowest).value_or(image.grid.centre());
  };
  return {above_lowest(fixed), above_lowest(moving)};
}

}  // namespace voxwarp
