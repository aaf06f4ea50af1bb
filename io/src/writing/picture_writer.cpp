#include <algorithm>
#include <new>

#include "writing/writers.h"

namespace voxwarp::io {
namespace {

class PictureWriter : public ImageWriter {
 public:
  PictureWriter(const std::filesystem::path& file, const ImageHeader& header, Encoder encode)
      : header_(header), encode_(std::move(encode)), file_(file), pixels_(image_bytes(header)) {}

  void append(std::span<const std::byte> rows) override {
    check_piece(header_, received_, rows);
    std::ranges::copy(rows, pixels_.data() + received_);
    received_ += std::ssize(rows);
  }

  void commit() override {
    check_complete(file_.destination(), header_, received_);
    encode_(file_, pixels_.data());
    file_.commit();
  }

 private:
  ImageHeader header_;
  Encoder encode_;
  PendingFile file_;
  HostArray<std::byte> pixels_;
  std::int64_t received_ = 0;
};

}  // namespace

std::unique_ptr<ImageWriter> gather_image(const std::filesystem::path& file, const ImageHeader& header,
                                          Encoder encode) {
  try {
    return std::make_unique<PictureWriter>(file, header, std::move(encode));
  } catch (const std::bad_alloc&) {
    refuse_output(file, "{} needs the whole image in memory, {:.1f} GB; choose mha, nii or nrrd",
                  format_named(file)->name, static_cast<double>(image_bytes(header)) / 1e9);
  }
}

}  // namespace voxwarp::io
