#pragma once

#include "syntax/document.h"

namespace voxwarp::params {

enum class FileKind { parameters, transform };

/// Sees that no key is ignored in silence: warns of unknown and misplaced ones and of outputs that will be
/// missing, and refuses switches that are not built.
void audit_keys(Document& document, FileKind kind);

}  // namespace voxwarp::params
