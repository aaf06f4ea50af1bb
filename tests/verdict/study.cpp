// Counts the verdict's false alarms and misses, on generated pairs whose true transform is known.
//
//   verdict_study [RUNS [SEED]]
//
// Each run draws a kind of pair, a mishap and a recipe. Its landmark error then says whether it was good or
// bad, whatever was drawn. One line a run goes to standard error, and the table to standard output.
#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "core/portable/sampling.h"
#include "library/internals.h"
#include "testdata/phantom.h"

namespace voxwarp {
namespace {

constexpr double kGoodMm = 3;  // The head is 150 mm wide.
constexpr double kBadMm = 10;

class Draws {
 public:
  Draws(std::uint32_t seed, std::uint32_t run) : seed_(seed), run_(run) {}
  std::uint32_t word() { return portable::random4(count_++, run_, seed_, 7).x; }
  double between(double low, double high) { return low + (high - low) * portable::unit_float(word()); }
  std::string one_of(const std::vector<const char*>& names) { return names[(word() >> 8) % names.size()]; }

 private:
  std::uint32_t seed_, run_, count_ = 0;
};

/// `change` takes a voxel's value and its position.
void repaint(Image& image, const std::function<double(double, const Vec3&)>& change) {
  const Affine to_point = image.grid.index_to_point();
  const Index3& size = image.grid.size;
  for (std::int64_t i = 0; i < image.grid.count(); ++i) {
    const Index3 voxel{i % size[0], i / size[0] % size[1], i / (size[0] * size[1])};
    image.voxels[i] = static_cast<float>(change(image.voxels[i], to_point(to_vector(voxel))));
  }
}

/// The part between two shares of the last axis.
std::shared_ptr<Image> cut(const Image& image, double from, double to) {
  Grid grid = image.grid;
  const int axis = grid.dimension - 1;
  const std::int64_t layer = grid.count() / grid.size[axis];
  const auto length = static_cast<double>(grid.size[axis]);
  const std::int64_t first = std::lround(from * length);
  grid.origin.mm[axis] += static_cast<double>(first) * grid.spacing[axis];
  grid.size[axis] = std::lround(to * length) - first;
  auto part = std::make_shared<Image>(grid);
  std::copy_n(&image.voxels[first * layer], grid.count(), part->voxels.data());
  return part;
}

struct Scene {
  explicit Scene(Draws& draws)
      : kind(draws.one_of({"plain", "noisy", "shaded", "masked", "partial", "slab", "binary"})),
        mishap(draws.one_of({"none", "none", "none", "turned", "turned", "shifted", "unrelated"})) {
    const Index3 size = draws.between(0, 1) < 0.5 ? Index3{144, 128, 1} : Index3{64, 60, 52};
    testdata::PhantomOptions options{.size = size,
                                     .bend_mm = draws.between(0, 3),
                                     .other_contrast = kind != "binary" && draws.between(0, 1) < 0.7,
                                     .seed = draws.word()};
    phantom = testdata::make_phantom(options);
    ++options.seed;  // The same shell, around other tissue.
    if (mishap == "unrelated") phantom.moving = testdata::make_phantom(options).moving;
    degrade(draws);
    displace(draws);
  }

  void degrade(Draws& draws) {
    if (kind == "noisy") {
      repaint(*phantom.fixed, [&](double value, const Vec3&) {
        return value + draws.between(-200, 200) + draws.between(-200, 200);
      });
    } else if (kind == "shaded") {
      repaint(*phantom.fixed, [](double value, const Vec3& mm) { return value * std::exp(mm.sum() / 200); });
    } else if (kind == "masked") {
      Image ball(phantom.fixed->grid);
      const double radius = draws.between(35, 65);
      repaint(ball, [&](double, const Vec3& mm) { return mm.norm() < radius ? 1 : 0; });
      mask = std::make_shared<Mask>(ball);
    } else if (kind == "partial") {
      phantom.fixed = cut(*phantom.fixed, 0, 0.7);
      phantom.moving = cut(*phantom.moving, 0.3, 1);
    } else if (kind == "slab") {
      phantom.fixed = phantom.fixed->grid.dimension == 3 ? cut(*phantom.fixed, 0.45, 0.55)
                                                         : cut(*phantom.fixed, 0.35, 0.65);
    } else if (kind == "binary") {
      for (Image* image : {phantom.fixed.get(), phantom.moving.get()})
        repaint(*image, [](double value, const Vec3&) { return value > 580 ? 1 : 0; });
    }
  }

