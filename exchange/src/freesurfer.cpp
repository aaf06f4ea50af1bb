// An .lta file has lines of "key = values", one matrix after a line "1 4 4", and a section on each of its two
// images. The matrix leads from the source, which is the moving image, to the destination.
#include <map>

#include "core/limits.h"
#include "exchange/other_tools.h"
#include "text_matrix.h"

namespace voxwarp::exchange {
namespace {

class LtaFile {
 public:
  explicit LtaFile(const std::filesystem::path& path) : file_(path) {
    const std::string whole = file_.read(kMostMatrixBytes);
    std::string section;
    for (std::string_view text = without_byte_order_mark(whole); !text.empty();) {
      std::string_view line = take_line(text);
      line = trimmed(line.substr(0, line.find('#')));
      if (line == "src volume info" || line == "dst volume info") {
        section = line.substr(0, 4);
      } else if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
        values_[section + std::string(trimmed(line.substr(0, equals)))] = numbers_in(line.substr(equals + 1));
      } else if (const std::vector<double> row = numbers_in(line); row.size() == 4 && section.empty()) {
        matrix_.insert(matrix_.end(), row.begin(), row.end());
      }
    }
  }

  FreeSurferTransform transform() const {
    constexpr double kBetweenVoxels = 0, kBetweenRasPoints = 1;
    const double type = value("type", 1)[0];
    if (type != kBetweenVoxels && type != kBetweenRasPoints)
      file_.refuse("has type {}; give it type 1 with lta_convert --outlta", type);
    if (matrix_.size() != 16) file_.refuse("should hold one matrix, of 4 rows of 4 numbers");
    const Affine back = matrix_from(file_, matrix_).map.inverse();
    FreeSurferTransform read{.fixed = grid("dst "), .moving = grid("src ")};
    if (type == kBetweenRasPoints) {
      read.link = affine_link(ras_flip() * back * ras_flip(), 3);
    } else if (read.fixed && read.moving) {
      read.link = affine_link(read.moving->index_to_point() * back * read.fixed->point_to_index(), 3);
    } else {
      file_.refuse("its matrix is between voxels, but it does not describe both images");
    }
    return read;
  }

 private:
  /// None, unless all its words are numbers.
  static std::vector<double> numbers_in(std::string_view text) {
    std::vector<double> numbers;
    for (const std::string_view word : split_words(text)) {
      const std::optional<double> number = finite_number(word);
      if (!number || std::abs(*number) > 1e15) return {};
      numbers.push_back(*number);
    }
    return numbers;
  }

  const std::vector<double>& value(const std::string& key, std::size_t count) const {
    const auto found = values_.find(key);
    if (found == values_.end() || found->second.size() != count)
      file_.refuse("is damaged, or no .lta file: its \"{}\" should have {} numbers", key, count);
    return found->second;
  }

  std::optional<Grid> grid(const std::string& side) const {
    if (!values_.contains(side + "valid") || value(side + "valid", 1)[0] == 0) return std::nullopt;
    const auto vector = [&](const char* key) { return Vec3(value(side + key, 3).data()); };
    const Vec3 size = vector("volume");
    Grid grid{.spacing = vector("voxelsize")};
    grid.direction << vector("xras"), vector("yras"), vector("zras");
    grid.direction = ras_flip().matrix * grid.direction;
    if (size.minCoeff() < 1 || size.maxCoeff() > kMaxAxisVoxels || size.prod() > kMaxImageVoxels ||
        grid.spacing.minCoeff() < 1e-9 || std::abs(determinant(grid.direction)) < 1e-6) {
      file_.refuse("its {}volume info describes no image", side);
    }
    for (int axis = 0; axis < 3; ++axis) grid.size[axis] = static_cast<std::int64_t>(size[axis]);
    // FreeSurfer gives the place of the voxel whose index is half the size.
    grid.origin.mm = ras_flip()(vector("cras")) - grid.direction * grid.spacing.cwiseProduct(size / 2);
    return grid;
  }

  SourceFile file_;
  std::map<std::string, std::vector<double>> values_;
  std::vector<double> matrix_;
};

}  // namespace

FreeSurferTransform read_lta(const std::filesystem::path& file) { return LtaFile(file).transform(); }

}  // namespace voxwarp::exchange
