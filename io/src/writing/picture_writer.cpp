#include <itksys/Base64.h>

#include <algorithm>
#include <new>

#include "reading/checked_header.h"
#include "codecs.h"
#include "io/picture.h"
#include "files/pending_file.h"
#include "refuse.h"
#include "formats/tiff/tiff_module.h"
#include "writing/writers.h"

namespace voxwarp::io {
namespace {

class PictureWriter : public ImageWriter {
 public:
  PictureWriter(const std::filesystem::path& file, const Ending& ending, const ImageHeader& header,
                bool compress)
      : header_(header),
        format_(ending.format),
        compress_(compress),
        file_(file),
        pixels_(image_bytes(header)) {}

  void append(std::span<const std::byte> rows) override {
    check_piece(header_, received_, rows);
    std::ranges::copy(rows, pixels_.data() + received_);
    received_ += std::ssize(rows);
  }

  void commit() override {
    check_complete(file_.destination(), header_, received_);
    const StatedHeader stated = as_stated(header_);
    if (format_ == Format::png) {
      file_.append(encode_png(file_.destination(), stated, pixels_.data()));
    } else if (format_ == Format::jpeg) {
      file_.append(encode_jpeg(file_.destination(), stated, pixels_.data()));
    } else {
      write_tiff(stated);
    }
    file_.commit();
  }

 private:
  void write_tiff(const StatedHeader& stated) const {
    const TiffModule& tiff = tiff_module();
    try {
      tiff.encode(file_.hidden_path(), stated, pixels_.data(), compress_);
    } catch (const std::runtime_error& error) {
      refuse_output(file_.destination(), "{}", error.what());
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

std::string png_address(std::span<const std::uint8_t> pixels, std::int64_t width, int channels) {
  const StatedHeader header{{{width}, {std::ssize(pixels) / channels / width}}, PixelType::uint8, channels};
  const std::string file = encode_png("a picture", header, std::as_bytes(pixels).data());
  std::vector<unsigned char> digits(file.size() / 3 * 4 + 4);
  digits.resize(itksysBase64_Encode(reinterpret_cast<const unsigned char*>(file.data()), file.size(),
                                    digits.data(), 0));
  return "data:image/png;base64," + std::string(digits.begin(), digits.end());
}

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
