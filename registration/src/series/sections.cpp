// The preset for serial sections. From the reference outward, each section is laid on the best matching of
// the last few that were placed. So a blank one is passed over, and a torn one does not mislead those behind
// it.
#include <fmt/format.h>

#include <deque>

#include "constants.h"
#include "edges/thumbnail.h"
#include "level/preparation.h"
#include "preset/alignment.h"
#include "preset/pose_search.h"
#include "preset/stages.h"
#include "registration/series.h"

namespace voxwarp {
namespace {

/// The search has come within a fraction of a cell, so one level suffices.
StageOptions section_stage(const Grid& grid, double extent, const SectionOptions& options) {
  StageOptions stage = preset::linear_stage({.kind = PresetOptions::Kind::rigid, .best = options.best},
                                            {grid, grid}, extent, 1);
  stage.levels = {stage.levels.back()};
  stage.levels.front().terms.front().sampler.count /= 2;
  for (auto* pyramids : {&stage.fixed_pyramids, &stage.moving_pyramids})
    pyramids->front().factors = {pyramids->front().factors.back()};
  return stage;
}

/// The deviation of a thumbnail, in which noise and dust average out.
float structure_of(const std::shared_ptr<const Image>& section) {
  constexpr double kAcross = 48;
  const Grid& grid = section->grid;
  const Thumbnail small(section, centres_of(grid.box()), extent_of(grid.box(), grid) / kAcross);
  const auto values = Eigen::ArrayXf::Map(small.image().voxels.data(), small.image().grid.count());
  if (values.minCoeff() == values.maxCoeff()) return 0;
  return std::sqrt((values - values.mean()).square().mean());
}

std::string sections_named(const std::vector<std::int64_t>& numbers) {
  constexpr std::size_t kMostNamed = 20;
  const auto named = std::span(numbers).first(std::min(numbers.size(), kMostNamed));
  return fmt::format(
      "section{} {}{}", numbers.size() > 1 ? "s" : "", fmt::join(named, ", "),
      named.size() < numbers.size() ? fmt::format(" and {} more", numbers.size() - kMostNamed) : "");
}

class SectionStack {
 public:
  SectionStack(const SeriesInput& series, const SectionOptions& options, RunContext& context)
      : series_(series), options_(options), context_(context), maps_(series.frames.size()) {
    std::vector<float> structure;
    for (const auto& section : series.frames) structure.push_back(structure_of(section));
    const float usual = quantile(structure, 0.75), faintest = kFaintestSection * usual;
    for (std::int64_t section = 0; section < series.time.count; ++section) {
      const std::shared_ptr<const Mask> mask = mask_of(section);
      const bool is_blank = !(structure[section] > faintest) || (mask && mask->count() == 0);
      (is_blank ? blank_ : shown_).push_back(section);
      partners_.push_back(section);
    }
    if (shown_.empty()) throw InputError("every section is blank, so there is nothing to align");
  }

  Stack run() {
    const Stopwatch clock;
    const auto from_middle = [&](std::int64_t section) { return std::abs(2 * section - series_.time.count); };
    const std::int64_t reference = options_.reference.value_or(std::ranges::min(shown_, {}, from_middle));
    const auto origin = std::ranges::find(shown_, reference);
    if (origin == shown_.end())
      throw InputError(fmt::format("section {} is blank; give another with --reference", reference));
    walk({origin, shown_.end()});
    walk({std::make_reverse_iterator(origin + 1), shown_.rend()});
    if (shown_.size() > 1) partners_[reference] = origin == shown_.begin() ? origin[1] : origin[-1];

    summary_.seconds = clock.seconds();
    if (summary_.levels.empty()) summary_.levels.emplace_back();
    context_.log.add_stage(std::move(summary_));
    context_.log.note(fmt::format("The stack is laid around section {}, which stays as it is.", reference));
    if (!blank_.empty())
      context_.log.note(fmt::format("Blank, and left in place: {}.", sections_named(blank_)));
    Stack stack{.time = series_.time};
    for (const Affine& map : maps_)
      stack.knots.emplace_back().shape = preset::link_for(map, Freedom::rigid, 2, series_.fixed.centre());
    return stack;
  }

  const std::vector<std::int64_t>& partners() const { return partners_; }

  Judgement judgement() {
    Judgement all;
    const auto doubt = [&](std::vector<std::int64_t>& sections, const char* reason) {
      if (sections.empty()) return;
      std::ranges::sort(sections);
      all.verdict = Verdict::doubtful;
      all.reasons.push_back(fmt::format("{}: {}", sections_named(sections), reason));
    };
    doubt(unsure_,
          "no pose matches a neighbour clearly better than chance; look there, and blank a section that is "
          "damaged or out of order");
    doubt(face_down_, "a mirror image fits better; turn over a section that lay face down, and run it again");
    if (2 * unsure_.size() >= std::max<std::size_t>(shown_.size(), 2)) all.verdict = Verdict::failed;
    return all;
  }

