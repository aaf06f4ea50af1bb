#include "registration/engine.h"

#include <fmt/core.h>

#include "core/error.h"
#include "core/inverse.h"
#include "core/sampler.h"
#include "dense/fields.h"
#include "dense/stage.h"
#include "level/pyramid.h"
#include "preset/findings.h"
#include "preset/preset.h"
#include "run/stage.h"
#include "run/suitability.h"
#include "verdict/evidence.h"
#include "warp/residual.h"
#include "warp/warp.h"
#include "xray/ray_scene.h"

namespace voxwarp {
namespace {

/// Kappa has nothing to go by in an image that lacks the value that it counts.
void check_foreground(const SimilarityOptions& kappa, const ImagePair& pair, int stage) {
  if (!kappa.foreground) return;
  for (const auto& [side, image] : {std::pair("fixed", pair.fixed.get()), {"moving", pair.moving.get()}}) {
    const std::span<const float> voxels = image->voxels.span();
    if (std::ranges::any_of(voxels, [&](float value) { return std::abs(value - *kappa.foreground) < 0.001; }))
      continue;
    throw SettingError(
        "ForegroundValue",
        fmt::format(R"(is {}, but no voxel of the {} image has that value; give another, such as )"
                    R"(its largest, {}, or set UseForegroundValue to "false")",
                    *kappa.foreground, side, std::ranges::max(voxels)),
        stage);
  }
}

}  // namespace

PairGrids ImagePair::grids() const {
  const auto grid_of = [](const auto& mask) { return mask ? std::optional(mask->grid()) : std::nullopt; };
  return {fixed->grid, moving->grid, grid_of(fixed_mask), grid_of(moving_mask)};
}

Engine::Engine(const EngineOptions& options, std::span<const Operation> ahead, EngineObserver& observer,
               Timers& timers)
    : context_(std::make_unique<RunContext>(options, observer, timers)) {
  context_->dispatcher.start(options.device, ahead);
}

Engine::~Engine() = default;

void Engine::restart(const DeviceRequest& device, std::span<const Operation> ahead, EngineObserver& observer,
                     Timers& timers) {
  context_->log = RunLog(observer, timers);
  context_->preset.reset();
  context_->dispatcher.start(device, ahead);
}

void Engine::end_run() { context_->dispatcher.end_run(); }

Chain Engine::align(std::span<const ImagePair> pairs, const Chain& initial,
                    std::span<const StageOptions> stages) {
  outline_registration(grids_of(pairs), initial, stages);
  context_->preset.reset();
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    bool used = false;
    bool read = false;
    for (const StageOptions& stage : stages) {
      const std::vector<TermOptions>& terms = stage.levels.front().terms;
      for (std::size_t term = 0; term < terms.size(); ++term) {
        if ((term < pairs.size() ? term : 0) != pair) continue;
        used = true;
        read = read || terms[term].reads_images();
        if (terms[term].is_kappa())
          check_foreground(*terms[term].similarity, pairs[pair], static_cast<int>(&stage - stages.data()));
      }
    }
    if (!used)
      context_->log.warn(fmt::format(
          "the images and masks numbered {0} have no effect: no stage has a Metric {0}, counting from 0",
          pair));
    if (used && !read && pairs.size() > 1)
      context_->log.warn(
          fmt::format("the images numbered {0} have no effect: they go with Metric {0}, counting from 0, "
                      "which reads none; "
                      "list the metrics that compare images first",
                      pair));
    const std::string number = pairs.size() > 1 ? fmt::format(" (number {})", pair) : "";
    check_side(*pairs[pair].fixed, pairs[pair].fixed_mask.get(), read, "fixed" + number);
    check_side(*pairs[pair].moving, pairs[pair].moving_mask.get(), read, "moving" + number);
  }
  context_->dispatcher.forget_volumes();
  context_->dispatcher.kept().follow_fixed(pairs.front().fixed);
  Chain chain = initial;
  for (int number = 0; number < std::ssize(stages); ++number) {
    try {
      StageResult result = run_stage(stages[number], number, pairs, chain, *context_);
      chain.push_back(std::move(result.link));
      context_->log.add_stage(std::move(result.summary));
    } catch (const SettingError& error) {
      throw SettingError(error.key(), error.problem(), number);
    }
  }
  context_->dispatcher.forget_volumes();
  return chain;
}

