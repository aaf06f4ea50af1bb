// elastix's list of parameter maps, for programs that were written for its library.
#pragma once

#include <itkDataObject.h>
#include <itkObjectFactory.h>

#include <algorithm>
#include <sstream>

#include "voxwarp/files.h"
#include "voxwarp/itk/detail/errors.h"
#include "voxwarp/transform.h"

namespace voxwarp::detail {
struct HeldTransform;
}

namespace elastix {

/// One map for each stage of a registration, or for each link of a transform. Errors are
/// itk::ExceptionObject.
class ParameterObject : public itk::DataObject {
 public:
  using Self = ParameterObject;
  using Superclass = itk::DataObject;
  using Pointer = itk::SmartPointer<Self>;
  using ConstPointer = itk::SmartPointer<const Self>;
  itkNewMacro(Self);
  const char* GetNameOfClass() const override { return "ParameterObject"; }

  using ParameterKeyType = std::string;
  using ParameterValueType = std::string;
  using ParameterValueVectorType = std::vector<std::string>;
  using ParameterValueVectorIterator = ParameterValueVectorType::iterator;
  using ParameterMapType = voxwarp::ParameterMap;
  using ParameterMapIterator = ParameterMapType::iterator;
  using ParameterMapConstIterator = ParameterMapType::const_iterator;
  using ParameterMapVectorType = std::vector<ParameterMapType>;
  using ParameterFileNameType = std::string;
  using ParameterFileNameVectorType = std::vector<std::string>;
  using ParameterFileNameVectorIterator = ParameterFileNameVectorType::iterator;
  using ParameterFileNameVectorConstIterator = ParameterFileNameVectorType::const_iterator;

  /// translation, rigid, affine, bspline, spline or groupwise.
  static ParameterMapType GetDefaultParameterMap(const std::string& name, unsigned resolutions = 4,
                                                 double grid_spacing = 10) {
    return guarded([&] {
      return ParameterMapType(
          voxwarp::Stage::elastix_default(name, static_cast<int>(resolutions), grid_spacing).keys());
    });
  }

  void SetParameterMaps(const ParameterMapVectorType& maps) {
    if (maps == maps_) return;
    maps_ = maps;
    Modified();
  }
  void SetParameterMap(const ParameterMapType& map) { SetParameterMaps(ParameterMapVectorType(1, map)); }
  void SetParameterMap(unsigned index, const ParameterMapType& map) {
    if (map != GetParameterMap(index)) edit(index) = map;
  }
  void AddParameterMap(const ParameterMapType& map) {
    maps_.push_back(map);
    Modified();
  }
  const ParameterMapVectorType& GetParameterMaps() const { return maps_; }
  const ParameterMapType& GetParameterMap(unsigned index) const {
    if (index >= maps_.size()) itkExceptionMacro(<< "there is no map " << index << " among " << maps_.size());
    return maps_[index];
  }
  unsigned GetNumberOfParameterMaps() const { return static_cast<unsigned>(maps_.size()); }

  const ParameterValueVectorType& GetParameter(unsigned index, const std::string& key) const {
    if (!HasParameter(index, key)) itkExceptionMacro(<< "map " << index << " has no " << key);
    return maps_[index].at(key);
  }
  void SetParameter(unsigned index, const std::string& key, const ParameterValueVectorType& values) {
    if (!HasParameter(index, key) || GetParameter(index, key) != values) edit(index)[key] = values;
  }
  void SetParameter(unsigned index, const std::string& key, const std::string& value) {
    SetParameter(index, key, ParameterValueVectorType(1, value));
  }
  bool HasParameter(unsigned index, const std::string& key) const {
    return index < maps_.size() && maps_[index].count(key) > 0;
  }
  void RemoveParameter(unsigned index, const std::string& key) {
    if (HasParameter(index, key)) edit(index).erase(key);
  }

