// The algebra of displacement fields, on whichever back end the planner allows. Engine describes each
// operation.
#pragma once

#include "run/context.h"

namespace voxwarp {

FieldPtr sampled_field(const Chain& chain, const Grid& grid, bool inverse, RunContext& context);
FieldPtr composed(const FieldPtr& first, const FieldPtr& second, RunContext& context);
FieldPtr inverted(const FieldPtr& field, RunContext& context);
FieldPtr weighted_sum(std::span<const FieldPtr> fields, std::span<const double> weights, RunContext& context);

/// Of a field that is added to a linear map. It warns if the whole field had to be weakened.
void take_out_folds(const std::shared_ptr<Field>& field, const Mat3& linear, RunContext& context);
/// The field on `grid` that makes `before` into `whole` if it is added, with any folds taken out.
Link added_field(const Chain& whole, const Chain& before, const Grid& grid, RunContext& context);
/// What added_field() gives, without its vectors.
Link added_field_shape(const Grid& grid);

}  // namespace voxwarp
