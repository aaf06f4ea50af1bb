#include "reference/rays.h"

#include <numeric>

namespace voxwarp::reference {
namespace {

/// Linear between the voxels, each less `threshold`, and with zeros around them.
double faded_value(const Image& volume, const Vec3& at, double threshold) {
  double sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Index3 voxel{};
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      voxel[axis] = static_cast<std::int64_t>(std::floor(at[axis])) + (corner >> axis & 1);
      const bool exists = voxel[axis] >= 0 && voxel[axis] < volume.grid.size[axis];
      weight *= exists ? 1 - std::abs(at[axis] - static_cast<double>(voxel[axis])) : 0;
    }
    if (weight != 0) sum += weight * (volume.at(voxel[0], voxel[1], voxel[2]) - threshold);
  }
  return sum;
}

std::vector<double> sobel_response(const std::vector<double>& pixels, int width, int axis) {
  const int height = static_cast<int>(pixels.size()) / width;
  std::vector<double> response(pixels.size());
  for (int i = 0; i < width * height; ++i) {
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        const int weight = (axis == 0 ? dx : dy) * (dx == 0 || dy == 0 ? 12 : 5);
        response[i] += weight * pixels[std::clamp(i / width + dy, 0, height - 1) * width +
                                       std::clamp(i % width + dx, 0, width - 1)];
      }
    }
  }
  return response;
}

std::vector<double> kept(const std::vector<double>& pixels, const std::vector<bool>& inside, bool centred) {
  std::vector<double> values;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (inside[i]) values.push_back(pixels[i]);
  }
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  for (double& value : values) value -= centred ? mean : 0;
  return values;
}

double inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::vector<double> project(const Image& volume, const RayCamera& camera, const Affine& pose,
                            const Attenuation& attenuation) {
  const Affine to_index = volume.grid.point_to_index() * pose;
  const Vec3 source = to_index(camera.source.mm);
  std::vector<double> image;
  for (std::int64_t pixel = 0; pixel < camera.pixels(); ++pixel) {
    const Vec3 at = to_vector({pixel % camera.width, pixel / camera.width, 0});
    Vec3 step = to_index(camera.first_pixel.mm + at[0] * camera.x_step + at[1] * camera.y_step) - source;
    int axis = 0;
    step /= step.cwiseAbs().maxCoeff(&axis);
    double sum = 0;
    for (int plane = 0; plane < volume.grid.size[axis]; ++plane) {
      const double steps = (plane - source[axis]) / step[axis];
      const double value = faded_value(volume, source + steps * step, attenuation.threshold.value_or(0));
      if (steps >= 0) sum += attenuation.threshold || attenuation.transmits ? std::max(0.0, value) : value;
    }
    const double integral = attenuation.scale * sum * (volume.grid.index_to_point().matrix * step).norm();
    const double transmitted = std::exp(-integral);
    image.push_back(!attenuation.transmits ? integral : transmitted < attenuation.opaque ? 0 : transmitted);
  }
  return image;
}

double gradient_correlation(const Radiograph& fixed, const std::vector<double>& simulated) {
  double cross = 0;
  std::array<double, 2> squares{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto f = kept(sobel_response(fixed.pixels, fixed.width, axis), fixed.inside, true);
    const auto m = kept(sobel_response(simulated, fixed.width, axis), fixed.inside, true);
    cross += inner(f, m);
    squares = {squares[0] + inner(f, f), squares[1] + inner(m, m)};
  }
  return -cross / std::sqrt(squares[0] * squares[1]);
}

double gradient_difference(const Radiograph& fixed, const std::vector<double>& simulated) {
  double sum = 0;
  for (int axis = 0; axis < 2; ++axis) {
    const auto all_fixed = sobel_response(fixed.pixels, fixed.width, axis);
    const auto all_simulated = sobel_response(simulated, fixed.width, axis);
    const auto f = kept(all_fixed, fixed.inside, false);
    const auto m = kept(all_simulated, fixed.inside, false);
    const auto centred = kept(all_fixed, fixed.inside, true);
    const double variance = inner(centred, centred) / static_cast<double>(f.size());
    const double factor =
        *std::max_element(f.begin(), f.end()) / *std::max_element(all_simulated.begin(), all_simulated.end());
    for (std::size_t i = 0; i < f.size(); ++i)
      sum -= variance / (variance + std::pow(f[i] - factor * m[i], 2));
  }
  return sum;
}

double pattern_intensity(const Radiograph& fixed, const std::vector<double>& simulated, double sigma,
                         double factor) {
  const int height = static_cast<int>(simulated.size()) / fixed.width;
  const auto share = [&](int a, int b, double k) {
    return 1 /
           (1 +
            std::pow((fixed.pixels[a] - k * simulated[a] - fixed.pixels[b] + k * simulated[b]) / sigma, 2));
  };
  double sum = 0;
  for (int y = 3; y < height - 3; ++y) {
    for (int x = 3; x < fixed.width - 3; ++x) {
      const int centre = y * fixed.width + x;
      for (int near = 0; fixed.inside[centre] && near < 49; ++near) {
        const int other = centre + (near / 7 - 3) * fixed.width + near % 7 - 3;
        sum += share(centre, other, 0) - share(centre, other, factor);
      }
    }
  }
  return sum;
}

}  // namespace voxwarp::reference
