#include "preset/rival_measures.h"

#include "constants.h"
#include "level/preparation.h"
#include "preset/linearity.h"
#include "preset/stages.h"

namespace voxwarp::preset {

StageResult fit_by_best_measure(const StageOptions& stage, const std::string& name,
                                const PresetInputs& inputs, const Chain& chain, RunContext& context) {
  const bool is_spline = std::holds_alternative<SplineOptions>(stage.transform);
  const PreparedPair& images = inputs.first();
  std::vector<ImagePair> pairs;
  std::vector<StageTerm> terms;
  for (const PreparedPair& pair : inputs.pairs) {
    pairs.push_back({pair.fixed.image, pair.moving.image, sampling_mask(pair.fixed), pair.moving.mask});
    terms.push_back({pairs.back().grids(), inputs.weights[terms.size()]});
  }
  // Dense levels follow labels at less cost than a B-spline would.
  for (int bit = 0; inputs.labels && !is_spline && bit < inputs.labels->bits(); ++bit) {
    pairs.push_back(inputs.labels->small_pair(bit));
    terms.push_back({pairs.back().grids(), kLabelWeight, true});
  }
  const auto attempt = [&](const StageOptions& options, const std::string& title) {
    StageResult result = run_stage(with_terms(options, terms, inputs.landmarks, images.moving.extent()),
                                   is_spline ? 1 : 0, pairs, chain, context);
    result.summary.name = title;
    Chain whole = chain;
    whole.push_back(result.link);
    return std::pair(result, linearity_of(images.fixed, images.moving, whole).straight);
  };
  const auto [first, straight] = attempt(stage, name);
  const Linearity before = linearity_of(images.fixed, images.moving, chain);
  // A B-spline is supple enough for correlation to straighten a curve that is real.
  if (std::max(straight, before.straight) < kOneContrast || (is_spline && before.curved > kCurvedContrast))
    return first;
  const auto [rival, rival_straight] = attempt(by_correlation(stage), name + " by correlation");
  return 1 - rival_straight < kClearlyLessResidual * (1 - straight) ? rival : first;
}

}  // namespace voxwarp::preset