  /// By the moving image's header.
  void displace(Draws& draws) {
    Grid& grid = phantom.moving->grid;
    LinearLink rigid = LinearLink::identity(LinearKind::euler, grid.dimension);
    if (mishap == "turned")
      rigid.parameters[draws.word() % rigid.translation_index()] = draws.between(0.2, 1) * std::numbers::pi;
    if (mishap == "shifted") rigid.parameters[rigid.translation_index()] = draws.between(30, 110);
    const Affine motion = rigid.affine();
    grid.origin.mm = motion(grid.origin.mm);
    grid.direction = motion.matrix * grid.direction;
    for (Point& point : phantom.moving_points) point.mm = motion(point.mm);
  }

  /// At the landmarks that the fixed image and its mask hold.
  double error_mm(const Chain& chain) const {
    if (mishap == "unrelated") return INFINITY;
    const Grid& grid = phantom.fixed->grid;
    double sum = 0;
    int count = 0;
    for (std::size_t i = 0; i < phantom.fixed_points.size(); ++i) {
      const Vec3 index = grid.to_index(phantom.fixed_points[i]).voxels.array().round();
      if ((index.array() < 0).any() || (index.array() >= to_vector(grid.size).array()).any()) continue;
      if (mask && !mask->at(std::lround(index[0]), std::lround(index[1]), std::lround(index[2]))) continue;
      sum += (map_point(chain, phantom.fixed_points[i]).mm - phantom.moving_points[i].mm).norm();
      ++count;
    }
    return sum / count;
  }

  std::string kind, mishap;
  testdata::Phantom phantom;
  std::shared_ptr<const Mask> mask;
};

Alignment follow(const std::string& recipe, const Scene& scene, Context& context) {
  Pair pair{Internals::view(Channels{scene.phantom.fixed}), Internals::view(Channels{scene.phantom.moving})};
  if (scene.mask) pair.fixed_mask = Internals::view(scene.mask);
  const Measure measure = scene.kind == "binary" ? Measure::mean_squares : Measure::mutual_information;
  std::vector<Stage> stages{Stage(StageSettings{.model = recipe == "rigid" ? Model::rigid : Model::affine,
                                                .measure = measure,
                                                .levels = 3,
                                                .iterations = recipe == "hasty" ? 8 : 200})};
  if (recipe == "spline" || recipe == "loose") {
    stages.emplace_back(StageSettings{.model = Model::bspline,
                                      .measure = measure,
                                      .levels = 3,
                                      .iterations = 150,
                                      .grid_spacing = recipe == "loose" ? 12.0 : 30.0,
                                      .bending_weight = recipe == "loose" ? 0.0 : 1.0});
  }
  return context.align(pair, stages);
}

void study(int runs, std::uint32_t seed) {
  std::map<std::string, std::array<int, 3>> counts;  // Of each verdict.
  for (int run = 0; run < runs; ++run) {
    Draws draws(seed, run);
    const Scene scene(draws);
    const std::string recipe =
        draws.one_of({"rigid", "affine", "affine", "spline", "spline", "loose", "hasty"});
    Context context({.device = Device::cpu});
    try {
      const Alignment result = follow(recipe, scene, context);
      const double error = scene.error_mm(Internals::of(result.transform).chain);
      const Verdict verdict = result.summary.verdict.value();
      const char* truth = error <= kGoodMm ? "good" : error <= kBadMm ? "middling" : "bad";
      ++counts[truth].at(static_cast<std::size_t>(verdict));
      const Evidence seen = Internals::of(context).engine->summary().judgement.value().evidence.value();
      fmt::print(
          stderr,
          "{:3} {}D {:7} {:9} {:6} {:5.1f} mm {:8} {:8} agreement {:5.2f} outline {:5.2f} overlap {:.2f} "
          "folded {:.2f} scales {:.2f} {:.2f} late {:.2f}\n",
          run, scene.phantom.fixed->grid.dimension, scene.kind, scene.mishap, recipe, error, truth,
          name_of(verdict), seen.agreement.value_or(NAN), seen.outline_agreement.value_or(NAN), seen.overlap,
          seen.folded, seen.least_scale, seen.greatest_scale, seen.late_motion.value_or(NAN));
    } catch (const RegistrationError&) {
      ++counts["stopped"].back();
    }
  }
  fmt::print("{:10}{:>10}{:>10}{:>10}\n", "", "ok", "doubtful", "failed");
  for (const auto& [truth, row] : counts) fmt::print("{:10}{:10}{:10}{:10}\n", truth, row[0], row[1], row[2]);
}

}  // namespace
}  // namespace voxwarp

int main(int count, char** words) {
  voxwarp::study(count > 1 ? std::stoi(words[1]) : 500, count > 2 ? std::stoul(words[2]) : 1);
}
