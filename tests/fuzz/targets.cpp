#include "targets.h"

#include <fmt/core.h>

#include <stdexcept>

#include "core/platform/file.h"
#include "exchange/itk_transform.h"
#include "exchange/mesh.h"
#include "exchange/meshes.h"
#include "exchange/other_tools.h"
#include "io/bytes.h"
#include "io/image_file.h"
#include "io/text_file.h"
#include "params/point_file.h"
#include "params/transform_file.h"
#include "testdata/parameter_text.h"

namespace voxwarp::testing {
namespace {

namespace fs = std::filesystem;

fs::path seed_name(const fs::path& folder, std::string_view extension) {
  return folder / fmt::format("seed{}{}", std::distance(fs::directory_iterator(folder), {}), extension);
}

void write_each(const fs::path& folder, std::string_view extension,
                std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) io::write_text(seed_name(folder, extension), text);
}

void expect_finite(const std::vector<Point>& points) {
  for (const Point& point : points) {
    if (!point.mm.allFinite()) throw std::logic_error("a point is not finite");
  }
}

/// Each kind of link but the field, in 2D and 3D, with its grid.
std::vector<std::pair<Link, Grid>> seed_links() {
  std::vector<std::pair<Link, Grid>> links;
  for (const int n : {2, 3}) {
    const Grid grid{n, {2, 3, n == 3 ? 2 : 1}};
    for (const LinearKind kind : {LinearKind::translation, LinearKind::euler, LinearKind::similarity,
                                  LinearKind::affine, LinearKind::affine_log, LinearKind::affine_dti}) {
      links.push_back({{LinearLink::identity(kind, n)}, grid});
    }
    links.push_back({{SplineLink{grid, 1, false, std::vector<double>(n * grid.count(), 0.5)}}, grid});
    std::vector<Point> landmarks(n + 1);
    for (int axis = 0; axis < n; ++axis) landmarks[axis].mm[axis] = 1;
    const auto spline = std::make_shared<KernelSpline>(KernelOptions(), n, landmarks);
    links.push_back({{KernelLink{spline, std::vector<double>(n * landmarks.size(), 2)}}, grid});
  }
  return links;
}

void read_parameters(const fs::path& file) { params::read_parameter_file(file, 3); }

void seed_parameters(const fs::path& folder, std::string_view extension) {
  write_each(folder, extension, {testdata::affine_parameters({}, true), testdata::bspline_parameters()});
}

void seed_toml_parameters(const fs::path& folder, std::string_view extension) {
  write_each(folder, extension,
             {"Transform = \"EulerTransform\"\nMetric = ['AdvancedMeanSquares']\nNumberOfResolutions = 2\n"
              "Optimizer = \"StandardGradientDescent\"\nImageSampler = \"Grid\" # x\nErodeMask = true\n"
              "SP_a = [1.5, 2e3]\nImagePyramidSchedule = [4, 4, 2, 1, 1, 1]\n"});
}

void read_transform(const fs::path& file) {
  map_point(params::read_transform_file(file).chain, {{0.5, 1.5, 0}});
}

void seed_transforms(const fs::path& folder, std::string_view extension) {
  for (const auto& [link, grid] : seed_links()) {
    const fs::path file = seed_name(folder, extension);
    io::write_text(file, params::format_transform_file(file, link, {}, grid, {}));
  }
}

void read_itk(const fs::path& file) { map_point(exchange::read_itk_transform(file).chain, {{0.5, 1.5, 0}}); }

void seed_itk(const fs::path& folder, std::string_view extension) {
  for (const auto& [link, grid] : seed_links()) {
    if (extension == ".mat" && !is_a<LinearLink>(link)) continue;
    const Chain chain(grid.dimension - 1, link);
    exchange::write_itk_transform(seed_name(folder, extension), chain, grid.dimension, &grid);
  }
}

void read_points(const fs::path& file) { expect_finite(params::read_point_file(file, Grid()).points); }

void seed_points(const fs::path& folder, std::string_view extension) {
  write_each(folder, extension,
             {"point\n2\n1 2 3\n4.5 5 6\n", "index;\r\n1;\r\n1,5;2;3\r\n",
              "n,X (mm),y,z,space\n\"a\",1,2,3,RAS\n", "# x y z\n1 2 3\n",
              "index,axis-0,axis-1,axis-2\n0,1,2,3\n", "x (um),y,z,defined\n\"2,025\",1.5,3,1\n,,,0\n",
              R"({"markups": [{"coordinateUnits": ["um"], "controlPoints": [{"position": [1, 2, 3]}]}]})",
              "# Markups fiducial file\n# CoordinateSystem = 0\n# columns = id,x,y,z\n1,2,3,4,5\n"});
}

void read_matrix(const fs::path& file) {
  expect_finite({map_point({{exchange::read_ras_matrix(file)}}, {{1, 2, 0}})});
}

void seed_matrices(const fs::path& folder, std::string_view ending) {
  write_each(folder, ending, {"1 0 0 3\n0 1 0.1 -4\n0 0 1 1.5\n0 0 0 1\n", "# 2D\n1 0 3\r\n0 1 2\r\n0 0 1"});
}

void read_lta(const fs::path& file) {
  expect_finite({map_point({{exchange::read_lta(file).link}}, {{1, 2, 3}})});
}

void seed_lta(const fs::path& folder, std::string_view ending) {
  const std::string image =
      " volume info\nvalid = 1\nvolume = 9 8 7\nvoxelsize = 1 1 2\nxras = -1 0 0\nyras = 0 0 -1\nzras = 0 1 "
      "0\ncras = 1 2 3\n";
  const std::string rest =
      "\nnxforms = 1\n1 4 4\n1 0 0 3\n0 1 0 4\n0 0 1 5\n0 0 0 1\nsrc" + image + "dst" + image;
  write_each(folder, ending, {"type = 0 # voxels" + rest, "type = 1" + rest});
}

void read_and_format_mesh(const fs::path& file) {
  for (const int dimension : {3, 2}) {
    const exchange::Mesh mesh = exchange::read_mesh(file, dimension);
    expect_finite(mesh.points);
    exchange::format_mesh(mesh, mesh.points);
  }
}

void seed_meshes(const fs::path& folder, std::string_view extension) {
  const std::vector<double> coordinates(9, 1.5);
  write_each(folder, extension,
             {triangle_file(coordinates, "float", false), triangle_file(coordinates, "double", true),
              mesh_start("SPACE=RAS") +
                  "POINTS 1 int\n1 2 3\nVERTICES 1 2\n1 0\nCELL_DATA 1\nVECTORS v float\n1 2 3\n"});
}

/// A sound header may promise more voxels than a fuzzer can afford to read.
void read_small_image(const fs::path& file) {
  for (const io::Calibration calibration : {io::Calibration::declared, io::Calibration::itk_in_plane}) {
    const io::ReadOptions options{.calibration = calibration, .guess_colour = false};
    const io::ImageHeader header = io::read_header(file, io::Frames4D::piled, options);
    if (header.voxel_count() > 100'000 / header.channels) return;
    io::read_channels(file, io::Frames4D::piled, options);
    io::channel_structure(file, options);
  }
}

void seed_images(const fs::path& folder, std::string_view extension) {
  const bool picture = extension == ".png" || extension == ".jpg" || extension == ".dcm";
  for (const bool compress : {false, true}) {
    const io::ImageHeader header{picture || compress ? Grid{2, {3, 2, 1}} : Grid{3, {3, 2, 2}},
                                 PixelType::uint8};
    const std::unique_ptr<io::ImageWriter> writer =
        io::open_image(seed_name(folder, extension), header, compress);
    writer->append(std::vector<std::byte>(header.grid.count(), std::byte{7}));
    writer->commit();
  }
}

/// With channels, times and a calibration.
void seed_stacks(const fs::path& folder, std::string_view extension) {
  seed_images(folder, extension);
  const io::ImageHeader header{{3, {2, 1, 2}}, PixelType::uint8, 2, false, TimeAxis{2}, {1e-3}};
  const std::unique_ptr<io::ImageWriter> writer = io::open_image(seed_name(folder, extension), header);
  writer->append(std::vector<std::byte>(header.voxel_count() * header.channels, std::byte{7}));
  writer->commit();
}

void seed_nrrds(const fs::path& folder, std::string_view extension) {
  seed_stacks(folder, extension);
  const std::string start = "NRRD0004\ntype: float\nencoding: ascii\n";
  write_each(
      folder, extension,
      {start +
           "dimension: 4\nsizes: 7 1 1 1\nspace: LAS\nkinds: 3D-masked-symmetric-matrix space space space\n"
           "space directions: none (0,1,0) (1,0,0) (0,0,1)\nspace units: \"um\" \"um\" \"mm\"\n"
           "measurement frame: (1,0,0) (0,1,0) (0,0,1)\nSegment0_Name:=a\n\n1 2 3 4 5 6 7\n",
       start +
           "dimension: 3\nsizes: 2 2 1\nkinds: list domain domain\naxis mins: nan 0 0\naxis maxs: nan 1 1\n"
           "line skip: 1\naxis 0 index type:=numeric\n\nx\n1 2 3 4\n"});
}

void seed_jpegs(const fs::path& folder, std::string_view extension) {
  const fs::path first = seed_name(folder, extension);
  seed_images(folder, extension);
  write_each(folder, extension, {with_exif(InputFile(first).text(0, 1 << 20), 6)});
}

}  // namespace

const std::vector<FuzzTarget>& fuzz_targets() {
  static const std::vector<FuzzTarget> targets = {
      {"parameters", ".txt", read_parameters, seed_parameters},
      {"parameters-toml", ".toml", read_parameters, seed_toml_parameters},
      {"transform", ".txt", read_transform, seed_transforms},
      {"transform-toml", ".toml", read_transform, seed_transforms},
      {"points", ".txt", read_points, seed_points},
      {"vtk", ".vtk", read_and_format_mesh, seed_meshes},
      {"tfm", ".tfm", read_itk, seed_itk},
      {"mat", ".mat", read_itk, seed_itk},
      {"matrix", ".txt", read_matrix, seed_matrices},
      {"lta", ".lta", read_lta, seed_lta},
      {"mha", ".mha", read_small_image, seed_images},
      {"nii", ".nii", read_small_image, seed_stacks},
      {"nrrd", ".nrrd", read_small_image, seed_nrrds},
      {"gipl", ".gipl", read_small_image, seed_images},
      {"tif", ".tif", read_small_image, seed_stacks},
      {"ome", ".ome.tif", read_small_image, seed_stacks},
      {"mgh", ".mgh", read_small_image, seed_images},
      {"png", ".png", read_small_image, seed_images},
      {"jpg", ".jpg", read_small_image, seed_jpegs},
      {"dcm", ".dcm", read_small_image, seed_images},
  };
  return targets;
}

}  // namespace voxwarp::testing
