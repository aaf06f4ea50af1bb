#include "job/resampling.h"

#include <fmt/core.h>

#include <cmath>

#include "exchange/itk_transform.h"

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

/// Of the caller's pixels that are copied as they are, those that float would round must go as labels.
const io::LoadedLabels* exact_values(const WarpSource& source, const WarpOptions& options) {
  if (source.are_labels || source.input.views.size() != 1 || source.frames.size() != 1) return nullptr;
  auto& view = Internals::of(source.input.views.front());
  const bool copies = options.interpolation.spline_order() == 0 && options.pixel_type == view.type &&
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

}  // namespace

void Resampling::apply(const WarpSettings& settings) {
  constexpr std::array<Interpolation, 3> kInterpolations{
      {{InterpolatorKind::nearest, 0}, {InterpolatorKind::linear, 1}, {InterpolatorKind::spline, 3}}};
  options.default_value = settings.outside.value_or(options.default_value);
  if (settings.outside) options.fills_with_background = false;
  if (!settings.interpolator) return;
  options.interpolation = kInterpolations.at(static_cast<std::size_t>(*settings.interpolator));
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
  if (const io::LoadedLabels* exact = exact_values(*source, options)) {
    job.moving = std::make_shared<const Image>(source->layout.frame, exact->ranks->voxels.data());
    job.labels = exact->values;
  }
  return job;
}

Warnings Resampling::make(Engine& engine, const ChainSource& chains, const WarpSource* source,
                          VoxelSink& sink, bool last_use) const {
  FieldWithTime field(sink, layout.frame.dimension);
  LogarithmSink logarithms(sink, options.pixel_type);
  for (std::int64_t frame = 0; frame < layout.time.count; ++frame) {
    WarpJob job = frame_job(chains(layout.time.at(frame)), source, frame);
    job.may_overwrite_moving =
        last_use && job.moving && !source->input.file.empty() && layout.time.count == 1;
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
  const auto bytes = std::make_shared<HostArray<std::byte>>(layout.frame.count() * layout.time.count *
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
