#pragma once

#include "core/backend.h"

namespace voxwarp::reference {

/// How rigid each control point is.
std::vector<double> rigidity_coefficients(const RigiditySpec& spec, const SplineLink& spline);
double rigidity_penalty(const RigiditySpec& spec, const SplineLink& spline,
                        const std::vector<double>& coefficients);

}  // namespace voxwarp::reference
