#include "job/resampling.h"

#include <fmt/core.h>

#include <cmath>

#include "exchange/itk_transform.h"
#include "registration/log_tensors.h"

namespace voxwarp::library {
namespace {

/// Gives each displacement of a series one more component, for time, which is 0.
class FieldWithTime : public VoxelSink {
 public:
  FieldWithTime(VoxelSink& sink, int dimension) : sink_(sink), bytes_(dimension * sizeof(float)) {}

  void append(std::span<const std::byte> rows) override {
    std::vector<std::byte> wider(rows.size() / bytes_ * (bytes_ + sizeof(float)));
    for (std::size_t voxel = 0; voxel < rows.size() / bytes_; ++voxel)
      std::copy_n(&rows[voxel * bytes_], bytes_, &wider[voxel * (bytes_ + sizeof(float))]);
    sink_.append(wider);
  }

 private:
  VoxelSink& sink_;
  std::size_t bytes_;
};

/// Passes on each voxel without its last channel.
class WithoutLastChannel : public VoxelSink {
 public:
  WithoutLastChannel(VoxelSink& sink, std::size_t kept, PixelType type)
      : sink_(sink), kept_(kept * size_of(type)), whole_(kept_ + size_of(type)) {}

  void append(std::span<const std::byte> rows) override {
    std::vector<std::byte> narrower(rows.size() / whole_ * kept_);
    for (std::size_t voxel = 0; voxel < rows.size() / whole_; ++voxel)
      std::copy_n(&rows[voxel * whole_], kept_, &narrower[voxel * kept_]);
    sink_.append(narrower);
  }

 private:
  VoxelSink& sink_;
  std::size_t kept_, whole_;
};

/// Makes a job for tensors into one for their logarithms.
void warp_logarithms(WarpJob job, Engine& engine, VoxelSink& sink) {
  job.other_channels.insert(job.other_channels.begin(), job.moving);
  const Channels channels = tensor_logarithms(job.other_channels, job.directed->tensor_layout);
  job.moving = channels.front();
  job.other_channels.assign(channels.begin() + 1, channels.end());
  job.directed->is_logarithmic = true;
  job.options.default_value = 0;
  WithoutLastChannel tensors(sink, channels.size() - 1, job.options.pixel_type);
  engine.warp(job, tensors);
}

/// Gathers an image's frames in one block of memory.
class PixelSink : public VoxelSink {
 public:
  PixelSink(std::byte* pixels, bool is_one_frame) : next_(pixels), is_one_frame_(is_one_frame) {}
  void append(std::span<const std::byte> rows) override { next_ = std::ranges::copy(rows, next_).out; }
  std::byte* memory() override { return is_one_frame_ ? next_ : nullptr; }

 private:
  std::byte* next_;
  bool is_one_frame_;
};

/// Takes determinants as floats, and passes on the logarithms of their ratios to `unit`.
class LogarithmSink : public VoxelSink {
 public:
  LogarithmSink(VoxelSink& sink, PixelType type) : sink_(sink), memory_(sink.memory()), type_(type) {}

  void append(std::span<const std::byte> rows) override {
    const auto* first = reinterpret_cast<const float*>(rows.data());
    std::vector<float> values(first, first + rows.size() / sizeof(float));
    for (float& value : values) {
      const float ratio = value / unit;
      folded += ratio > 0 ? 0 : 1;
      value = ratio > 0 ? std::log(ratio) : is_integer(type_) ? 0 : NAN;
    }
    std::vector<std::byte> pixels(values.size() * size_of(type_));
    from_float(values, type_, pixels.data());
    if (memory_ == nullptr) return sink_.append(pixels);
    memory_ = std::ranges::copy(pixels, memory_).out;
  }

  float unit = 1;
  std::int64_t folded = 0;

 private:
  VoxelSink& sink_;
  std::byte* memory_;
  PixelType type_;
};

/// Takes frames of floats, one after the other.
class MeanSink : public VoxelSink {
 public:
  MeanSink(std::size_t values, std::int64_t frames) : mean(values), share_(1 / static_cast<float>(frames)) {}

