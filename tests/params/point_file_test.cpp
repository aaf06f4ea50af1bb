#include "params/point_file.h"

#include "params/files.h"

namespace voxwarp::params {
namespace {

Grid plane() { return {2, {10, 10, 1}, {2, 2, 1}, {{100, 0, 0}}}; }

std::vector<Vec3> read(const std::string& bytes, const Index3& start = {0, 0, 0}) {
  const TemporaryFolder folder;
  std::vector<Vec3> positions;
  for (const Point& point : read_point_file(folder.write("few.txt", bytes), plane(), start).points) {
    positions.push_back(point.mm);
  }
  return positions;
}

TEST(PointFile, ReadsPointsAsPeopleSaveThem) {
  for (const char* bytes :
       {"point\n2\n1 2.5\n-3 4\n", "\xEF\xBB\xBFPoint\r2\r\r1\t2.5\r-3 4e0", "point 2 1 2.5 -3 4",
        "point,\r\n2,\r\n1,2.5\r\n-3,4\r\n,\r\n", "x,y\n1,2.5\n-3, 4\n", "x y\n1 2.5\n-3 4",
        "\"name\";\"Y (mm)\";\"X (mm)\"\n\"a;b\";2.5;1\nc;4;-3\n", " ,X,Y\n1,1,2.5\n2,-3,4",
        "x,y,z\n1,2.5,0\n-3,4,0.0"}) {
    EXPECT_THAT(read(bytes), ElementsAre(Vec3(1, 2.5, 0), Vec3(-3, 4, 0))) << bytes;
  }
}

TEST(PointFile, ReadsWhatSpreadsheetsAndScriptsWrite) {
  for (const char* bytes :
       {"x;y\r\n1;2,5\r\n-3;4\r\n", "sep=;\nx;y\n1;2,5\n-3;4", "x\ty\n1\t2,5\n-3\t4", "x,y\n1,\"2,5\"\n-3,4",
        "point;\n2;\n1;2,5\n-3;4\n", "point\n2\n1,0 2,5\n-3 4",
        "\"point\"\n\"2\"\n\"1\",\"2.5\"\n\"-3\", \"4\"", "point\n2\n1\n2.5\n-3\n4",
        "# x y\n1.0e+00 2.5e+00\n-3 4\n", "# Note\npoint\n2\n1 2.5\n-3 4", "x   y\n 1  2.5\n-3  4\n",
        "\u201Cx\u201D,\u201Cy\u201D\n1,\u00A02.5\n-3,4", "index,x,y\n0,1,2.5\n1,-3,4",
        "#,x,y\n0,1,2.5\n1,-3,4", "\"a, b\";x;y\n\"say \"\"c;\"\"\";1;2.5\n;-3;4"}) {
    EXPECT_THAT(read(bytes), ElementsAre(Vec3(1, 2.5, 0), Vec3(-3, 4, 0))) << bytes;
  }
}

TEST(PointFile, TurnsRasIntoLps) {
  const auto markups = [](const std::string& space, const std::string& position) {
    return "# Markups fiducial file version = 5.2\n# CoordinateSystem = " + space +
           "\n# columns = id,x,y,z,ow,label,desc\n1," + position + ",0,\"F, 1\",,2,0\n";
  };
  const TemporaryFolder folder;
  for (const std::string& bytes :
       std::vector<std::string>{"label,r,a,s,defined\nF-1,-1,2,3,1", "label,l,p,s,defined\nF-1,1,-2,3,1",
                                "x_ras,y_ras,z_ras\n-1,2,3", "X (RAS),Y (RAS),Z (RAS)\n-1,2,3",
                                "x,y,z,coordinateSystem\n-1,2,3,RAS", "x,y,z,space\n1,-2,3,LPS",
                                "# In RAS\nx,y,z\n-1,2,3", "# RAS\npoint\n1\n-1 2 3",
                                markups("RAS", "-1,2,3"), markups("0", "-1,2,3"), markups("LPS", "1,-2,3")}) {
    const std::vector<Point> points = read_point_file(folder.write("few.csv", bytes), Grid()).points;
    ASSERT_EQ(points.size(), 1) << bytes;
    EXPECT_EQ(points[0].mm, Vec3(1, -2, 3)) << bytes;
  }
}

TEST(PointFile, TellsThousandsFromDecimalsByTheOtherNumbers) {
  EXPECT_THAT(read("x,y\n\"2,025\",0.5"), ElementsAre(Vec3(2025, 0.5, 0)));
  EXPECT_THAT(read("x,y\n\"2,025\",\"-1,234.5\""), ElementsAre(Vec3(2025, -1234.5, 0)));
  EXPECT_THAT(read("x\ty\n2,025\t0,500"), ElementsAre(Vec3(2.025, 0.5, 0)));
  EXPECT_THAT(read("x;y\n2,025;3"), ElementsAre(Vec3(2.025, 3, 0)));
}

TEST(PointFile, FlipsOnlyForARemarkOnTheCoordinates) {
  for (const std::string remark :
       {"RAS", "Points in scanner RAS", "RAS coordinates, from Slicer", "space: RAS+", "x y (ras)"})
    EXPECT_THAT(read("# " + remark + "\nx,y\n1,2"), ElementsAre(Vec3(-1, -2, 0))) << remark;
  for (const std::string remark :
       {"tumours in RAS mutant mice", "ras mice", "LPS, not RAS", "marked by Dr Ras"})
    EXPECT_THAT(read("# " + remark + "\nx,y\n1,2"), ElementsAre(Vec3(1, 2, 0))) << remark;
}

TEST(PointFile, ReadsTheFilesOfSlicerAndNapari) {
  const TemporaryFolder folder;
  for (const char* bytes :
       {R"({"markups": [{"coordinateSystem": "RAS", "coordinateUnits": "um", "controlPoints": [
            {"position": [0, 0, 0], "positionStatus": "undefined"}, {"position": [-1000, 2000, 3000]}]}]})",
        "label,l,p,s,defined\nF-1,,,,0\nF-2,1,-2,3,1",
        "x_um,y (\u00b5m),z [cm],defined\n0,0,0,0\n1000,-2000,0.3,1"}) {
    const PointFile file = read_point_file(folder.write("few.txt", bytes), Grid());
    ASSERT_EQ(file.points.size(), 1) << bytes;
    EXPECT_TRUE(file.points[0].mm.isApprox(Vec3(1, -2, 3))) << bytes;
    EXPECT_THAT(file.unplaced, ElementsAre(0)) << bytes;
  }
  EXPECT_THAT(read("# units: cm\npoint\n1\n1 2"), ElementsAre(Vec3(10, 20, 0)));
  EXPECT_THAT(read("index,axis-0,axis-1\n0.0,1.25,3.5"), ElementsAre(Vec3(107, 2.5, 0)));
}