 private:
  struct Section {
    std::int64_t number;
    PreparedImage image;
  };

  struct Match {
    const Section* partner = nullptr;
    preset::SearchResult found;

    double significance() const { return found.best.match.significance; }
  };

  std::shared_ptr<const Mask> mask_of(std::int64_t section) const {
    const auto& masks = series_.moving_masks;
    return masks.empty() ? nullptr : masks[section % masks.size()];
  }

  /// Looks farther back only while the match is weaker than those before it.
  Match best_match(const Section& section, const std::deque<Section>& placed) const {
    const Timers::Scope timer(context_.log.timers(), "search");
    const double enough = std::max(chance_significance(2), kUsualSectionMatch * recent_significance_);
    Match best;
    for (const Section& partner : placed) {
      preset::EdgePyramids edges(partner.image, section.image);
      const Match own{&partner, preset::search_pose(edges, {}, Freedom::rigid, context_.log)};
      if (best.partner == nullptr || own.significance() > best.significance()) best = own;
      if (best.significance() >= enough) break;
    }
    return best;
  }

  /// The first of `order` is in place already.
  void walk(const std::vector<std::int64_t>& order) {
    std::deque<Section> placed;  // The latest comes first.
    bool latest_is_unsure = false;
    recent_significance_ = 0;
    for (const std::int64_t number : order) {
      Section section{number, prepared(series_.frames[number], mask_of(number))};
      const bool is_unsure = !placed.empty() && !place(section, best_match(section, placed));
      // An unsure section serves only the next, in case the tissue really changes there.
      if (std::exchange(latest_is_unsure, is_unsure)) placed.pop_front();
      placed.push_front(std::move(section));
      if (placed.size() > kSectionPartners) placed.pop_back();
    }
  }

  /// Returns whether the pose is sure.
  bool place(const Section& section, const Match& match) {
    const PreparedImage& partner = match.partner->image;
    const double extent = std::min(partner.extent(), section.image.extent());
    StageSummary own;
    EdgeMatch refined;
    const Affine map = preset::refine_linearly(
        preset::PresetInputs({partner, section.image}), {}, match.found.best.map,
        section_stage(section.image.image->grid, extent, options_), context_, own, refined);
    maps_[section.number] = map * maps_[match.partner->number];
    partners_[section.number] = match.partner->number;
    LevelSummary& level = summary_.levels.emplace_back(std::move(own.levels.back()));
    level.placed.operation = fmt::format("section {} on section {}", section.number, match.partner->number);
    level.curve.clear();
    level.late.reset();

    const double chances = match.significance() / chance_significance(2);
    const bool is_sure = chances >= 1 || (chances >= kHopelessSignificance && match.found.lead >= kClearLead);
    if (match.found.mirror && match.found.mirror->match.significance >= chance_significance(2)) {
      face_down_.push_back(section.number);
      return false;
    }
    if (!is_sure) unsure_.push_back(section.number);
    if (is_sure)
      recent_significance_ = std::max(match.significance(), kUsualSectionMatch * recent_significance_);
    return is_sure;
  }

  const SeriesInput& series_;
  const SectionOptions& options_;
  RunContext& context_;
  std::vector<Affine> maps_;  ///< From the reference to each section.
  std::vector<std::int64_t> partners_, shown_, blank_, unsure_, face_down_;
  double recent_significance_ = 0;
  StageSummary summary_{.name = "sections"};
};

}  // namespace

std::vector<Operation> outline_sections(const SeriesGrids& grids, const SectionOptions& options) {
  const Grid& grid = grids.frame.moving;
  Operation each = outline_registration(std::array{PairGrids{grid, grid}}, {},
                                        std::array{section_stage(grid, extent_of(grid.box(), grid), options)})
                       .operations()
                       .front();
  each.host_bytes += grids.time.count * grid.count() * kFloatBytes;
  std::vector<Operation> operations;
  for (std::int64_t section = 0; section < grids.time.count; ++section) {
    each.name = fmt::format("section {}", section);
    operations.push_back(each);
  }
  return operations;
}

Stack Engine::stack_sections(const SeriesInput& series, const SectionOptions& options,
                             std::vector<FrameMotion>& motions) {
  context_->dispatcher.forget_volumes();
  SectionStack sections(series, options, *context_);
  Stack stack = sections.run();
  const Timers::Scope timer(context_->log.timers(), "verdict");
  motions = measure_motion(series, {stack}, sections.partners());
  context_->log.set_judgement(sections.judgement());
  return stack;
}

}  // namespace voxwarp
