// Compiles the kernels for NVIDIA and AMD, which needs no GPU, and checks what a CPU runtime cannot show:
// that they fit in registers. The vendors' own compilers will differ in detail, so only spills and stacks are
// judged.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <regex>

#include "core/portable/metric.h"
#include "opencl/programs.h"
#include "support/temporary_folder.h"

namespace voxwarp::testing {
namespace {

/// A GPU reserves a stack for each of up to a quarter of a million work-items: this makes 32 MiB.
constexpr int kLargestStackBytes = 128;
constexpr const char* kBuiltins = "/usr/lib/clc";

struct NamedProgram {
  std::string name;
  opencl::Program program;
};

void PrintTo(const NamedProgram& named, std::ostream* stream) { *stream << named.name; }

/// Every kernel, in its commonest and its heaviest form.
std::vector<NamedProgram> gpu_programs() {
  const opencl::Target gpu, with_wide_atomics{.wide_atomics = true};
  const Interpolation cubic{InterpolatorKind::spline, 3};
  const Interpolation quintic{InterpolatorKind::spline, 5};
  return {
      {"basic", basic_program(gpu, {.split = true})},
      {"rays", cast_program(gpu)},
      {"cubic_warp", resample_program(gpu, {.interpolation = cubic})},
      {"split_quintic_warp", resample_program(gpu, {.interpolation = quintic, .split = true})},
      {"sinc_warp", resample_program(gpu, {.interpolation = {InterpolatorKind::sinc}})},
      {"voting_warp", resample_program(gpu, {.interpolation = {InterpolatorKind::gaussian_vote}})},
      {"jacobian", resample_program(gpu, {.output = ResampleOutput::jacobian})},
      {"inverse_of_any_chain", resample_program(gpu, {.inverse = true})},
      {"dense", dense_program(gpu, 3)},
      {"sweeps", sweep_program(gpu, 3)},
      {"rigidity", rigidity_program(gpu, 3)},
      {"rare_linear_landmarks",
       metric_program(gpu, {.rare_linear = true, .chained = true, .splines_only = false, .geometric = true})},
      {"series_of_splines", series_program(gpu, {.spline = true, .chained = true})},
      {"series_of_linear_links", series_program(gpu, {})},
      {"spline_with_wide_atomics", metric_program(with_wide_atomics, {.spline = true})},
      {"linear_correlation", metric_program(gpu, {})},
      {"spline_histogram_bending",
       metric_program(gpu, {.spline = true, .bending = portable::kFlatBending, .histogram_cells = 1120})},
      {"split_cubic_curved_bending", metric_program(gpu, {.spline = true,
                                                          .chained = true,
                                                          .bending = portable::kCurvedBending,
                                                          .histogram_cells = 66304,
                                                          .interpolation = cubic,
                                                          .split = true})}};
}

class GpuCompile : public ::testing::TestWithParam<NamedProgram> {
 protected:
  void SetUp() override {
    if (!succeeds("clang-15 --version") || !std::filesystem::exists(kBuiltins)) {
      GTEST_SKIP() << "clang-15 and libclc-15 are not installed";
    }
    folder_.write("k.cl", GetParam().program.text());
  }

  bool succeeds(const std::string& command) const {
    return std::system(fmt::format("cd '{}' && {} >log 2>&1", folder_.path().string(), command).c_str()) == 0;
  }

  bool compiles(const std::string& target, const std::string& flags) const {
    return succeeds(
        fmt::format("clang-15 -cl-std=CL1.2 -O3 -w -target {0} {1} -Xclang -mlink-builtin-bitcode -Xclang "
                    "{2}/{0}.bc -S k.cl -o k.s",
                    target, flags, kBuiltins));
  }

  /// The largest of the numbers that a pattern finds, which must be there.
  int largest(const std::string& file, const std::string& pattern) const {
    const std::string text = contents_of(folder_ / file);
    const std::regex number(pattern);
    int most = -1;
    for (std::sregex_iterator match(text.begin(), text.end(), number); match != std::sregex_iterator();
         ++match) {
      most = std::max(most, std::stoi((*match)[1]));
    }
    EXPECT_GE(most, 0) << pattern << " is not in " << file;
    return most;
  }

  std::string log() const { return contents_of(folder_ / "log"); }

  TemporaryFolder folder_;
};

TEST_P(GpuCompile, FitsInNvidiaRegisters) {
  if (!succeeds("ptxas --version")) GTEST_SKIP() << "NVIDIA's ptxas is not installed";
  ASSERT_TRUE(compiles("nvptx64--nvidiacl", "")) << log();
  ASSERT_TRUE(succeeds("ptxas -v -arch=sm_75 k.s -o k.cubin")) << log();
  EXPECT_EQ(largest("log", R"((\d+) bytes spill)"), 0) << log();
  EXPECT_LE(largest("log", R"((\d+) bytes stack frame)"), kLargestStackBytes) << log();
}

TEST_P(GpuCompile, FitsInAmdRegisters) {
  ASSERT_TRUE(compiles("amdgcn--amdhsa", "-mcpu=gfx906 -nogpulib")) << log();
  EXPECT_EQ(largest("k.s", R"(\.vgpr_spill_count: *(\d+))"), 0);
  EXPECT_LE(largest("k.s", R"(\.private_segment_fixed_size: *(\d+))"), kLargestStackBytes);
}

INSTANTIATE_TEST_SUITE_P(Each, GpuCompile, ::testing::ValuesIn(gpu_programs()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace voxwarp::testing
