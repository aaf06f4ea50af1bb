#pragma once

#include "report/planes.h"

namespace voxwarp::library {

/// report.html, from the text of summary.json.
std::string page_text(const std::string& summary, const Pictures& pictures);

}  // namespace voxwarp::library
