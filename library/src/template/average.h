// The references of a template's rounds: first one of the subjects, and then their mean.
#pragma once

#include "job/run.h"
#include "template/cohort.h"

namespace voxwarp::library {

/// Looks at each image, and writes the reference of round 0.
TemplateState begin_template(const Cohort& cohort, Run& run);

/// Once every subject has been registered in a round, averages them in the space in which the mean of their
/// maps is the identity, and writes that as the next reference.
TemplateState next_reference(const Cohort& cohort, TemplateState state, Run& run);

/// A preset's result as a field and then a linear link, so that it can follow another chain.
Chain without_added_field(const Chain& found, int dimension);

/// Whether a subject counts in the mean. One that failed does not, unless most have.
std::vector<bool> counted_subjects(const std::vector<SubjectRound>& done);

double median_of(std::vector<double> values);

}  // namespace voxwarp::library
