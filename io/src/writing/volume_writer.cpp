#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <optional>
#include <vector>

#include "writing/writers.h"

namespace voxwarp::io {
namespace {

template <class Pixel>
void pick_channel(const std::byte* pixels, int channels, std::span<std::byte> picked) {
  for (std::size_t at = 0; at < picked.size(); at += sizeof(Pixel)) {
    std::memcpy(&picked[at], pixels + at * channels, sizeof(Pixel));
  }
}

/// The voxels are stored as one run of bytes, or as one run for each channel.
class VolumeWriter : public ImageWriter {
 public:
  VolumeWriter(const VolumeLayout& layout, const ImageHeader& header)
      : layout_(layout),
        header_(header),
        runs_(layout.planar ? header.channels : 1),
        data_(layout.data_file) {
    if (layout.header_file != layout.data_file) {
      header_file_.emplace(layout.header_file);
    } else if (!layout.header_is_compressed) {
      data_.append(layout.header(0));
    }
    data_offset_ = data_.size();
    if (layout.compression == Compression::none) return;

    // The compressed length of a run is unknown, so all but the first wait in files of their own.
    deflaters_.emplace_back(data_, layout.compression);
    for (int run = 1; run < runs_; ++run)
      deflaters_.emplace_back(later_runs_.emplace_back(layout.data_file), layout.compression);
    if (layout.header_is_compressed) {
      const std::string bytes = layout.header(0);
      deflaters_[0].append(std::as_bytes(std::span(bytes)));
    }
  }

  void append(std::span<const std::byte> rows) override {
    constexpr std::size_t kStepPixels = 1 << 16;
    check_piece(header_, received_, rows);
    if (runs_ == 1 && !swaps_bytes()) {
      store(0, rows);
      received_ += std::ssize(rows);
      return;
    }
    std::vector<std::byte> picked;
    while (!rows.empty()) {
      const auto step = rows.first(std::min<std::size_t>(rows.size(), kStepPixels * pixel_bytes(header_)));
      picked.resize(step.size() / runs_);
      for (int run = 0; run < runs_; ++run) {
        with_pixel_type(header_.pixel_type, [&](auto zero) {
          pick_channel<decltype(zero)>(&step[run * sizeof zero], runs_, picked);
        });
        if (swaps_bytes()) swap_bytes(header_.pixel_type, picked);
        store(run, picked);
      }
      received_ += std::ssize(step);
      rows = rows.subspan(step.size());
    }
  }

  void commit() override {
    check_complete(data_.destination(), header_, received_);
    for (Deflater& deflater : deflaters_) deflater.finish();
    for (const PendingFile& run : later_runs_) data_.append(run);
    later_runs_.clear();
    data_.append(layout_.trailer);
    const std::int64_t stored_bytes = data_.size() - data_offset_;
    if (header_file_) {
      header_file_->append(layout_.header(stored_bytes));
      commit_pair(*header_file_, data_);
    } else {
      if (!deflaters_.empty() && !layout_.header_is_compressed) data_.write(0, layout_.header(stored_bytes));
      data_.commit();
    }
  }

 private:
  bool swaps_bytes() const { return layout_.order != std::endian::native; }

  void store(int run, std::span<const std::byte> bytes) {
    if (!deflaters_.empty()) {
      deflaters_[run].append(bytes);
    } else {
      data_.write(data_offset_ + (run * image_bytes(header_) + received_) / runs_, bytes);
    }
  }

  VolumeLayout layout_;
  ImageHeader header_;
  int runs_;
  PendingFile data_;
  std::optional<PendingFile> header_file_;
  std::deque<PendingFile> later_runs_;
  std::deque<Deflater> deflaters_;
  std::int64_t data_offset_ = 0;
  std::int64_t received_ = 0;
};

}  // namespace

std::unique_ptr<ImageWriter> open_volume(const VolumeLayout& layout, const ImageHeader& header) {
  return std::make_unique<VolumeWriter>(layout, header);
}

}  // namespace voxwarp::io
