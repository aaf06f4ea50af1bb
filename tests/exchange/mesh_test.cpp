#include "exchange/mesh.h"

#include "fixture.h"
#include "meshes.h"

namespace voxwarp::exchange {
namespace {

Mesh mesh_of(const std::string& bytes, int dimension = 3) {
  const TemporaryFolder folder;
  return read_mesh(folder.write("m.vtk", bytes), dimension);
}

std::string shifted(const Mesh& mesh, const Vec3& shift) {
  std::vector<Point> moved = mesh.points;
  for (Point& point : moved) point.mm += shift;
  return format_mesh(mesh, moved);
}

TEST(Meshes, OnlyThePointsChange) {
  const Numbers before{1, 2, 3, 4.5, 5, 6, -7, 8, 10};
  const Numbers after{1.25, 2, 2, 4.75, 5, 5, -6.75, 8, 9};
  for (const bool binary : {false, true}) {
    for (const char* type : {"float", "double"}) {
      const Mesh mesh = mesh_of(triangle_file(before, type, binary));
      EXPECT_EQ(mesh.points.at(1).mm, Vec3(4.5, 5, 6));
      EXPECT_EQ(shifted(mesh, {0.25, 0, -1}), triangle_file(after, type, binary));
    }
  }
}

TEST(Meshes, IntegerPointsBecomeDouble) {
  const std::string text = shifted(mesh_of(mesh_start() + "POINTS 1 int\r\n1 2 3\r\n"), {0.1, 0, 0});
  EXPECT_EQ(text, mesh_start() + "POINTS 1 double\n1.1 2 3\r\n");
}

TEST(Meshes, FlatMeshesServe2D) {
  const Mesh mesh = mesh_of(mesh_start() + "POINTS 2 float\n1 2 7 3 4 7\n", 2);
  EXPECT_EQ(mesh.points.at(1).mm, Vec3(3, 4, 0));
  EXPECT_THAT(shifted(mesh, {1, 1, 0}), HasSubstr("\n2 3 7\n4 5 7\n"));
  EXPECT_THAT(shifted(mesh_of(mesh_start() + "POINTS 2 float\n1 2 3 4\n", 2), {1, 1, 0}),
              HasSubstr("\n2 3\n4 5\n"));
  EXPECT_THAT(error_of([] { mesh_of(mesh_start() + "POINTS 2 float\n1 2 7 3 4 8\n", 2); }),
              HasSubstr("is a 3D mesh"));
}

TEST(Meshes, RasStaysRasInTheFile) {
  const Mesh mesh = mesh_of(mesh_start("3D Slicer output. SPACE=RAS") + "POINTS 1 float\n1 2 3\n");
  EXPECT_EQ(mesh.points.at(0).mm, Vec3(-1, -2, 3));
  EXPECT_THAT(shifted(mesh, {1, 0, 1}), HasSubstr("\n0 2 4\n"));
}

TEST(Meshes, MistakesAreNamed) {
  const std::string binary = triangle_file(Numbers(9, 1), "float", true);
  const std::pair<std::string, const char*> cases[] = {
      {"<?xml version=\"1.0\"?>", "is not a legacy VTK file"},
      {"# vtk DataFile Version 3.0\n\nBINARY\nDATASET STRUCTURED_POINTS\n", "is not a mesh"},
      {mesh_start(), "has no POINTS"},
      {mesh_start() + "POINTS 2 float\n1 2 3 4 5", "5 finite numbers for 2 POINTS"},
      {mesh_start() + "POINTS 1 float\n1 2 3 4 5 6", "6 finite numbers for 1 POINTS"},
      {mesh_start() + "POINTS 1 float\n1 nan 3", "1 finite numbers"},
      {mesh_start() + "POINTS 1e18 float\n1 2 3", "count that is too large"},
      {mesh_start() + "POINTS 1 float\n1 2 3\nLINES 1 3\n2 0", "cut short"},
      {binary.substr(0, binary.find("POINTS 3") + 30), "cut short"},
      {binary.substr(0, binary.size() - 3), "cut short"},
      {triangle_file(Numbers(9, NAN), "double", true), "not a number"},
  };
  for (const auto& mistake : cases)
    EXPECT_THAT(error_of([&] { mesh_of(mistake.first); }), HasSubstr(mistake.second));
}

}  // namespace
}  // namespace voxwarp::exchange