  // Without an index, these take every map.
  void SetParameter(const std::string& key, const ParameterValueVectorType& values) {
    for (unsigned i = 0; i < maps_.size(); ++i) SetParameter(i, key, values);
  }
  void SetParameter(const std::string& key, const std::string& value) {
    SetParameter(key, ParameterValueVectorType(1, value));
  }
  bool HasParameter(const std::string& key) const {
    return std::any_of(maps_.begin(), maps_.end(),
                       [&](const ParameterMapType& map) { return map.count(key) > 0; });
  }
  void RemoveParameter(const std::string& key) {
    for (unsigned i = 0; i < maps_.size(); ++i) RemoveParameter(i, key);
  }

  // A name that ends in .toml selects TOML. Read replaces the maps, and Add appends one.
  void ReadParameterFile(const std::string& file) { SetParameterMap(read(file)); }
  void ReadParameterFiles(const ParameterFileNameVectorType& files) {
    if (files.empty()) itkExceptionMacro(<< "the list of parameter files is empty");
    ParameterMapVectorType maps;
    for (const std::string& file : files) maps.push_back(read(file));
    SetParameterMaps(maps);
  }
  void AddParameterFile(const std::string& file) { AddParameterMap(read(file)); }

  static void WriteParameterFile(const ParameterMapType& map, const std::string& file) {
    guarded([&] { voxwarp::save_maps({map}, {file}); });
  }
  static void WriteParameterFiles(const ParameterMapVectorType& maps,
                                  const ParameterFileNameVectorType& files) {
    guarded(
        [&] { voxwarp::save_maps(maps, std::vector<std::filesystem::path>(files.begin(), files.end())); });
  }
  void WriteParameterFile(const std::string& file) const {
    WriteParameterFiles(maps_, ParameterFileNameVectorType(1, file));
  }
  void WriteParameterFiles(const ParameterFileNameVectorType& files) const {
    WriteParameterFiles(maps_, files);
  }
  /// As ParametersFile.N.txt, in the working folder.
  void WriteParameterFiles() const {
    ParameterFileNameVectorType files;
    for (std::size_t i = 0; i < maps_.size(); ++i)
      files.push_back("ParametersFile." + std::to_string(i) + ".txt");
    WriteParameterFiles(files);
  }

  // The names that the plural forms had up to elastix 5.1.
  void SetParameterMap(const ParameterMapVectorType& maps) { SetParameterMaps(maps); }
  const ParameterMapVectorType& GetParameterMap() const { return maps_; }
  void ReadParameterFile(const ParameterFileNameVectorType& files) { ReadParameterFiles(files); }
  void WriteParameterFile() const { WriteParameterFiles(); }
  void WriteParameterFile(const ParameterFileNameVectorType& files) const { WriteParameterFiles(files); }
  static void WriteParameterFile(const ParameterMapVectorType& maps,
                                 const ParameterFileNameVectorType& files) {
    WriteParameterFiles(maps, files);
  }

 protected:
  void PrintSelf(std::ostream& out, itk::Indent indent) const override {
    for (std::size_t i = 0; i < maps_.size(); ++i) {
      out << indent << "ParameterMap " << i << ":\n";
      std::istringstream lines(guarded([&] { return voxwarp::format_map(maps_[i]); }));
      for (std::string line; std::getline(lines, line);) out << indent.GetNextIndent() << line << '\n';
    }
  }

 private:
  friend struct voxwarp::detail::HeldTransform;

  template <class Work>
  static std::invoke_result_t<Work> guarded(const Work& work) {
    return voxwarp::detail::with_itk_errors("ParameterObject", work);
  }
  static ParameterMapType read(const std::string& file) {
    return guarded([&] { return ParameterMapType(voxwarp::Stage::read(file).keys()); });
  }
  ParameterMapType& edit(unsigned index) {
    GetParameterMap(index);  // Refuses an index past the last map.
    Modified();
    return maps_[index];
  }

  ParameterMapVectorType maps_;
  std::optional<voxwarp::Transform> held_;
};

}  // namespace elastix

namespace elx = elastix;
