#include "program_store.h"

#include <fmt/format.h>

#include <set>

#include "core/stopwatch.h"
#include "program_cache.h"

namespace voxwarp::opencl {
namespace {

constexpr const char* kBuildOptions = "-cl-std=CL1.2 -cl-denorms-are-zero -w";

/// The line of a compiler's log that names its first error.
std::string first_error(const std::string& log) {
  const std::size_t at = std::min(log.find("error"), log.size());
  const std::size_t start = log.rfind('\n', at) + 1;
  return log.substr(start, log.find('\n', at) - start);
}

CachedProgram cached_program(const DeviceInfo& info, const DeviceOptions& options, const std::string& text) {
  return {options.cache_folder,
          fmt::format("{}\n{}\n{}\n{}\n{}", info.platform, info.name, info.driver, kBuildOptions, text)};
}

}  // namespace

Target target_of(const DeviceInfo& info) {
  // On a CPU, rusticl runs work-items in lockstep as a GPU would, so a loop in one work-item is very slow
  // there.
  const bool takes_turns = info.kind == DeviceKind::cpu && info.platform != "rusticl";
  return {info.limits.group_size(), takes_turns, info.wide_atomics, info.limits.local_memory};
}

DeviceInfo as_presented(DeviceInfo info, const DeviceOptions& options) {
  info.limits = options.limits.value_or(info.limits);
  info.kind = options.kind.value_or(info.kind);
  return info;
}

int programs_to_compile(const DeviceInfo& device, const DeviceOptions& options,
                        std::span<const ProgramVariant> programs) {
  const DeviceInfo info = as_presented(device, options);
  std::set<std::string> seen;
  return static_cast<int>(std::ranges::count_if(programs, [&](const ProgramVariant& variant) {
    const Program program = program_of(target_of(info), variant);
    return seen.insert(program.key()).second && !cached_program(info, options, program.text()).exists();
  }));
}

ProgramStore::Attempt ProgramStore::build(const Program& program) const {
  const std::string text = program.text();
  const CachedProgram cached = cached_program(info_, options_, text);
  const cl::Device& device = queue_.device();
  Attempt attempt;
  if (const cl::Program::Binaries binaries{cached.load()}; !binaries.front().empty()) {
    attempt.program = cl::Program(queue_.context(), {device}, binaries, nullptr, &attempt.error);
    if (attempt.error == CL_SUCCESS && attempt.program.build(device, kBuildOptions) == CL_SUCCESS)
      return attempt;
  }
  attempt.program = cl::Program(queue_.context(), text, false, &attempt.error);
  if (attempt.error != CL_SUCCESS) return attempt;
  attempt.error = attempt.program.build(device, kBuildOptions);
  if (attempt.error != CL_SUCCESS) {
    attempt.complaint = ": " + first_error(attempt.program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
    return attempt;
  }
  attempt.compiled = true;
  if (!options_.cache_folder.empty()) {
    const cl::Program::Binaries binaries = attempt.program.getInfo<CL_PROGRAM_BINARIES>();
    if (!binaries.empty()) cached.store(binaries.front());
  }
  return attempt;
}

void ProgramStore::build_once(const Program& program, Entry& entry) {
  std::call_once(entry.once, [&] {
    const std::scoped_lock lock(building_);
    try {
      const Stopwatch clock;
      entry.attempt = build(program);
      entry.attempt.seconds = clock.seconds();
    } catch (const std::bad_alloc&) {
      entry.attempt.error = CL_OUT_OF_HOST_MEMORY;
    }
  });
}

void ProgramStore::prepare(std::span<const ProgramVariant> variants) {
  // Oclgrind compiles and runs in one LLVM context, which two threads must not use.
  if (info_.platform == "Oclgrind" || info_.limits.group_size() == 0) return;
  stop();
  std::vector<std::pair<Program, Entry*>> wanted;
  for (const ProgramVariant& variant : variants) {
    Program program = program_of(target_of(info_), variant);
    if (Entry& entry = entries_[program.key()]; entry.built.program() == nullptr)
      wanted.emplace_back(std::move(program), &entry);
  }
  if (wanted.empty()) return;
  stopping_ = false;
  builder_ = std::make_unique<std::thread>([this, wanted = std::move(wanted)] {
    for (const auto& [program, entry] : wanted) {
      if (!stopping_) build_once(program, *entry);
    }
  });
}

void ProgramStore::stop() {
  stopping_ = true;
  // A forked child does not have the thread, and its handle may stand for another one there.
  if (is_forked()) std::ignore = builder_.release();
  if (builder_) std::exchange(builder_, nullptr)->join();
}

ProgramStore::Built& ProgramStore::get(const Program& program) {
  Entry& entry = entries_[program.key()];
  if (entry.built.program() != nullptr) return entry.built;
  const Stopwatch clock;
  queue_.issue(Command::build, "a program", [&](const cl::CommandQueue&, cl::Event*) {
    build_once(program, entry);
    queue_.check(entry.attempt.error, Command::build, ("a program" + entry.attempt.complaint).c_str());
    return CL_SUCCESS;
  });
  entry.built.program = entry.attempt.program;
  if (entry.attempt.compiled) {
    ++counts_.programs_compiled;
    counts_.compile_seconds += entry.attempt.seconds;
  }
  counts_.build_seconds += clock.seconds();
  return entry.built;
}

}  // namespace voxwarp::opencl
