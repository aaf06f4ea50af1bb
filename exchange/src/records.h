// ITK's three formats, to and from records.
//
// ITK's own reader is not used, because it gives only live transforms of the types in its factory. That lacks
// 3D Slicer's, MatrixOffsetTransformBase and B-splines below order 3; and most types read past the end of a
// list that is too short.
#pragma once

#include "record.h"
#include "source_file.h"

namespace voxwarp::exchange {

/// Whether these, the first bytes of a file, are ITK's text.
bool starts_as_text_records(std::string_view start);
std::vector<Record> read_text_records(const SourceFile& file, std::vector<std::string>& warnings);
std::string format_text_records(const std::vector<Record>& records);

std::vector<Record> read_matlab_records(const SourceFile& file);
/// With `single`, its numbers are floats.
std::string format_matlab_record(const Record& record, bool single = false);

bool starts_as_hdf5(std::string_view start);
std::vector<Record> read_hdf5_records(const SourceFile& file);
/// Empty if HDF5 fails, as it may for lack of memory.
std::string format_hdf5_records(const std::vector<Record>& records);

}  // namespace voxwarp::exchange
