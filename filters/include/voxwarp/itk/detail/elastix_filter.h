// What elastix's two filters add to voxwarp's: an output folder, a log, and access by index.
#pragma once

#include <iostream>

#include "elxParameterObject.h"
#include "itkElastixLogLevel.h"
#include "voxwarp/itk/detail/filter.h"

namespace voxwarp::detail {

template <class Base>
class ElastixFilter : public Base {
 public:
  using ParameterObjectType = elastix::ParameterObject;
  using ParameterObjectPointer = ParameterObjectType::Pointer;
  using ParameterObjectConstPointer = ParameterObjectType::ConstPointer;
  using ParameterMapType = ParameterObjectType::ParameterMapType;
  using ParameterMapVectorType = ParameterObjectType::ParameterMapVectorType;
  using ParameterValueVectorType = ParameterObjectType::ParameterValueVectorType;
  using DataObjectPointerArraySizeType = itk::ProcessObject::DataObjectPointerArraySizeType;

  /// It must exist. Without one, no file is written.
  void SetOutputDirectory(const std::string& folder) { this->change(folder_, folder); }
  std::string GetOutputDirectory() const { return folder_; }
  void RemoveOutputDirectory() { SetOutputDirectory(""); }

  void SetFixedPointSetFileName(const std::string& file) { this->change(point_file_, file); }
  std::string GetFixedPointSetFileName() const { return point_file_; }
  void RemoveFixedPointSetFileName() { SetFixedPointSetFileName(""); }

  /// A name within the output directory. Setting one turns LogToFile on, and removing it turns that off.
  void SetLogFileName(const std::string& name) {
    this->change(log_name_, name);
    SetLogToFile(!name.empty());
  }
  std::string GetLogFileName() const { return log_name_; }
  void RemoveLogFileName() { SetLogFileName(""); }

  void SetLogToConsole(bool on) { this->change(logs_to_console_, on); }
  bool GetLogToConsole() const { return logs_to_console_; }
  itkBooleanMacro(LogToConsole);
  void SetLogToFile(bool on) { this->change(logs_to_file_, on); }
  bool GetLogToFile() const { return logs_to_file_; }
  itkBooleanMacro(LogToFile);
  void SetLogLevel(itk::ElastixLogLevel level) { this->change(log_level_, level); }
  itk::ElastixLogLevel GetLogLevel() const { return log_level_; }
  /// Silences both logs for good.
  void DisableOutput() { silenced_ = true; }

  using Base::GetOutput;
  itk::DataObject* GetOutput(unsigned index) { return this->itk::ProcessObject::GetOutput(index); }
  const itk::DataObject* GetOutput(unsigned index) const {
    return this->itk::ProcessObject::GetOutput(index);
  }

  void SetInput(DataObjectPointerArraySizeType index, itk::DataObject* input) {
    this->SetNthInput(index, input);
  }
  const itk::DataObject* GetInput(DataObjectPointerArraySizeType index) const {
    return this->itk::ProcessObject::GetInput(index);
  }

 protected:
  using itk::ProcessObject::SetInput;

  /// The filter's work, inside the log.
  virtual void run_logged() = 0;
  virtual const char* default_log_name() const = 0;

  std::filesystem::path folder() const { return folder_; }

  /// A file's indices count as the image's own do, which need not start at zero.
  template <unsigned D>
  static PointInput points_on(const std::string& file, const itk::ImageBase<D>& image) {
    PointInput points(file);
    for (unsigned axis = 0; axis < D; ++axis)
      points.start_index[axis] = image.GetLargestPossibleRegion().GetIndex(axis);
    return points;
  }

 private:
  void run() final {
    if (!folder_.empty() && !std::filesystem::is_directory(folder_))
      throw OutputError("the output directory " + folder_ + " does not exist");
    std::optional<LogFile> file;
    if (logs_to_file_ && !silenced_) {
      if (folder_.empty()) throw InputError("LogToFile needs a folder; call SetOutputDirectory");
      file.emplace(folder() / (log_name_.empty() ? default_log_name() : log_name_), true);
    }
    const auto log = [&](itk::ElastixLogLevel level, const std::string& line) {
      if (silenced_ || level < log_level_) return;
      if (file) file->append(line + '\n');
      if (logs_to_console_) std::cout << line << std::endl;
    };

    using Level = itk::ElastixLogLevel;
    log(Level::Info, std::string("voxwarp ") + version() + " as " + this->GetNameOfClass());
    try {
      run_logged();
    } catch (const std::exception& error) {
      log(Level::Error, std::string("ERROR: ") + error.what());
      throw;
    }
    const RunSummary& summary = this->GetSummary();
    for (const std::string& fallback : summary.fallbacks) log(Level::Warning, "WARNING: " + fallback);
    for (const std::string& warning : summary.warnings) log(Level::Warning, "WARNING: " + warning);
    for (std::size_t i = 0; i < summary.stages.size(); ++i) {
      const StageOutcome& stage = summary.stages[i];
      log(Level::Info,
          "Stage " + std::to_string(i) + ": " + std::to_string(stage.iterations) + " iterations");
      if (stage.metric) log(Level::Info, "Final metric value  = " + decimal(*stage.metric));
    }
    if (summary.verdict) log(Level::Info, std::string("Verdict: ") + verdict_name(*summary.verdict));
    for (const std::string& reason : summary.reasons) log(Level::Warning, "WARNING: " + reason);
    if (!summary.device.empty()) log(Level::Info, "Device: " + summary.device);
    log(Level::Info, "Total time elapsed: " + decimal(std::round(summary.seconds * 1000) / 1000) + "s.");
  }

  std::string folder_, point_file_, log_name_;
  bool logs_to_console_ = false, logs_to_file_ = false, silenced_ = false;
  itk::ElastixLogLevel log_level_ = itk::ElastixLogLevel::Info;
};

}  // namespace voxwarp::detail
