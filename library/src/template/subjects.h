// The work on one subject of a template, and how the subjects compare.
#pragma once

#include "template/cohort.h"

namespace voxwarp::library {

/// The registration of a subject to the reference of the state's round.
Job subject_job(const Cohort& cohort, const TemplateState& state, std::size_t subject);

/// Runs that and saves what comes of it. After the last round, it writes the subject's folder instead.
void work_on_subject(Context& context, const Cohort& cohort, const TemplateState& state, std::size_t subject,
                     Observer& observer);

/// Adds the reasons of those that stand out from the others, and puts the gravest first.
void rank_subjects(std::vector<SubjectRound>& subjects, double voxel);

}  // namespace voxwarp::library
