#include "ants/level.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/portable/sampling.h"

namespace voxwarp::ants {

ImagePtr ones_within(const Mask* mask) {
  if (mask == nullptr) return nullptr;
  const Index3& size = mask->grid().size;
  const auto image = std::make_shared<Image>(mask->grid());
  parallel_for(size[1] * size[2], [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t x = 0; x < size[0]; ++x)
        image->voxels[row * size[0] + x] = mask->at(x, row, 0) ? 1 : 0;
    }
  });
  return image;
}

std::uint32_t Level::sample_key() const { return portable::random4(stage.seed, id.stage, id.level, 0).x; }

double ConvergenceWindow::add(double value) {
  values_.push_back(value);
  total_ += std::abs(value);
  if (values_.size() < length_) return std::numeric_limits<double>::max();
  double fall = 0, weights = 0;
  for (std::size_t j = 0; j < length_; ++j) {
    const double late = static_cast<double>(j) / static_cast<double>(length_ - 1), early = 1 - late;
    fall += values_[values_.size() - length_ + j] * (std::pow(early, 3) - std::pow(late, 3)) /
            (early * early + late * late);
    weights += early * early;
  }
  return total_ > 0 ? fall / weights / total_ : 0;
}

LevelProgress::LevelProgress(const Level& level, RunLog& log, LevelSummary& summary)
    : level_(level),
      log_(log),
      summary_(summary),
      wants_rows_(log.observer().level_started(level.id) != Detail::none),
      window_(level.stage.window) {
  restart();
}

void LevelProgress::restart() {
  window_ = ConvergenceWindow(level_.stage.window);
  summary_.iterations = 0;
  summary_.curve.clear();
  summary_.stop_reason = "all iterations were run";
  log_.observer().progress(level_.name, 0);
}

bool LevelProgress::converges(double value) {
  if (!std::isfinite(value)) {
    summary_.stop_reason = "no sample lies inside both images and their masks";
    const std::string problem = fmt::format("{}: {}", level_.name, summary_.stop_reason);
    // A small mask can fall between the voxels of a coarse level.
    const std::span later = std::span(level_.stage.levels).subspan(level_.id.level + 1);
    if (std::ranges::none_of(later, [](const AntsStage::Level& level) { return level.iterations > 0; }))
      throw RegistrationError(
          problem + "; check the masks, or give an initial transform that makes the images overlap");
    log_.warn(problem + ", so the next level goes on from here");
    return true;
  }
  summary_.metric = value;
  fall_ = window_.add(value);
  if (fall_ >= level_.stage.threshold) return false;
  summary_.stop_reason = "the metric has stopped falling";
  return true;
}

void LevelProgress::report(double step) {
  summary_.curve.push_back(static_cast<float>(*summary_.metric));
  const IterationRow row{.number = summary_.iterations++,
                         .value = *summary_.metric,
                         .step = step,
                         .seconds = std::exchange(clock_, {}).seconds(),
                         .convergence = fall_};
  if (wants_rows_ && row.number == reported_) log_.observer().iterated(level_.id, {&row, 1}, nullptr);
  reported_ = std::max(reported_, summary_.iterations);
  log_.observer().progress(level_.name, static_cast<double>(summary_.iterations) / level_.iterations());
}

}  // namespace voxwarp::ants
