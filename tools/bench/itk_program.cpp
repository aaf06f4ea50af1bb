// bench-itk times one resampling filter for `voxwarp bench`. It is a program of its own, so that voxwarp does
// not load ITK's templates at every start.
#include <itkAffineTransform.h>
#include <itkBSplineInterpolateImageFunction.h>
#include <itkResampleImageFilter.h>
#include <itkVersion.h>

#include <chrono>
#include <cstdio>

#include "voxwarp/itk/resample_filter.h"

namespace {

using Image = itk::Image<float, 3>;
using Affine = itk::AffineTransform<double, 3>;

/// Values span 100. They fade to zero at the faces, where rounding decides whether a voxel is inside.
Image::Pointer ripples(const Image::SizeType& size) {
  std::array<std::vector<double>, 3> waves;
  for (int axis = 0; axis < 3; ++axis) {
    const auto last = static_cast<double>(size[axis] - 1);
    for (int i = 0; i <= last; ++i)
      waves[axis].push_back(std::cos(0.2 * i) * std::min({1.0, i / 8.0, (last - i) / 8}));
  }
  const auto image = Image::New();
  image->SetRegions(size);
  image->Allocate();
  float* voxel = image->GetBufferPointer();
  for (const double z : waves[2]) {
    for (const double y : waves[1]) {
      for (const double x : waves[0]) *voxel++ = static_cast<float>(50 * x * y * z);
    }
  }
  return image;
}

/// Turns, stretches and shifts a little about the centre, so that most voxels stay inside.
Affine::Pointer tilt(const Image::SizeType& size) {
  const auto affine = Affine::New();
  Affine::InputPointType centre;
  for (int axis = 0; axis < 3; ++axis) centre[axis] = static_cast<double>(size[axis]) / 2;
  affine->SetCenter(centre);
  const double numbers[] = {1.02, -0.06, 0.04, 0.06, 0.97, -0.05, -0.04, 0.05, 1.01, 2.1371, -3.0713, 1.2137};
  Affine::ParametersType parameters(12);
  parameters.copy_in(numbers);
  affine->SetParameters(parameters);
  return affine;
}

// Each run has a new filter, and so pays for the cubic prefilter and for the output's memory.
Image::Pointer by_itk(const Image* image, const Affine* affine, bool cubic) {
  const auto filter = itk::ResampleImageFilter<Image, Image>::New();
  filter->SetInput(image);
  filter->SetOutputParametersFromImage(image);
  filter->SetTransform(affine);
  if (cubic) filter->SetInterpolator(itk::BSplineInterpolateImageFunction<Image, double, float>::New());
  filter->Update();
  return filter->GetOutput();
}

Image::Pointer by_voxwarp(const Image* image, const Affine* affine, bool cubic, int threads) {
  const auto filter = voxwarp::ResampleFilter<Image>::New();
  filter->SetContext(std::make_shared<voxwarp::Context>(
      voxwarp::ContextSettings{.device = voxwarp::Device::cpu, .threads = threads}));
  filter->SetInput(image);
  filter->SetTransform(affine);
  filter->SetInterpolator(cubic ? voxwarp::Interpolator::cubic : voxwarp::Interpolator::linear);
  filter->Update();
  return filter->GetOutput();
}

void time_filter(const std::vector<std::string>& words) {
  const Image::SizeType size{{std::stoul(words[2]), std::stoul(words[3]), std::stoul(words[4])}};
  const int threads = std::stoi(words[5]), runs = std::max(1, std::stoi(words[6]));
  const bool cubic = words[1] == "cubic";
  itk::MultiThreaderBase::SetGlobalDefaultNumberOfThreads(threads);
  const Image::Pointer image = ripples(size);
  const Affine::Pointer affine = tilt(size);

  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kPatience(20);
  const Clock::time_point first = Clock::now();
  Image::Pointer result;
  std::printf("seconds:");
  for (int run = 0; run < runs && Clock::now() - first < kPatience; ++run) {
    result = nullptr;
    const Clock::time_point start = Clock::now();
    result = words[0] == "itk" ? by_itk(image, affine, cubic) : by_voxwarp(image, affine, cubic, threads);
    std::printf(" %.9g", std::chrono::duration<double>(Clock::now() - start).count());
  }
  constexpr std::size_t kProbes = 4099;  // A prime, which spreads them over rows and columns.
  std::printf("\nvoxels:");
  for (std::size_t i = 0; i < kProbes; ++i)
    std::printf(" %.9g", result->GetBufferPointer()[i * size[0] * size[1] * size[2] / kProbes]);
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == "--version") {
    std::printf("itk::ResampleImageFilter of ITK %s\n", itk::Version::GetITKVersion());
    return 0;
  }
  if (words.size() != 7) throw std::runtime_error("usage: bench-itk itk|cpu linear|cubic X Y Z THREADS RUNS");
  time_filter(words);
} catch (const std::exception& error) {
  std::fprintf(stderr, "\nerror: %s\n", error.what());
  return 1;
}
