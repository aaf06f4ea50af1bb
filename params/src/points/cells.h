// Rows of text as spreadsheets and scripts write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxwarp::params {

using Cells = std::vector<std::string_view>;

/// The length of the straight or curly double quote that starts `text`, or 0.
std::size_t double_quote_length(std::string_view text);

/// The cells of a row, without the spaces and quotes around them. A space among `separators` stands for any
/// kind.
Cells split_cells(std::string_view row, std::string_view separators);
Cells without_empty(Cells cells);

/// The cells of a row that has no header. Commas separate them, unless something else does.
Cells split_row(std::string_view row);

/// The words of a name or a remark, in lower case: "X (mm)" gives "x" and "mm".
std::vector<std::string> name_parts(std::string_view name);
bool mentions(std::string_view name, std::string_view part);

/// Whether a remark gives `system`, such as "ras", as that of the coordinates. "In RAS" does, and so does
/// "RAS coordinates, from Slicer"; "ras mutant mice" does not.
bool states_system(std::string_view remark, std::string_view system);

/// Whether the commas of a number could be between its thousands, as in 2,025 or 1,234.5.
bool may_group_thousands(std::string_view number);

}  // namespace voxwarp::params
