#include "reference/series.h"

#include "reference/metric.h"
#include "reference/raster.h"
#include "reference/transform.h"

namespace voxwarp::reference {
namespace {

using Table = std::vector<std::vector<double>>;

std::vector<Transform> frame_transforms(const SeriesMetricSpec& spec, const Stack& active) {
  StackChain stacks = spec.initial;
  stacks.push_back(active);
  std::vector<Transform> transforms;
  for (int frame = 0; frame < spec.time.count; ++frame)
    transforms.emplace_back(chain_at(stacks, spec.time.at(frame)));
  return transforms;
}

double average(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value;
  return sum / static_cast<double>(values.size());
}

double covariance_of(const std::vector<double>& a, const std::vector<double>& b) {
  const double mean_a = average(a), mean_b = average(b);
  std::vector<double> products;
  for (std::size_t i = 0; i < a.size(); ++i) products.push_back((a[i] - mean_a) * (b[i] - mean_b));
  return average(products);
}

/// Of a symmetric matrix, largest first, by Jacobi's rotations.
std::vector<double> eigenvalues_of(Table a) {
  const std::size_t n = a.size();
  for (std::size_t turn = 0; turn < 20 * n * n; ++turn) {
    const std::size_t p = turn / n % n, q = turn % n;
    if (p >= q || a[p][q] == 0) continue;
    const double angle = std::atan(2 * a[p][q] / (a[q][q] - a[p][p])) / 2;
    const auto rotate = [&](double& x, double& y) {
      y = std::sin(angle) * std::exchange(x, std::cos(angle) * x - std::sin(angle) * y) + std::cos(angle) * y;
    };
    for (std::size_t k = 0; k < n; ++k) rotate(a[k][p], a[k][q]);
    for (std::size_t k = 0; k < n; ++k) rotate(a[p][k], a[q][k]);
  }
  std::vector<double> values;
  for (std::size_t k = 0; k < n; ++k) values.push_back(a[k][k]);
  std::sort(values.rbegin(), values.rend());
  return values;
}

double ranked_eigenvalue_sum(const Table& by_frame) {
  Table correlations;
  for (const auto& a : by_frame) {
    correlations.emplace_back();
    for (const auto& b : by_frame)
      correlations.back().push_back(covariance_of(a, b) /
                                    std::sqrt(covariance_of(a, a) * covariance_of(b, b)));
  }
  double sum = 0, rank = 0;
  for (const double value : eigenvalues_of(correlations)) sum += ++rank * value;
  return sum;
}

}  // namespace

SeriesCost::SeriesCost(const SeriesMetricSpec& spec, const Frames& frames) : spec_(spec) {
  const SeriesLayout layout(spec);  // Only for the frames that a sample picks.
  const std::vector<Transform> transforms = frame_transforms(spec, spec.active);
  std::vector<Interpolator> images;
  for (const auto& frame : frames) images.emplace_back(*frame, spec.interpolation);
  const Affine to_index = spec.moving.point_to_index();
  const GroupOptions& group = spec.group;
  const std::vector<Vec3> indices =
      sample_indices(spec.sampler, spec.fixed, spec.fixed_mask.get(), spec.sample_key);
  for (const Vec3& index : indices) {
    Sample sample{spec.fixed.to_point({index}).mm};
    const portable::Random4 key =
        portable::pick_key(&layout.shared.constants.sampling, 0, 0, to_float4(index));
    for (int slot = 0; slot < layout.constants.slots; ++slot) {
      const int frame = portable::picked_frame(&layout.constants, key, slot);
      Reading reading{frame, transforms[frame](sample.point)};
      const Mask* mask =
          spec.moving_masks.empty() ? nullptr : spec.moving_masks[frame % spec.moving_masks.size()].get();
      if (!in_mask(mask, reading.mapped)) continue;
      if (group.measure != GroupMeasure::displacement) {
        const Vec3 at = to_index(reading.mapped);
        if (!images[frame].covers(at)) continue;
        reading.intensity = (images[frame](at) - spec.scales[frame].centre) * spec.scales[frame].scale;
        reading.gradient =
            spec.scales[frame].scale * to_index.matrix.transpose() * images[frame].gradient(at);
      }
      sample.readings.insert(sample.readings.end(), slot == 0 ? std::max(1, group.anchor_copies) : 1,
                             reading);
    }
    if (sample.readings.size() >= (group.measure == GroupMeasure::components ? frames.size() : 1))
      samples_.push_back(sample);
  }
  valid_share_ = static_cast<double>(samples_.size()) /
                 static_cast<double>(spec.sampler.is_random() ? spec.sampler.count : std::ssize(indices));
}

double SeriesCost::value_of(const Stack& active) const {
  const std::vector<Transform> transforms = frame_transforms(spec_, active);
  Table by_frame(transforms.size());
  std::vector<double> terms;
  for (const Sample& sample : samples_) {
    std::vector<double> own;
    for (const Reading& reading : sample.readings) {
      const Vec3 mapped = transforms[reading.frame](sample.point);
      own.push_back(spec_.group.measure == GroupMeasure::displacement
                        ? (mapped - sample.point).squaredNorm()
                        : reading.intensity + reading.gradient.dot(mapped - reading.mapped));
      by_frame[reading.frame].push_back(own.back());
    }
    terms.push_back(spec_.group.measure == GroupMeasure::variance ? covariance_of(own, own) : average(own));
  }
  return spec_.group.measure == GroupMeasure::components ? ranked_eigenvalue_sum(by_frame) : average(terms);
}

double SeriesCost::slope(std::span<const double> direction) const {
  constexpr double kNudge = 1e-5;
  const auto moved = [&](double distance) {
    Stack stack = spec_.active;
    auto along = direction.begin();
    for (Link& knot : stack.knots) {
      for (double& value : knot.parameters()) value += distance * *along++;
    }
    return value_of(stack);
  };
  return (moved(kNudge) - moved(-kNudge)) / (2 * kNudge);
}

}  // namespace voxwarp::reference
