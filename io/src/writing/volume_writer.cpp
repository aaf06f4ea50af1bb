#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <optional>
#include <vector>

#include "reading/checked_header.h"
#include "files/deflater.h"
#include "headers.h"
#include "files/pending_file.h"
#include "reading/storage.h"
#include "writing/writers.h"

namespace voxwarp::io {
namespace {

/// NIfTI and GIPL are compressed by their ending alone, as in ITK.
Compression compression_of(const Ending& ending, bool asked) {
  if (ending.text.ends_with(".gz")) return Compression::gzip;
  if (!asked || (ending.format != Format::meta && ending.format != Format::nrrd)) return Compression::none;
  return ending.format == Format::meta ? Compression::zlib : Compression::gzip;
}

std::filesystem::path data_file_of(const std::filesystem::path& file, const Ending& ending,
                                   Compression compression) {
  if (!ending.detached || ending.text == ".img") return file;
  if (ending.format == Format::nifti) return sibling(file, ".img");
  if (compression == Compression::none) return sibling(file, ".raw");
  return sibling(file, compression == Compression::zlib ? ".zraw" : ".raw.gz");
}

template <class Pixel>
void pick_channel(const std::byte* pixels, int channels, std::span<std::byte> picked) {
  for (std::size_t at = 0; at < picked.size(); at += sizeof(Pixel)) {
    std::memcpy(&picked[at], pixels + at * channels, sizeof(Pixel));
  }
}

/// The voxels are stored as one run of bytes, or in NIfTI as one run for each channel.
class VolumeWriter : public ImageWriter {
 public:
  VolumeWriter(const std::filesystem::path& file, const Ending& ending, const ImageHeader& header,
               bool compress)
      : header_(header),
        format_(ending.format),
        compression_(compression_of(ending, compress)),
        runs_(format_ == Format::nifti && !is_nifti_colour(header) ? header.channels : 1),
        data_(data_file_of(file, ending, compression_)),
        payload_{.compressed = compression_ != Compression::none} {
    if (ending.detached) {
      header_file_.emplace(ending.text == ".img" ? sibling(file, ".hdr") : file);
      payload_.data_file = data_.destination().filename().string();
    } else if (!header_is_compressed()) {
      data_.append(header_bytes());
    }
    data_offset_ = data_.size();
    if (!payload_.compressed) return;

    // The compressed length of a run is unknown, so all but the first wait in files of their own.
    deflaters_.emplace_back(data_, compression_);
    for (int run = 1; run < runs_; ++run)
      deflaters_.emplace_back(later_runs_.emplace_back(file), compression_);
    if (header_is_compressed()) {
      const std::string bytes = header_bytes();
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
    if (format_ == Format::dicom && received_ % 2 != 0) data_.append(std::string(1, '\0'));
    payload_.stored_bytes = data_.size() - data_offset_;
    if (header_file_) {
      header_file_->append(header_bytes());
      commit_pair(*header_file_, data_);
    } else {
      if (format_ == Format::meta) data_.write(0, header_bytes());
      data_.commit();
    }
  }

 private:
  bool header_is_compressed() const {
    return payload_.compressed && (format_ == Format::nifti || format_ == Format::gipl);
  }
  bool swaps_bytes() const {
    return format_ == (std::endian::native == std::endian::little ? Format::gipl : Format::dicom);
  }

  std::string header_bytes() const {
    switch (format_) {
      case Format::meta: return meta_header(header_, payload_);
      case Format::nrrd: return nrrd_header(header_, payload_);
      case Format::gipl: return gipl_header(header_);
      case Format::dicom: return dicom_header(header_);
      default: return nifti_header(header_, payload_);
    }
  }

  void store(int run, std::span<const std::byte> bytes) {
    if (payload_.compressed) {
      deflaters_[run].append(bytes);
    } else {
      data_.write(data_offset_ + (run * image_bytes(header_) + received_) / runs_, bytes);
    }
  }

  ImageHeader header_;
  Format format_;
  Compression compression_;
  int runs_;
  PendingFile data_;
  Payload payload_;
  std::optional<PendingFile> header_file_;
  std::deque<PendingFile> later_runs_;
  std::deque<Deflater> deflaters_;
  std::int64_t data_offset_ = 0;
  std::int64_t received_ = 0;
};

}  // namespace

std::vector<std::filesystem::path> files_written(const std::filesystem::path& file, bool compress) {
  const std::optional<Ending> ending = ending_of(file);
  if (!ending || !ending->detached) return {file};
  if (ending->text == ".img") return {file, sibling(file, ".hdr")};
  return {file, data_file_of(file, *ending, compression_of(*ending, compress))};
}

std::unique_ptr<ImageWriter> open_volume(const std::filesystem::path& file, const Ending& ending,
                                         const ImageHeader& header, bool compress) {
  return std::make_unique<VolumeWriter>(file, ending, header, compress);
}

}  // namespace voxwarp::io
