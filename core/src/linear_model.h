#pragma once

#include "core/portable/linear.h"
#include "core/transform.h"

namespace voxwarp {

inline int portable_kind(const LinearLink& link) {
  switch (link.kind) {
    case LinearKind::translation: return portable::kTranslation;
    case LinearKind::euler: return link.zyx ? portable::kEulerZyx : portable::kEuler;
    case LinearKind::similarity: return portable::kSimilarity;
    case LinearKind::affine_log: return portable::kAffineLog;
    case LinearKind::affine_dti: return portable::kAffineDti;
    case LinearKind::affine: break;
  }
  return portable::kAffine;
}

}  // namespace voxwarp