  void append(std::span<const std::byte> rows) override {
    for (const float value :
         std::span(reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float))) {
      mean[next_] += share_ * value;
      if (++next_ == mean.size()) next_ = 0;
    }
  }

  std::vector<float> mean;

 private:
  float share_;
  std::size_t next_ = 0;
};

/// Of the caller's pixels that are copied as they are, those that float would round must go as labels.
const io::LoadedLabels* exact_values(const WarpSource& source, const WarpOptions& options) {
  if (source.are_labels || source.input.views.size() != 1 || source.frames.size() != 1) return nullptr;
  auto& view = Internals::of(source.input.views.front());
  const bool copies = options.interpolation.keeps_values() && options.pixel_type == view.type &&
                      !is_integer(options.internal_type);
  const bool rounds = view.pixels != nullptr && view.type != PixelType::float32 && size_of(view.type) >= 4;
  return copies && rounds ? view.as_labels() : nullptr;
}

std::optional<DirectedValues> directed_values(const WarpSource& source, const Grid& result) {
  const io::ValueInfo& values = source.header.values;
  if (values.content != io::Content::vectors && values.content != io::Content::tensors) return std::nullopt;
  DirectedValues directed{values.frame_on(source.layout.frame), values.frame_on(result)};
  if (values.content == io::Content::tensors) directed.tensor_layout = io::tensor_layout(source.header);
  return directed;
}

Interpolation gaussian_of(InterpolatorKind kind, double cutoff, const std::vector<double>& sigma) {
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  if (sigma.size() > 3 || !std::ranges::all_of(sigma, is_positive) || !is_positive(cutoff))
    throw InputError("a Gaussian interpolator needs a cutoff and at most three sigmas, all above 0");
  Interpolation gaussian{.kind = kind, .cutoff_sigmas = cutoff};
  if (sigma.size() == 1) gaussian.sigma_mm.fill(sigma.front());
  std::ranges::copy(sigma, gaussian.sigma_mm.begin());
  return gaussian;
}

}  // namespace

Interpolation interpolation_of(Interpolator interpolator, const KernelSettings& kernel) {
  using enum InterpolatorKind;
  switch (interpolator) {
    case Interpolator::nearest: return {nearest, 0};
    case Interpolator::linear: return {linear, 1};
    case Interpolator::lanczos: return {sinc, 0, SincWindow::lanczos};
    case Interpolator::hamming: return {sinc, 0, SincWindow::hamming};
    case Interpolator::cosine: return {sinc, 0, SincWindow::cosine};
    case Interpolator::welch: return {sinc, 0, SincWindow::welch};
    case Interpolator::blackman: return {sinc, 0, SincWindow::blackman};
    case Interpolator::gaussian: return gaussian_of(gaussian, kernel.cutoff.value_or(1), kernel.sigma);
    case Interpolator::gaussian_label:
      return gaussian_of(gaussian_vote, kernel.cutoff.value_or(4), kernel.sigma);
    case Interpolator::label: return {linear_vote, 0};
    case Interpolator::cubic: break;
  }
  if (kernel.order < 0 || kernel.order > 5)
    throw InputError("a B-spline interpolator has an order from 0 to 5, not " + std::to_string(kernel.order));
  return {spline, kernel.order};
}

void Resampling::apply(const WarpSettings& settings) {
  options.default_value = settings.outside.value_or(options.default_value);
  if (settings.outside) options.fills_with_background = false;
  if (!settings.interpolator) return;
  options.interpolation = interpolation_of(*settings.interpolator, settings.kernel);
  options.rays.reset();
}

