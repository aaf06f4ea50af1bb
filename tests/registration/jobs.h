// Small jobs for an Engine, and ways to run them.
#pragma once

#include <gmock/gmock.h>

#include <cstring>

#include "core/error.h"
#include "registration/engine.h"
#include "support/builders.h"
#include "testdata/phantom.h"

namespace voxwarp::testing {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

TermOptions similarity_term(SimilarityKind kind);
TermOptions bending_term(double weight);

/// Two smoothed levels of adaptive descent, on new samples at each iteration.
StageOptions linear_stage(LinearKind kind, SimilarityKind similarity, int iterations = 150);
StageOptions spline_stage(SimilarityKind similarity, int iterations = 150);

inline ImagePair pair_of(const testdata::Phantom& phantom) { return {phantom.fixed, phantom.moving}; }
double error_mm(const testdata::Phantom& phantom, const Chain& chain);
std::shared_ptr<Mask> box_mask(const Grid& grid, const Box& box);

inline EngineOptions on_cpu() { return {.device = {DeviceRequest::Kind::cpu}}; }

struct Record {
  Summary summary;
  std::vector<std::string> observed_warnings;      ///< The warnings that reached the observer.
  std::map<std::string, std::int64_t> peak_bytes;  ///< On the device, by operation.
  std::vector<IterationRow> rows;                  ///< Of all levels.
};

struct Aligned : Record {
  Chain chain;
};

Aligned align(const ImagePair& images, const std::vector<StageOptions>& stages,
              const EngineOptions& options = on_cpu(), const Chain& initial = {});

/// Judges the result too.
Aligned align(const ImagePair& images, const PresetOptions& preset, const EngineOptions& options = on_cpu(),
              const Chain& initial = {});

Aligned align_pairs(std::span<const ImagePair> pairs, const std::vector<StageOptions>& stages,
                    const EngineOptions& options = on_cpu(), const Chain& initial = {});

struct Warped : Record {
  template <class Pixel>
  std::vector<Pixel> as() const {
    std::vector<Pixel> pixels(bytes.size() / sizeof(Pixel));
    std::memcpy(pixels.data(), bytes.data(), bytes.size());
    return pixels;
  }

  std::vector<std::byte> bytes;
};

Warped warp(const WarpJob& job, const EngineOptions& options = on_cpu());

/// A cubic warp to float of a noisy image, through an affine link and a B-spline.
WarpJob bent_warp(const Index3& size, ResampleOutput output = ResampleOutput::image);

/// Skips where there is no OpenCL device.
///
/// Each variant of a program takes seconds to build. These tests keep to those of backends/programs.h, apart
/// from three for split images and three for small work-groups.
class OnDevice : public ::testing::Test {
 protected:
  void SetUp() override;

  /// The first device, with limits that every small job fits.
  static EngineOptions roomy();
  static EngineOptions with_largest_buffer(std::int64_t bytes);
};

}  // namespace voxwarp::testing
