#include <algorithm>
#include <new>

#include "checked_header.h"
#include "codecs.h"
#include "itk_io.h"
#include "pending_file.h"
#include "refuse.h"
#include "tiff_structure.h"
#include "writers.h"

namespace voxwarp::io {
namespace {

class PictureWriter : public ImageWriter {
 public:
  PictureWriter(const std::filesystem::path& file, const Ending& ending, const ImageHeader& header,
                bool compress)
      : header_(header),
        format_(ending.format),
        compress_(compress),
        file_(file, ending.text),
        pixels_(image_bytes(header)) {}

  void append(std::span<const std::byte> rows) override {
    check_piece(header_, received_, rows);
    std::ranges::copy(rows, pixels_.data() + received_);
    received_ += std::ssize(rows);
  }

  void commit() override {
    check_complete(file_.destination(), header_, received_);
    StatedHeader stated{{}, header_.pixel_type, header_.channels, header_.colour};
    for (int a = 0; a < header_.grid.dimension; ++a) {
      stated.axes.push_back({header_.grid.size[a], header_.grid.spacing[a]});
    }
    if (format_ == Format::png) {
      file_.append(encode_png(file_.destination(), stated, pixels_.data()));
    } else if (format_ == Format::jpeg) {
      file_.append(encode_jpeg(file_.destination(), stated, pixels_.data()));
    } else if (!itk_write_tiff(file_.hidden_path(), stated, pixels_.data(), compress_) || !is_whole_tiff()) {
      refuse_output(file_.destination(), "the file came out incomplete; the disk may be full");
    }
    file_.commit();
  }

 private:
  /// ITK ignores a failure to flush the file's end.
  bool is_whole_tiff() const {
    try {
      check_tiff(InputFile(file_.hidden_path()));
      const StatedHeader written = itk_read_header(file_.hidden_path(), Format::tiff);
      return checked_header(file_.hidden_path(), written).grid.size == header_.grid.size;
    } catch (const InputError&) {
      return false;
    }
  }

  ImageHeader header_;
  Format format_;
  bool compress_;
  PendingFile file_;
  HostArray<std::byte> pixels_;
  std::int64_t received_ = 0;
};

}  // namespace

std::unique_ptr<ImageWriter> open_picture(const std::filesystem::path& file, const Ending& ending,
                                          const ImageHeader& header, bool compress) {
  try {
    return std::make_unique<PictureWriter>(file, ending, header, compress);
  } catch (const std::bad_alloc&) {
    refuse_output(file, "{} needs the whole image in memory, {:.1f} GB; choose mha, nii or nrrd",
                  name_of(ending.format), static_cast<double>(image_bytes(header)) / 1e9);
  }
}

}  // namespace voxwarp::io