PresetResult Engine::align(std::span<const ImagePair> pairs, const Guidance& guidance, const Chain& initial,
                           const PresetOptions& preset) {
  outline_preset(grids_of(pairs), initial, preset);
  for (const ImagePair& pair : pairs) {
    const std::string number = pairs.size() > 1 ? fmt::format(" (number {})", &pair - pairs.data()) : "";
    check_side(*pair.fixed, pair.fixed_mask.get(), true, "fixed" + number);
    check_side(*pair.moving, pair.moving_mask.get(), true, "moving" + number);
  }
  context_->dispatcher.forget_volumes();
  context_->dispatcher.kept().follow_fixed(pairs.front().fixed);
  PresetResult result = preset::run_preset(pairs, guidance, initial, preset, *context_);
  context_->dispatcher.forget_volumes();
  return result;
}

Chain Engine::adopt(const ImagePair& pair, const Chain& found, const PresetOptions& preset) {
  return preset::adopt_chain(pair, found, preset, *context_);
}

Chain Engine::align(std::span<const ImagePair> pairs, const Chain& initial, const DenseOptions& dense) {
  outline_dense(grids_of(pairs), initial, dense);
  context_->preset.reset();
  for (const ImagePair& pair : pairs) {
    check_side(*pair.fixed, pair.fixed_mask.get(), true, "fixed");
    check_side(*pair.moving, pair.moving_mask.get(), true, "moving");
  }
  Chain chain = initial;
  chain.push_back(run_dense_stage(pairs, initial, dense, *context_));
  context_->dispatcher.forget_volumes();
  return chain;
}

FieldPtr Engine::field_of(const Chain& chain, const Grid& grid, bool inverse) {
  return sampled_field(chain, grid, inverse, *context_);
}

FieldPtr Engine::compose(const FieldPtr& first, const FieldPtr& second) {
  return composed(first, second, *context_);
}

FieldPtr Engine::invert(const FieldPtr& field) { return inverted(field, *context_); }

FieldPtr Engine::scale(const FieldPtr& field, double factor) {
  return weighted_sum({&field, 1}, {&factor, 1}, *context_);
}

FieldPtr Engine::average(std::span<const FieldPtr> fields) {
  if (fields.empty()) throw InputError("an average needs at least one field");
  return weighted_sum(fields, std::vector(fields.size(), 1 / static_cast<double>(fields.size())), *context_);
}

void Engine::judge(const ImagePair& images, const Chain& initial, const Chain& result) {
  const Timers::Scope timer(context_->log.timers(), "verdict");
  const Chain* late = nullptr;
  for (const StageSummary& stage : context_->log.summary().stages) {
    if (!stage.left_out) late = stage.levels.empty() ? nullptr : stage.levels.back().late.get();
  }
  const PresetFindings* preset = context_->preset.get();
  if (preset != nullptr && preset->has_own_spaces) late = nullptr;
  const RunKind kind =
      preset != nullptr ? RunKind{true, preset->kind == PresetOptions::Kind::deformable, preset->took_mirror}
                        : RunKind{.deforms = !is_linear(result)};
  context_->log.set_judgement(weigh_evidence(
      gather_evidence(images, initial, result, {late, preset, &context_->log.observer()}), kind));
}

void Engine::judge(const ImagePair& images, const RayOptions& rays, const Chain& result) {
  const Timers::Scope timer(context_->log.timers(), "verdict");
  const ImagePair flat = simulated_pair(images, rays, result, *context_);
  context_->log.set_judgement(weigh_evidence(gather_evidence(flat, {}, {})));
}

void Engine::warp(const WarpJob& job, VoxelSink& sink) {
  context_->log.add_output(run_warp(job, sink, *context_));
}

std::vector<Point> Engine::invert(const Chain& chain, int dimension, const std::vector<Point>& points) {
  std::vector<Point> sources = invert_points(chain, dimension, points);
  report_point_residual(chain, sources, points, *context_);
  return sources;
}

void Engine::make_pyramid(const std::shared_ptr<const Image>& image, const PyramidOptions& options,
                          const std::function<void(int, const Image&)>& take) {
  const Timers::Scope timer(context_->log.timers(), "pyramids");
  const Pyramid pyramid(options, image->grid);
  context_->dispatcher.forget_volumes();
  for (int level = 0; level < std::ssize(options.factors); ++level) {
    const auto footprint = [&](int) {
      Footprint needed{.images = {pyramid[level].filter.grid.size}, .images_tile = true};
      Buffers scratch;
      pyramid.allow_for(level, needed.untiled, scratch, needed);
      needed.untiled.add(scratch);
      return needed;
    };
    context_->dispatcher.run(fmt::format("pyramid level {}", level), footprint,
                             [&](const Executor& executor) {
                               take(level, *executor.backend.fetch(pyramid.make(level, image, executor)));
                             });
  }
  context_->dispatcher.forget_volumes();
}

Summary Engine::summary() const {
  Summary summary = context_->log.summary();
  context_->dispatcher.describe(summary);
  return summary;
}

}  // namespace voxwarp
