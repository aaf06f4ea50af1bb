// Transform N is the group /TransformGroup/N, with a string and two lists of numbers in it.
#include "hdf5_module.h"

#include <hdf5.h>

#include <algorithm>
#include <cstdint>

namespace voxwarp::exchange {
namespace {

struct Hdf5Failure {
  Hdf5Outcome outcome = Hdf5Outcome::damaged;
};

template <class Status>
Status checked(Status status) {
  if (status < 0) throw Hdf5Failure();
  return status;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

bool has(hid_t group, const std::string& name) {
  return checked(H5Lexists(group, name.c_str(), H5P_DEFAULT)) > 0;
}

std::size_t count_of(hid_t dataset) {
  return checked(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
}

std::string read_type(hid_t group) {
  constexpr std::size_t kLongest = 1024;
  const Handle dataset(H5Dopen2(group, "TransformType", H5P_DEFAULT));
  const Handle type(H5Dget_type(dataset));
  if (H5Tget_class(type) != H5T_STRING || count_of(dataset) != 1) throw Hdf5Failure();
  if (checked(H5Tis_variable_str(type)) > 0) {
    char* text = nullptr;
    checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &text));
    std::string name = text != nullptr ? text : "";
    H5free_memory(text);
    return name;
  }
  if (H5Tget_size(type) > kLongest) throw Hdf5Failure();
  char text[kLongest + 1] = {};
  checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text));
  return text;
}

std::vector<double> read_numbers(hid_t group, const std::string& suffix, hsize_t file_bytes) {
  // Deflate shrinks by at most 1032 to 1, and a number takes at least 4 bytes.
  constexpr hsize_t kMostNumbersPerByte = 1032 / 4;
  // ITK wrote "Tranform" until version 5.
  const std::string name = (has(group, "Transform" + suffix) ? "Transform" : "Tranform") + suffix;
  const Handle dataset(H5Dopen2(group, name.c_str(), H5P_DEFAULT));
  const std::size_t count = count_of(dataset);
  if (count / kMostNumbersPerByte > file_bytes) throw Hdf5Failure();
  std::vector<double> numbers(count);
  if (count == 0) return numbers;
  // Numbers that were never written would read as zeros.
  if (H5Dget_storage_size(dataset) == 0) throw Hdf5Failure();
  checked(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()));
  return numbers;
}

void read_records(const char* path, std::vector<Record>& records) {
  // Locks fail on some network file systems, and a reader needs none.
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  const Handle file(H5Fopen(path, H5F_ACC_RDONLY, access));
  if (!has(file, "TransformGroup")) throw Hdf5Failure{Hdf5Outcome::no_transforms};
  hsize_t file_bytes = 0;
  checked(H5Fget_filesize(file, &file_bytes));
  const Handle all(H5Gopen2(file, "TransformGroup", H5P_DEFAULT));
  H5G_info_t info;
  checked(H5Gget_info(all, &info));
  for (hsize_t i = 0; i < info.nlinks; ++i) {
    const Handle group(H5Gopen2(all, std::to_string(i).c_str(), H5P_DEFAULT));
    Record& record = records.emplace_back();
    record.type = read_type(group);
    if (record.type.starts_with("CompositeTransform")) continue;
    record.parameters = read_numbers(group, "Parameters", file_bytes);
    record.fixed = read_numbers(group, "FixedParameters", file_bytes);
  }
}

void write_list(hid_t group, const char* name, hid_t stored, hid_t given, hsize_t count, const void* values) {
  const Handle options(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_obj_track_times(options, false));
  const Handle space(H5Screate_simple(1, &count, nullptr));
  const Handle dataset(H5Dcreate2(group, name, stored, space, H5P_DEFAULT, options, H5P_DEFAULT));
  if (count > 0) checked(H5Dwrite(dataset, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

void write_string(hid_t group, const char* name, const char* text) {
  const Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, H5T_VARIABLE));
  write_list(group, name, type, type, 1, &text);
}

void format_records(const std::vector<Record>& records, std::string& bytes) {
  const Handle in_memory(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(in_memory, 1 << 20, false));
  const Handle file(H5Fcreate("voxwarp transform in memory", H5F_ACC_TRUNC, H5P_DEFAULT, in_memory));
  write_string(file, "HDFVersion", H5_VERS_INFO);
  const Handle all(H5Gcreate2(file, "TransformGroup", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const Handle group(H5Gcreate2(all, std::to_string(i).c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    write_string(group, "TransformType", record.type.c_str());
    if (record.parameters.empty()) continue;
    // A field's vectors are floats to begin with, and ITK reads either width into either type.
    const hid_t stored = record.type.starts_with("DisplacementField") ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
    write_list(group, "TransformParameters", stored, H5T_NATIVE_DOUBLE, record.parameters.size(),
               record.parameters.data());
    write_list(group, "TransformFixedParameters", H5T_IEEE_F64LE, H5T_NATIVE_DOUBLE, record.fixed.size(),
               record.fixed.data());
  }
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
  bytes.resize(checked(H5Fget_file_image(file, nullptr, 0)));
  checked(H5Fget_file_image(file, bytes.data(), bytes.size()));
}

template <class Work>
Hdf5Outcome quietly(Work work) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  try {
    work();
  } catch (const Hdf5Failure& failure) {
    return failure.outcome;
  } catch (const std::bad_alloc&) {
    return Hdf5Outcome::too_large;
  }
  return Hdf5Outcome::done;
}

}  // namespace

Hdf5Outcome voxwarp_read_hdf5(const char* file, std::vector<Record>& records) {
  return quietly([&] { read_records(file, records); });
}

void voxwarp_format_hdf5(const std::vector<Record>& records, std::string& bytes) {
  if (quietly([&] { format_records(records, bytes); }) != Hdf5Outcome::done) bytes.clear();
}

}  // namespace voxwarp::exchange
