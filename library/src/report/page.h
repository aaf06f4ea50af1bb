#pragma once

#include "report/planes.h"
#include "results/record.h"

namespace voxwarp::library {

/// report.html, from the text of summary.json.
std::string page_text(const std::string& summary, const Pictures& pictures);

/// The page of a template. `subjects` are pictures of the record's, in their order.
std::string template_page(const Record& record, const Pictures& mean,
                          const std::vector<std::string>& subjects);

}  // namespace voxwarp::library
