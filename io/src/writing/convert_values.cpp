// Each format has its own frame for vectors and tensors, and its own order of a tensor's channels.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "writing/writers.h"

namespace voxwarp::io {
namespace {

using ChannelWeights = std::array<std::array<double, 6>, 6>;  ///< By stored channel, then by given channel.

/// A vector v becomes R v, and a tensor T becomes R T R'.
ChannelWeights weights_between(const ImageHeader& given, const ImageHeader& stored) {
  const Mat3 from = given.values.frame_on(given.grid), to = stored.values.frame_on(stored.grid);
  const Mat3 turn = from == to ? Mat3(Mat3::Identity()) : Mat3(inverse(to) * from);
  const std::vector<std::array<int, 2>> inputs = tensor_layout(given), outputs = tensor_layout(stored);
  ChannelWeights weights{};
  for (int out = 0; out < given.channels; ++out) {
    for (int in = 0; in < given.channels; ++in) {
      if (given.values.content != Content::tensors) {
        weights[out][in] = turn(out, in);
        continue;
      }
      const auto [i, j] = outputs[out];
      const auto [k, l] = inputs[in];
      weights[out][in] = turn(i, k) * turn(j, l) + (k != l ? turn(i, l) * turn(j, k) : 0);
    }
  }
  return weights;
}

class ConvertingWriter : public ImageWriter {
 public:
  ConvertingWriter(const ImageHeader& header, const ChannelWeights& weights,
                   std::unique_ptr<ImageWriter> writer)
      : header_(header),
        weights_(weights),
        writer_(std::move(writer)),
        row_(header.grid.size[0] * pixel_bytes(header)) {}

  void append(std::span<const std::byte> rows) override {
    check_piece(header_, 0, rows);
    for (; !rows.empty(); rows = rows.subspan(row_.size())) {
      with_pixel_type(header_.pixel_type, [&](auto zero) { convert_row<decltype(zero)>(rows.data()); });
      writer_->append(row_);
    }
  }

  void commit() override { writer_->commit(); }

 private:
  template <class Pixel>
  void convert_row(const std::byte* given) {
    const std::size_t bytes = header_.channels * sizeof(Pixel);
    for (std::size_t at = 0; at < row_.size(); at += bytes) {
      std::array<Pixel, 6> in{}, out{};
      std::memcpy(in.data(), given + at, bytes);
      for (int c = 0; c < header_.channels; ++c) {
        double sum = 0;
        for (int k = 0; k < header_.channels; ++k) sum += weights_[c][k] * static_cast<double>(in[k]);
        using Limits = std::numeric_limits<Pixel>;
        if (Limits::is_integer)
          sum = std::clamp(std::round(sum), static_cast<double>(Limits::lowest()),
                           std::min(static_cast<double>(Limits::max()), 0x1p62));
        out[c] = static_cast<Pixel>(sum);
      }
      std::memcpy(&row_[at], out.data(), bytes);
    }
  }

  ImageHeader header_;
  ChannelWeights weights_;
  std::unique_ptr<ImageWriter> writer_;
  std::vector<std::byte> row_;
};

}  // namespace

std::vector<std::array<int, 2>> tensor_layout(const ImageHeader& header) {
  const int n = header.grid.dimension;
  std::vector<std::array<int, 2>> layout;
  for (int row = 0; row < n; ++row) {
    const bool lower = header.values.lower_triangle;
    for (int column = lower ? 0 : row; column < (lower ? row + 1 : n); ++column)
      layout.push_back({row, column});
  }
  return layout;
}

std::unique_ptr<ImageWriter> convert_values(const ImageHeader& given, const ImageHeader& stored,
                                            std::unique_ptr<ImageWriter> writer) {
  const ChannelWeights weights = weights_between(given, stored);
  if (weights == weights_between(given, given)) return writer;
  return std::make_unique<ConvertingWriter>(given, weights, std::move(writer));
}

}  // namespace voxwarp::io
