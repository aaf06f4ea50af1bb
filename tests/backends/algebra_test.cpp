#include "core/algebra.h"

#include <numeric>

#include "backends/fixture.h"
#include "reference/dense.h"
#include "reference/transform.h"

namespace voxwarp::testing {
namespace {

using portable::make4;
using reference::Raster;

class DenseAlgebra : public BackendTest {
 protected:
  /// Runs `check` in 2D and in 3D, with `grid` and `algebra` set.
  template <class Check>
  void in_each_dimension(Check check) {
    for (const Grid& each : {Grid{2, {24, 13, 1}}, Grid{3, {16, 9, 7}}}) {
      grid = each;
      algebra = backend().algebra(grid.dimension, grid.size);
      check();
    }
  }

  std::vector<Raster> noise(int channels, double low, double high) {
    std::vector<Raster> rasters(channels, Raster(grid));
    for (Raster& raster : rasters) {
      for (double& value : raster.values) value = static_cast<float>(random.uniform(low, high));
    }
    return rasters;
  }

  LayersPtr holding(const std::vector<Raster>& rasters) {
    LayersPtr layers = algebra->make(static_cast<int>(rasters.size()));
    for (int channel = 0; channel < layers->channels; ++channel) {
      const std::vector<double>& values = rasters[channel].values;
      algebra->write(*layers, channel, std::vector<float>(values.begin(), values.end()).data());
    }
    return layers;
  }

  std::vector<Raster> contents(const LayersPtr& layers) {
    std::vector<Raster> rasters;
    Image image(grid);
    for (int channel = 0; channel < layers->channels; ++channel) {
      algebra->read(*layers, channel, image.voxels.data());
      rasters.emplace_back(image);
    }
    return rasters;
  }

  /// Its z is 0 in 2D.
  Vec3 vector_at(const std::vector<Raster>& field, const Index3& at) const {
    return {field[0][at], field[1][at], grid.dimension == 3 ? field[2][at] : 0};
  }

  Raster warped(const Raster& raster, const std::vector<Raster>& field) const {
    Image image(grid);
    std::copy(raster.values.begin(), raster.values.end(), image.voxels.data());
    const reference::Interpolator linear(image, {InterpolatorKind::linear});
    Raster result(grid);
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      result[at] = linear(
          (to_vector(at) + vector_at(field, at)).cwiseMax(0).cwiseMin(to_vector(grid.size) - Vec3::Ones()));
    });
    return result;
  }

  Random random{5};
  Grid grid;
  std::unique_ptr<Algebra> algebra;
};

TEST_P(DenseAlgebra, SmoothsEachChannelAndAddsUp) {
  in_each_dimension([&] {
    const std::vector<Raster> given = noise(3, 0, 1);
    const LayersPtr layers = holding(given);
    EXPECT_NEAR(algebra->sum(*layers), std::accumulate(given[0].values.begin(), given[0].values.end(), 0.0),
                1e-3);
    const AxisFilter filter = discrete_gaussian(2);
    algebra->smooth(*layers, 2, filter);
    for (int channel = 0; channel < 2; ++channel) {
      EXPECT_LT(largest_error(contents(layers)[channel].values,
                              reference::filtered(given[channel], {{filter, filter, filter}, grid}).values),
                1e-5);
    }
  });
}

TEST_P(DenseAlgebra, SmoothsAlikeAloneOrInsideAnOperator) {
  const auto box = [](int radius) { return AxisFilter{std::vector<float>(2 * radius + 1, 0.125F), -radius}; };
  // The sizes cross tiles, and are shorter than the widest kernels.
  for (const Grid& each : {Grid{2, {136, 43, 1}}, Grid{3, {24, 37, 10}}, Grid{3, {8, 2, 3}}}) {
    grid = each;
    algebra = backend().algebra(grid.dimension, grid.size);
    for (const AxisFilter& filter : {box(1), box(2), box(5), box(9), box(18), discrete_gaussian(30)}) {
      SCOPED_TRACE(::testing::Message()
                   << filter.taps.size() << " taps on " << ::testing::PrintToString(grid.size));
      const std::vector<Raster> given = noise(3, 0, 1);
      const LayersPtr alone = holding(given), inside = holding(given);
      algebra->smooth(*alone, 3, filter);
      algebra->smooth(*inside, 3, filter);
      algebra->apply(Operator::remove_along, {inside.get()}, make4(0, 1, 0, 0));
      const std::vector<Raster> smoothed = contents(alone), locked = contents(inside);
      const Filter whole{{filter, filter, grid.dimension == 3 ? filter : AxisFilter{}}, grid};
      for (int channel = 0; channel < 3; ++channel) {
        const Raster expected = reference::filtered(given[channel], whole);
        EXPECT_LT(relative_error(smoothed[channel].values, expected.values), 1e-6);
        EXPECT_LT(
            relative_error(locked[channel].values, channel == 1 ? Raster(grid).values : expected.values),
            1e-6);
      }
    }
  }
}

