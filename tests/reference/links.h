// The links that are neither linear nor B-splines, as their definitions have them.
#pragma once

#include <functional>

#include "core/transform.h"

namespace voxwarp::reference {

using Displacement = std::function<Vec3(const Vec3&)>;

Displacement field_displacement(const FieldLink& link);
/// Solves the whole system of Davis et al. (1997) by elimination.
Displacement kernel_displacement(const KernelLink& link);

}  // namespace voxwarp::reference
