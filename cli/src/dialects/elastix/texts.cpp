#include "dialects/elastix/texts.h"

#include <fmt/core.h>

#include "voxwarp/voxwarp.h"

namespace voxwarp::cli {
namespace {

/// The release of elastix whose interface this is.
constexpr const char* kElastixVersion = "5.3.1";

constexpr const char* kElastixHelp = R"text(
elastix aligns a moving image to a fixed one, in one stage for each parameter file.

Required:
  -f FILE           the fixed image; or -f0, -f1 ..., one for each metric
  -m FILE           the moving image, numbered likewise
  -p FILE           a parameter file; repeat it for each stage
  -out DIR          the folder for the results, which must exist

Optional:
  -fMask FILE       a mask of the fixed image, numbered likewise
  -mMask FILE       a mask of the moving image, numbered likewise
  -t0 FILE          a transform file to start from
  -fp FILE          landmarks in the fixed image
  -mp FILE          the same landmarks in the moving image
)text";

constexpr const char* kTransformixHelp = R"text(
transformix applies a transform file to an image or to points.

Required:
  -tp FILE          the transform file
  -out DIR          the folder for the results, which must exist

At least one of:
  -in FILE          an image to warp
  -def FILE|all     map these points, or write the displacement field
  -jac all          write the determinant of the Jacobian
  -jacmat all       write the Jacobian matrix

Optional:
)text";

constexpr const char* kSharedHelp = R"text(  -threads N        the most threads to use
  -loglevel LEVEL   off, error, warning or info
  -priority CLASS   has no effect on this system

voxwarp's own:
  --device auto|cpu|opencl[:N]   where to compute; or set VOXWARP_DEVICE
  --device-memory SIZE           the most device memory to use; or set VOXWARP_DEVICE_MEMORY
  --no-fallback                  fail instead of moving from OpenCL to the CPU
  --dry-run                      print the plan and its memory, and stop
  --profile                      print nested timers
)text";

constexpr const char* kTransformixOwnHelp =
    R"text(  --inverse                      apply the inverse of the transform
  --labels                       keep the pixel type and the exact values of the image
  --like IMAGE                   take the output grid from this image
)text";

}  // namespace

std::string version_text(DropIn program) {
  return fmt::format("{} version: {}\nThis is voxwarp {}, standing in for {}.\n", program_name(program),
                     kElastixVersion, version(), program_name(program));
}

std::string extended_version_text(DropIn program) {
  return fmt::format(
      "{} version: {}\nvoxwarp version: {}\nCompiler: {}\nMemory address size: {}-bit\n"
      "Instruction set: {}\n",
      program_name(program), kElastixVersion, version(), __VERSION__, 8 * sizeof(void*), instruction_set());
}

std::string help_text(DropIn program) {
  const bool aligns = program == DropIn::elastix;
  return version_text(program) + (aligns ? kElastixHelp : kTransformixHelp) + kSharedHelp +
         (aligns ? "" : kTransformixOwnHelp) + "\nAlone: --help, --version, --extended-version\n";
}

}  // namespace voxwarp::cli
