#include <sys/resource.h>

#include <csignal>
#include <map>

#include "core/error.h"
#include "fixture.h"
#include "io/text_file.h"

namespace voxwarp::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// While it lives, writing past `bytes` in any file fails, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(std::size_t bytes) {
    getrlimit(RLIMIT_FSIZE, &saved_);
    const rlimit limit{bytes, saved_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &saved_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit saved_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

class EveryWriter : public ImageFiles, public ::testing::WithParamInterface<Variant> {
 protected:
  std::map<std::string, std::string> snapshot() const {
    std::map<std::string, std::string> files;
    for (const std::string& name : file_names()) files[name] = contents_of(folder / name);
    return files;
  }

  const io::ImageHeader earlier{oblique_grid(2, {5, 3, 1}), PixelType::uint8};
  const io::ImageHeader later{oblique_grid(2, {101, 97, 1}), PixelType::uint8};
};
INSTANTIATE_TEST_SUITE_P(Io, EveryWriter, ::testing::ValuesIn(all_variants()));

TEST_P(EveryWriter, ReportsAFullDiskAndKeepsTheEarlierResult) {
  write_noise(GetParam(), later);
  std::size_t largest = 0;
  for (const auto& file : snapshot()) largest = std::max(largest, file.second.size());
  if (GetParam().name == "a.dcm") largest -= 20;  // Its random identifiers vary in length.
  write_noise(GetParam(), earlier);
  const auto before = snapshot();
  for (const std::size_t room : {std::size_t{0}, std::size_t{100}, largest / 2, largest - 20, largest - 1}) {
    std::string message;
    try {
      const FileSizeLimit limit(room);
      write_noise(GetParam(), later);
    } catch (const OutputError& error) {
      message = error.what();
    }
    EXPECT_THAT(message, HasSubstr("cannot write " + (folder / "a.").string())) << room;
    EXPECT_TRUE(snapshot() == before) << room;
  }
}

TEST_P(EveryWriter, ShowsNothingBeforeCommitAndLeavesNothingIfAbandoned) {
  auto writer = io::open_image(folder / GetParam().name, later, GetParam().compress);
  feed(*writer, later, noise(later.grid.count()));
  EXPECT_THAT(file_names(), ::testing::Each(::testing::StartsWith(".")));
  writer.reset();
  EXPECT_THAT(file_names(), ElementsAre());
}

TEST_P(EveryWriter, ReplacesAnEarlierResultAndLeavesNothingHidden) {
  write_noise(GetParam(), earlier);
  EXPECT_EQ(io::read_header(write_noise(GetParam(), later)).grid.size, later.grid.size);
  EXPECT_THAT(file_names(), ::testing::Each(::testing::StartsWith("a.")));
}

TEST_P(EveryWriter, RefusesToCommitPartOfAnImage) {
  const auto writer = io::open_image(folder / GetParam().name, later, GetParam().compress);
  feed(*writer, later, noise(later.grid.size[0]));
  EXPECT_THROW(writer->commit(), OutputError);
}

TEST_P(EveryWriter, ReportsAMissingFolder) {
  EXPECT_THROW(io::open_image(folder / "absent" / GetParam().name, later, GetParam().compress), OutputError);
}

using FailedWrite = ImageFiles;

TEST_F(FailedWrite, AHeaderStaysIfItsDataFileCannotBeReplaced) {
  const io::ImageHeader header{oblique_grid(2, {5, 3, 1})};
  write_noise({"a.mhd", true}, header);
  auto writer = io::open_image(folder / "a.mhd", header);
  feed(*writer, header, std::vector<float>(15));
  std::filesystem::create_directory(folder / "a.raw");
  EXPECT_THROW(writer->commit(), OutputError);
  writer.reset();
  EXPECT_EQ(voxels_of(folder / "a.mhd"), noise(15));
  EXPECT_THAT(file_names(), ElementsAre("a.mhd", "a.raw", "a.zraw"));
}

TEST_F(FailedWrite, FormatsSayWhatToChooseInstead) {
  const auto expect = [&](const std::string& name, const io::ImageHeader& header, const std::string& words) {
    EXPECT_THAT([&] { io::check_writable(folder / name, header); },
                ThrowsMessage<OutputError>(HasSubstr(words)));
  };
  const Grid plane = oblique_grid(2, {5, 3, 1});
  expect("a.bmp", {plane}, "choose mha");
  expect("a.png", {plane, PixelType::int16}, R"("unsigned char" or "unsigned short")");
  expect("a.jpg", {plane, PixelType::uint16}, R"("unsigned char")");
  expect("a.tif", {plane, PixelType::float64}, R"("float")");
  expect("a.png", {plane, PixelType::float32, 2}, "values in a voxel");
  expect("a.jpg", {plane, PixelType::uint8, 4, true}, "values in a voxel");
  expect("a.gipl", {plane, PixelType::uint8, 3, true}, "values in a voxel");
  expect("a.gipl", {oblique_grid(2, {65'536, 3, 1})}, "at most 65535");
  expect("a.png", {oblique_grid(3, {5, 3, 2}), PixelType::uint8}, "only 2D");
  expect("a.nii", {oblique_grid(2, {40'000, 3, 1})}, "choose mha");
  io::check_writable(folder / "a.nii", {oblique_grid(3, {2000, 2000, 2000})});
  EXPECT_THAT(file_names(), ElementsAre());
}

TEST_F(FailedWrite, TextIsReplacedWholeOrNotAtAll) {
  io::write_text(folder / "a.txt", "first");
  io::write_text(folder / "a.txt", "second");
  const auto write_too_much = [&] {
    const FileSizeLimit limit(10);
    io::write_text(folder / "a.txt", std::string(11, 'x'));
  };
  EXPECT_THROW(write_too_much(), OutputError);
  EXPECT_EQ(contents_of(folder / "a.txt"), "second");
  EXPECT_THAT(file_names(), ElementsAre("a.txt"));
}

}  // namespace
}  // namespace voxwarp::testing
