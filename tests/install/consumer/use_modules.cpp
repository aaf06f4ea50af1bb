// use_modules FOLDER: moves there, then needs each module. Prints the voxels of result.dcm and result.tif,
// and where a shift by 1.5 sends 0 after a round trip through HDF5.
#include <voxwarp/voxwarp.h>

#include <cstdio>
#include <filesystem>

int main(int, char** argv) try {
  std::filesystem::current_path(argv[1]);
  for (const char* file : {"result.dcm", "result.tif"})
    std::printf("%zu\n", voxwarp::ImageView::read(file).geometry().voxel_count());
  voxwarp::Transform::affine(3, voxwarp::Geometry().direction, {1.5, 0, 0}).save("shift.h5");
  std::printf("%g\n", voxwarp::Transform::load("shift.h5").map(voxwarp::Coordinates{})[0]);
} catch (const voxwarp::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
