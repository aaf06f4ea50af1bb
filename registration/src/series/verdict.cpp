// A series is as good as its worst frame. Those that look worst are judged as a pair's moving image would be,
// against the mean of those that look best.
#include <fmt/core.h>

#include <numeric>
#include <set>

#include "registration/series.h"
#include "run/context.h"
#include "verdict/evidence.h"

namespace voxwarp {
namespace {

constexpr std::size_t kSuspectFrames = 3, kTrustedFrames = 8;

std::shared_ptr<const Image> mean_frame(const SeriesInput& series, const StackChain& chain,
                                        std::span<const std::size_t> frames, Backend& cpu) {
  const auto mean = std::make_shared<Image>(series.fixed);
  std::fill_n(mean->voxels.data(), mean->voxels.size(), 0.0F);
  HostArray<float> own(mean->voxels.size());
  std::vector<std::uint8_t> counts(own.size());
  for (const std::size_t frame : frames) {
    cpu.resampler({series.fixed,
                   chain_at(chain, series.time.at(static_cast<std::int64_t>(frame))),
                   ResampleOutput::image,
                   cpu.hold(series.frames[frame]),
                   {InterpolatorKind::linear},
                   NAN},
                  {})
        ->read(series.fixed.box(), own.data());
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (!std::isnan(own[i]))
        mean->voxels[i] += (own[i] - mean->voxels[i]) / static_cast<float>(++counts[i]);
    }
  }
  return mean;
}

Judgement judge_frames(const SeriesInput& series, const StackChain& chain,
                       const std::vector<FrameMotion>& motions, Backend& cpu) {
  std::vector<std::size_t> order(motions.size());
  std::iota(order.begin(), order.end(), 0);
  const auto most_folded = *std::max_element(
      order.begin(), order.end(), [&](auto a, auto b) { return motions[a].folded < motions[b].folded; });
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) {
    return motions[a].correlation_after < motions[b].correlation_after;
  });
  const std::size_t worst = std::min(kSuspectFrames, order.size() / 2);
  std::set<std::size_t> suspects(order.data(), order.data() + worst);
  if (motions[most_folded].folded > 0) suspects.insert(most_folded);
  const auto reference =
      mean_frame(series, chain, std::span(order).last(std::min(kTrustedFrames, order.size() - worst)), cpu);

  Judgement all;
  for (const std::size_t frame : suspects) {
    const auto& masks = series.moving_masks;
    const Judgement own = weigh_evidence(
        gather_evidence({reference, series.frames[frame], series.fixed_mask,
                         masks.empty() ? nullptr : masks[frame % masks.size()]},
                        {}, chain_at(chain, series.time.at(static_cast<std::int64_t>(frame)))));
    const bool gravest = !all.evidence || own.verdict > all.verdict ||
                         (own.verdict == all.verdict && own.evidence->agreement < all.evidence->agreement);
    if (gravest) {
      all.verdict = own.verdict;
      all.evidence = own.evidence;
    }
    if (own.reasons.empty()) continue;
    // A reason's advice, which follows its semicolon, is for a pair.
    all.reasons.insert(
        gravest ? all.reasons.begin() : all.reasons.end(),
        fmt::format("frame {} against the others: {}; look at it and at any that correlate as little, "
                    "and remove them or mask what does not move with the rest",
                    frame, own.reasons.front().substr(0, own.reasons.front().find(';'))));
  }
  return all;
}

/// An inverse leaves the frames unaligned on purpose, but should bring every point back.
Judgement judge_inverse(const Grid& grid, const std::vector<FrameMotion>& motions) {
  const auto worst =
      std::max_element(motions.begin(), motions.end(),
                       [](const FrameMotion& a, const FrameMotion& b) { return a.mean_mm < b.mean_mm; });
  if (worst->mean_mm <= grid.spacing.head(grid.dimension).minCoeff()) return {};
  return {
      Verdict::doubtful,
      {fmt::format(
          "the inverse misses by {:.3g} on average in frame {}, which is over a voxel; use a finer grid or "
          "more iterations",
          worst->mean_mm, worst - motions.begin())}};
}

}  // namespace

std::vector<FrameMotion> Engine::judge_series(const SeriesInput& series, const StackChain& chain,
                                              const SeriesStage& last) {
  const Timers::Scope timer(context_->log.timers(), "verdict");
  std::vector<FrameMotion> motions = measure_motion(series, chain);
  context_->log.set_judgement(last.levels.back().group.measure == GroupMeasure::displacement
                                  ? judge_inverse(series.fixed, motions)
                                  : judge_frames(series, chain, motions, context_->dispatcher.cpu()));
  return motions;
}

}  // namespace voxwarp