Operation Resampling::outline(const Chain& chain, const WarpSource* source, std::int64_t held_bytes) const {
  const bool image = kind == ResampleOutput::image;
  Operation frame = outline_warp(
      name,
      {layout.frame, chain, kind, image ? std::optional(source->layout.frame) : std::nullopt,
       options.interpolation, image ? source->header.channels : 1, inverse, image && options.rays},
      held_bytes);
  frame.core_seconds *= static_cast<double>(layout.time.count);
  frame.gpu_seconds *= static_cast<double>(layout.time.count);
  return frame;
}

WarpJob Resampling::frame_job(Chain chain, const WarpSource* source, std::int64_t frame) const {
  WarpJob job{.name = name,
              .grid = layout.frame,
              .chain = std::move(chain),
              .output = kind,
              .options = options,
              .inverse = inverse,
              .region = region,
              .field_type = options.pixel_type};
  if (from_itk && !inverse) exchange::take_in_outer_voxels(job.chain, job.grid);
  if (kind != ResampleOutput::image) return job;
  const Channels& channels = source->frames[frame];
  job.moving = channels.front();
  job.other_channels.assign(channels.begin() + 1, channels.end());
  job.labels = source->labels;
  job.directed = directed_values(*source, layout.frame);
  if (options.fills_with_background && source->are_labels) {
    job.options.default_value = 0;
    job.options.fills_with_background = false;
  }
  if (const io::LoadedLabels* exact = exact_values(*source, options)) {
    job.moving = std::make_shared<const Image>(source->layout.frame, exact->ranks->voxels.data());
    job.labels = exact->values;
  }
  return job;
}

Warnings Resampling::make(Engine& engine, const ChainSource& chains, const WarpSource* source,
                          VoxelSink& sink, bool last_use) const {
  if (averages) {
    Resampling frames = *this;
    frames.averages = false;
    frames.options.pixel_type = PixelType::float32;
    MeanSink sum(layout.frame.count() * source->header.channels, layout.time.count);
    Warnings warnings = frames.make(engine, chains, source, sum, last_use);
    std::vector<std::byte> pixels(sum.mean.size() * size_of(options.pixel_type));
    from_float(sum.mean, options.pixel_type, pixels.data());
    sink.append(pixels);
    return warnings;
  }
  FieldWithTime field(sink, layout.frame.dimension);
  LogarithmSink logarithms(sink, options.pixel_type);
  for (std::int64_t frame = 0; frame < layout.time.count; ++frame) {
    WarpJob job = frame_job(chains(layout.time.at(frame)), source, frame);
    job.may_overwrite_moving =
        last_use && job.moving && !source->input.file.empty() && layout.time.count == 1;
    if (tensors_as_logarithms) {
      warp_logarithms(std::move(job), engine, sink);
      continue;
    }
    if (logarithm == Logarithm::none) {
      engine.warp(job, layout.is_series && kind == ResampleOutput::displacement ? field : sink);
      continue;
    }
    // A mirror makes every determinant negative, and is no fold.
    const double volume = std::pow(determinant(linear_part(job.chain).matrix), inverse ? -1 : 1);
    logarithms.unit = static_cast<float>(logarithm == Logarithm::whole ? std::copysign(1, volume) : volume);
    job.field_type = PixelType::float32;
    engine.warp(job, logarithms);
  }
  if (logarithms.folded == 0) return {};
  return {fmt::format("{}: the transform folds at {} voxels, where the logarithm is NaN", name,
                      logarithms.folded)};
}

StoredImage Resampling::make_in_memory(Engine& engine, const ChainSource& chains, const WarpSource& source,
                                       bool last_use) const {
  const io::ImageHeader& header = source.header;
  const auto bytes = std::make_shared<HostArray<std::byte>>(layout.frame.count() * result_frames() *
                                                            header.channels * size_of(options.pixel_type));
  PixelSink sink(bytes->data(), layout.time.count == 1);
  make(engine, chains, &source, sink, last_use);
  return {geometry_of(layout.stated_frame()),
          options.pixel_type,
          header.channels,
          header.colour,
          {bytes, bytes->data()}};
}

}  // namespace voxwarp::library