TEST_P(DenseAlgebra, TakesAFieldFromAnyGridAndGivesItBack) {
  in_each_dimension([&] {
    const Grid placed = oblique_grid(grid.dimension, grid.size, random);
    const FieldPtr coarse = std::get<FieldLink>(random_field(1, placed, random).shape).field;
    const reference::Transform expected({{with_held_edge(coarse)}});
    const LayersPtr layers = algebra->scratch(3);
    algebra->write_field(*layers, coarse, placed);
    const std::vector<Raster> in_voxels = contents(layers);
    const FieldPtr back = algebra->read_field(*layers, placed);
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      const Vec3 point = placed.to_point({to_vector(at)}).mm, shift = expected(point) - point;
      const Field::Vector& vector = back->vectors[reference::offset_of(at, grid.size)];
      ASSERT_LT((placed.index_to_point().matrix * vector_at(in_voxels, at) - shift).norm(), 1e-5);
      ASSERT_LT((Vec3(vector[0], vector[1], vector[2]) - shift).norm(), 1e-5);
    });
  });
}

TEST_P(DenseAlgebra, WarpsAHeldImageByASmoothField) {
  in_each_dimension([&] {
    const auto image = noise_image(grid, random);
    // Neighbours then land in neighbouring cells, which the CPU reads as whole rows.
    const std::vector<Raster> field = noise(3, 1.2, 1.7);
    const LayersPtr source = algebra->hold(image), shifts = holding(field), seen = algebra->scratch(1);
    algebra->apply(Operator::warp_layers, {shifts.get(), source.get(), seen.get()}, make4(1, 0, 0, 0));
    EXPECT_LT(largest_error(contents(seen)[0].values, warped(Raster(*image), field).values), 1e-3);
  });
}

TEST_P(DenseAlgebra, AddsAMultipleOfTheFirstChannels) {
  in_each_dimension([&] {
    std::vector<Raster> expected = noise(3, -1, 1);
    const std::vector<Raster> term = noise(3, -1, 1);
    const LayersPtr sum = holding(expected), added = holding(term);
    algebra->apply(Operator::add_scaled, {sum.get(), added.get()}, make4(-0.75F, 2, 0, 0));
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      for (int channel = 0; channel < 2; ++channel) expected[channel][at] -= 0.75 * term[channel][at];
    });
    for (int channel = 0; channel < 3; ++channel)
      EXPECT_LT(largest_error(contents(sum)[channel].values, expected[channel].values), 1e-6);
  });
}

TEST_P(DenseAlgebra, CorrelationAndItsForceMatchTheWindows) {
  in_each_dimension([&] {
    constexpr float kFloor = 0.01F;
    const AxisFilter box{std::vector<float>(5, 0.2F), -2};
    const std::vector<Raster> fixed = noise(1, -1, 1), moving = noise(1, -1, 1), weight = noise(1, 0, 1);
    const std::vector<Raster> field = noise(3, -3, 3);
    const LayersPtr f = holding(fixed), m = holding(moving), w = holding(weight), u = holding(field);
    const LayersPtr means = algebra->make(2), seen = algebra->make(1), similarity = algebra->make(1),
                    force = algebra->make(3);
    algebra->apply(Operator::square, {f.get(), means.get()}, portable::zero4());
    algebra->smooth(*means, 2, box);
    algebra->apply(Operator::warp_moments, {u.get(), m.get(), seen.get(), f.get(), force.get()},
                   portable::zero4());
    algebra->smooth(*force, 3, box);
    algebra->apply(Operator::correlate, {force.get(), means.get(), w.get(), similarity.get()},
                   make4(kFloor, 0, 0, 0));
    algebra->smooth(*force, 3, box);
    algebra->apply(Operator::correlation_force, {force.get(), f.get(), seen.get()}, portable::zero4());

    const Raster expected = warped(moving[0], field);
    EXPECT_LT(largest_error(contents(seen)[0].values, expected.values), 1e-5);
    const auto measure = [&](const Index3& at, double change) {
      Raster changed = expected;
      changed[at] += change;
      return reference::local_correlation(fixed[0], changed, weight[0], kFloor);
    };
    EXPECT_NEAR(algebra->sum(*similarity) / measure({}, 0), 1, 1e-4);
    // Within two voxels of a face, windows repeat voxels, and the force is not quite the gradient.
    for (const Index3& at : {Index3{7, 4, grid.size[2] / 2}, Index3{8, 2, grid.size[2] / 3}}) {
      const Vec3 gradient =
          (measure(at, 1e-4) - measure(at, -1e-4)) / 2e-4 * reference::slope_at(expected, at);
      EXPECT_LT((2 * vector_at(contents(force), at) - gradient).norm(), 1e-3 * gradient.norm());
    }
  });
}