TEST(PointFile, TakesThePointsOfAMesh) {
  const TemporaryFolder folder;
  const auto file = folder.write(
      "few.VTK", "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 1 float\n1 2 0\n");
  EXPECT_EQ(read_point_file(file, plane()).points.at(0).mm, Vec3(1, 2, 0));
}

TEST(PointFile, RoundsIndicesWithTiesUpward) {
  EXPECT_THAT(read("index\n1\n1.5 -1.5"), ElementsAre(Vec3(104, -2, 0)));
  EXPECT_THAT(read("1\n3 3", {3, 0, 0}), ElementsAre(Vec3(100, 6, 0)));
}

TEST(PointFile, NamesTheLineOfAMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "few.txt:1: is empty"},
      {"point\n3\n1 2\n", "few.txt:3: the file has too few numbers for 3 points of 2"},
      {"point\n1e18\n1 2\n", "too few"},
      {"point\n1\n1 2\n3 4", "few.txt:4: the file has too many"},
      {"point\n3\n1 2 3\n4 5 6\n", "few.txt:3: the row has 3 numbers, and 2D points"},
      {"point\n2\n1,5 2,5\n", "too few"},
      {"1,2\n3,4\n", "few.txt:1: the points need a header"},
      {"x,y\n", "no points"},
      {"x;y\n1,500;2.5", "few.txt:2: \"2.5\" has another decimal mark"},
      {"x;y\n1.500,5;2", "not a finite number"},
      {"x,y\n1,", "few.txt:2: \"\" is not a finite number"},
      {"{\"markups\": []}", "holds no point that has been placed"},
      {"{\"markups\": [{\"controlPoints\": [{}]}]}", "not the markups of 3D Slicer"},
      {"x,y\n\"2,025\",3", "few.txt:2: \"2,025\" may have a decimal comma, or one between thousands"},
      {"index,axis-0,axis-1,axis-2\n0,1,2,3", "napari's points have 3 axes"},
      {"# CoordinateSystem = IJK\nx,y\n1,2", "\"IJK\" should be LPS or RAS"},
      {"# Markups fiducial file version = 4.3\n# columns = id,x,y,z\na,1,2,3", "may be RAS or LPS"},
      {"# From RAS to LPS\nx,y\n1,2", "both RAS and LPS"},
      {"point\n1\n1 nan\n", "few.txt:3: \"nan\" is not a finite number"},
      {"point\n1.5 2\n", "few.txt:2: \"1.5\" should be the number of points"},
      {"points\n1\n1 2", "should be \"point\""},
      {"x,y,z\n1,2,3", "x,y for 2D"},
      {"x (px),y (px)\n1,2", "counts voxels"},
      {"Point\t0\t; InputIndex = [ 1 2 ]\t; OutputPoint = [ 1 2 ]", "is an outputpoints.txt"},
      {"#Insight Transform File V1.0\n", "is a transform file of ITK, not a file of points"},
      {"x,y\n1,2,3", "few.txt:2: the row has 3 columns"},
  };
  for (const auto& mistake : cases)
    EXPECT_THAT(error_of([&] { read(mistake.first); }), HasSubstr(mistake.second));
}

TEST(PointFile, ReadsBackWhatItWrites) {
  const Point point{{1.0 / 3, -1e-9, 0}};
  EXPECT_THAT(read(format_point_file({&point, 1}, 2)), ElementsAre(point.mm));
}

TEST(PointFile, WritesOutputPointsAsTransformixDoes) {
  const Point input{{99.5, -3, 0}};
  const Point output{{103, 1.25, 0}};
  const std::string line =
      "Point\t0\t; InputIndex = [ 5 -1 ]\t; InputPoint = [ 99.500000 -3.000000 ]\t; OutputIndexFixed = [ 7 1 "
      "]\t"
      "; OutputPoint = [ 103.000000 1.250000 ]\t; Deformation = [ 3.500000 4.250000 ]";
  EXPECT_EQ(format_output_points({&input, 1}, {&output, 1}, plane(), {5, 0, 0}, std::nullopt), line + "\n");
  EXPECT_EQ(format_output_points({&input, 1}, {&output, 1}, plane(), {5, 0, 0}, Grid{2}),
            line + "\t; OutputIndexMoving = [ 103 1 ]\n");
}

TEST(PointFile, RoundsTheDeformationToFloatAsTransformixDoes) {
  const Point input;
  const Point output{{100.000001, 100.000001, 0}};
  EXPECT_THAT(format_output_points({&input, 1}, {&output, 1}, plane(), {0, 0, 0}, std::nullopt),
              HasSubstr("Deformation = [ 100.000000 100.000000 ]"));
}

}  // namespace
}  // namespace voxwarp::params