TEST_P(DenseAlgebra, DescriptorsMatchTheirDefinition) {
  in_each_dimension([&] {
    for (const int reach : {1, 2}) {
      const std::vector<Raster> image = noise(1, -1, 1);
      const LayersPtr source = holding(image), features = algebra->make(feature_count(grid.dimension));
      algebra->apply(Operator::compare_neighbours, {source.get(), features.get()},
                     make4(static_cast<float>(reach), 0, 0, 0));
      algebra->apply(Operator::describe, {features.get()}, make4(0.125F, 0, 0, 0));
      const std::vector<Raster> channels = contents(features);
      reference::for_each_voxel(grid.box(), [&](const Index3& at) {
        std::vector<double> actual(channels.size());
        std::ranges::transform(channels, actual.begin(), [&](const Raster& channel) { return channel[at]; });
        std::sort(actual.begin(), actual.end());
        ASSERT_LT(largest_error(actual, reference::descriptor_at(image[0], at, reach, 0.125)), 1e-5);
      });
    }
  });
}

TEST_P(DenseAlgebra, DescriptorsPullDownTheirDistance) {
  in_each_dimension([&] {
    const int count = feature_count(grid.dimension);
    const std::vector<Raster> fixed = noise(count, 0, 1), weight = noise(1, 0, 1), field = noise(3, -3, 3);
    std::vector<Raster> moving = noise(count, 0, 1);
    const LayersPtr f = holding(fixed), m = holding(moving), w = holding(weight), u = holding(field);
    const LayersPtr seen = algebra->make(count), force = algebra->make(3), similarity = algebra->make(1);
    algebra->apply(Operator::warp_layers, {u.get(), m.get(), seen.get()},
                   make4(static_cast<float>(count), 0, 0, 0));
    algebra->apply(Operator::difference_force, {force.get(), f.get(), seen.get(), w.get(), similarity.get()},
                   make4(static_cast<float>(count), 0, 0, 0));
    for (Raster& channel : moving) channel = warped(channel, field);
    const std::vector<Raster> forces = contents(force), values = contents(similarity);
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      Vec3 expected_force = Vec3::Zero();
      double distance = 0;
      for (int channel = 0; channel < count; ++channel) {
        const double miss = fixed[channel][at] - moving[channel][at];
        distance += weight[0][at] * miss * miss;
        expected_force += weight[0][at] * miss * reference::slope_at(moving[channel], at);
      }
      ASSERT_NEAR(values[0][at], -distance, 1e-4);
      ASSERT_LT((vector_at(forces, at) - expected_force).norm(), 1e-4);
    });
  });
}

TEST_P(DenseAlgebra, AStepIsScaledCappedAndComposed) {
  in_each_dimension([&] {
    const int dimension = grid.dimension;
    const std::vector<Raster> force = noise(3, -1, 1), means = noise(dimension + 1, 0, 1);
    Mat3 slope = Mat3::Zero();
    for (int row = 0; row < dimension; ++row) slope.row(row) = random.vector(dimension, 0.5);
    std::vector<Raster> field(3, Raster(grid));
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      for (int axis = 0; axis < 3; ++axis) field[axis][at] = slope.row(axis).dot(to_vector(at));
    });
    const LayersPtr g = holding(force), state = holding(means), u = holding(field), length = algebra->make(1);
    algebra->apply(Operator::measure_force, {g.get(), length.get(), state.get()}, portable::zero4());
    algebra->apply(Operator::take_step, {g.get(), state.get(), u.get()}, make4(0.25F, 0.125F, 0.5F, 1));
    const std::vector<Raster> moved = contents(g), kept = contents(state), lengths = contents(length);
    reference::for_each_voxel(grid.box(), [&](const Index3& at) {
      const Vec3 expected_force = vector_at(force, at),
                 mean = 0.75 * vector_at(means, at) + 0.25 * expected_force;
      const double power = 0.875 * means[dimension][at] + 0.125 * expected_force.squaredNorm();
      const Vec3 step = mean * std::min(1 / (std::sqrt(power) + 0.5), 0.5 / mean.norm());
      const Vec3 landing = (to_vector(at) + step).cwiseMax(0).cwiseMin(to_vector(grid.size) - Vec3::Ones());
      ASSERT_NEAR(lengths[0][at], expected_force.norm() * means[0][at], 1e-5);
      ASSERT_NEAR(kept[dimension][at], power, 1e-5);
      ASSERT_LT((vector_at(kept, at) - mean).norm(), 1e-5);
      ASSERT_LT((vector_at(moved, at) - step - slope * landing).norm(), 1e-5);
    });
  });
}

INSTANTIATE_TEST_SUITE_P(Backends, DenseAlgebra, ::testing::ValuesIn(metric_backend_names()),
                         name_of_backend);

}  // namespace
}  // namespace voxwarp::testing
