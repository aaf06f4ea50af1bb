// Files that ITK wrote map points as they do in ITK.
#include "fixture.h"

namespace voxwarp::exchange {
namespace {

class Reading : public ::testing::TestWithParam<int> {
 protected:
  Numbers grid_numbers(const Grid& of) const {
    Numbers fixed;
    for (const Vec3& row : {to_vector(of.size), of.origin.mm, of.spacing})
      fixed.insert(fixed.end(), row.data(), row.data() + n);
    for (int i = 0; i < n * n; ++i) fixed.push_back(of.direction(i / n, i % n));
    return fixed;
  }

  std::string on_grid(const std::string& name) {
    return record_text(name, n, random_numbers(n * grid.count(), 2, random), grid_numbers(grid));
  }

  std::string affine() {
    Numbers parameters = random_numbers(n * n + n, 0.1, random);
    for (int axis = 0; axis < n; ++axis) parameters[axis * n + axis] += 1;
    return record_text("Affine", n, parameters, random_numbers(n, 20, random));
  }

  Chain chain_of(const std::string& text) const {
    return read_itk_transform(folder.write("given.tfm", text)).chain;
  }

  /// Reads the text, and ITK's copies of it.
  void expect_as_itk(const std::string& text, double tolerance,
                     std::initializer_list<const char*> copies = {"t.h5", "t.mat"}) {
    SCOPED_TRACE(text.substr(0, 60));
    const auto given = folder.write("given.tfm", text);
    const ItkTransform read = read_itk_transform(given);
    EXPECT_EQ(read.dimension, n);
    EXPECT_THAT(read.warnings, IsEmpty());
    EXPECT_LT(distance_from_itk(given, read.chain, points), tolerance);
    for (const char* name : copies) {
      const std::filesystem::path copy = folder / name;
      std::filesystem::remove(copy);
      copy_with_itk(given, copy, copy.stem() == "float");
      EXPECT_LT(distance_from_itk(copy, read_itk_transform(copy).chain, points), tolerance) << name;
    }
  }

  const int n = GetParam();
  const TemporaryFolder folder;
  Random random{7};
  const Grid grid = test_grid(n, random);
  const std::vector<Point> points = points_around(grid, random);
};

TEST_P(Reading, EveryLinearType) {
  struct Type {
    const char* name;
    int dimension, parameters, fixed;
  };
  const Type types[] = {
      {"Translation", n, n, 0},
      {"Affine", n, n * n + n, n},
      {"Scale", n, n, n},
      {"CenteredAffine", n, n * n + 2 * n, n},
      {"Euler2D", 2, 3, 2},
      {"Rigid2D", 2, 3, 2},
      {"Similarity2D", 2, 4, 2},
      {"CenteredRigid2D", 2, 5, 0},
      {"CenteredSimilarity2D", 2, 6, 0},
      {"Euler3D", 3, 6, 3},
      {"Euler3D", 3, 6, 4},
      {"CenteredEuler3D", 3, 9, 3},
      {"CenteredEuler3D", 3, 9, 4},
      {"VersorRigid3D", 3, 6, 3},
      {"Similarity3D", 3, 7, 3},
      {"QuaternionRigid", 3, 7, 3},
      {"ScaleVersor3D", 3, 9, 3},
      {"ScaleSkewVersor3D", 3, 15, 3},
      {"ComposeScaleSkewVersor3D", 3, 12, 3},
      {"ScaleLogarithmic", 3, 3, 3},
      {"ScalableAffine", 3, 12, 3},
      {"FixedCenterOfRotationAffine", 3, 12, 3},
  };
  for (const Type& type : types) {
    if (type.dimension != n) continue;
    expect_as_itk(record_text(type.name, n, random_numbers(type.parameters, 0.5, random),
                              random_numbers(type.fixed, 20, random)),
                  kExactMm);
  }
  // On reading a versor alone, ITK 5.2 forgets to apply its centre.
  if (n == 3) expect_as_itk(record_text("Versor", 3, {0.1, -0.2, 0.3}, {0, 0, 0}), kExactMm);
  expect_as_itk(record_text("Identity", n, {}, {}), kExactMm, {"t.h5"});
  expect_as_itk(affine(), kExactMm, {"float.mat", "float.h5", "float.txt"});
}

TEST_P(Reading, AntsNameForAnAffine) {
  const std::string text = affine();
  std::string renamed = text;
  renamed.replace(text.find("Affine"), 22, "MatrixOffsetTransformBase_float");
  const Chain chain = chain_of(renamed);
  EXPECT_LT(distance_from_itk(folder.write("t.tfm", text), chain, points), kExactMm);
}

TEST_P(Reading, SplinesAndFields) {
  expect_as_itk(on_grid("BSpline"), kExactMm, {"t.h5", "t.mat", "float.h5"});
  if (n == 3) expect_as_itk(on_grid("BSplineDeformable"), kExactMm);
  expect_as_itk(on_grid("DisplacementField"), kFloatMm, {"t.h5", "float.h5"});
  expect_as_itk(on_grid("GaussianSmoothingOnUpdateDisplacementField"), kFloatMm, {});
}

TEST_P(Reading, SplineAppliesOnTheFacesOfItsDomain) {
  const Grid lattice{n, {6, 5, n == 3 ? 7 : 1}, {4, 8, n == 3 ? 2.0 : 1.0}};
  const Chain chain = chain_of(
      record_text("BSpline", n, random_numbers(n * lattice.count(), 2, random), grid_numbers(lattice)));
  EXPECT_LT(distance_from_itk(folder / "given.tfm", chain, voxels_of(lattice)), kExactMm);
  const Point last = lattice.to_point({{4, 3, n == 3 ? 5.0 : 0.0}});
  EXPECT_NE(map_point(chain, last).mm, last.mm);
}

TEST_P(Reading, CompositeAppliesItsLastPartFirst) {
  std::string text = fmt::format("Transform: CompositeTransform_double_{0}_{0}\n", n) + affine();
  text += on_grid("DisplacementField");
  text += affine();
  text += on_grid("BSpline");
  expect_as_itk(text, kFloatMm, {"t.h5", "float.h5", "t.txt"});
}

TEST_P(Reading, BulkTransformIsAddedToItsSpline) {
  const std::string spline = on_grid("BSplineDeformable");
  const std::string bulk = affine();
  std::vector<Point> expected = map_points(chain_of(bulk), points);
  const std::vector<Point> warped = map_points(chain_of(spline), points);
  for (std::size_t i = 0; i < points.size(); ++i) expected[i].mm += warped[i].mm - points[i].mm;
  EXPECT_LT(farthest_apart(map_points(chain_of(spline + bulk), points), expected), kExactMm);
}

TEST_P(Reading, InverseOfALinearMap) {
  const std::string text = affine();
  const std::vector<Point> mapped = map_points(chain_of(text), points);
  EXPECT_LT(farthest_apart(map_points(chain_of(std::string(text).insert(11, "Inverse")), mapped), points),
            kExactMm);

  Numbers sources;
  Numbers targets;
  for (int i = 0; i < 6 * n; ++i) {
    sources.push_back(points[i / n].mm[i % n]);
    targets.push_back(mapped[i / n].mm[i % n]);
  }
  const char* name = n == 3 ? "InverseThinPlateSplineKernel" : "InverseThinPlateR2LogRSplineKernel";
  EXPECT_LT(farthest_apart(map_points(chain_of(record_text(name, n, sources, targets)), mapped), points),
            kExactMm);
  targets[0] += 1;
  EXPECT_THAT(error_of([&] { chain_of(record_text(name, n, sources, targets)); }),
              HasSubstr("inverse of a warp"));
  EXPECT_THAT(error_of([&] { chain_of(on_grid("InverseDisplacementField")); }),
              HasSubstr("in 3D Slicer, invert it"));
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Reading, ::testing::Values(2, 3));

TEST(ItkNames, TextIsToldByItsContent) {
  const TemporaryFolder folder;
  EXPECT_TRUE(is_itk_transform_name("a.H5"));
  EXPECT_FALSE(is_itk_transform_name("a.txt"));
  EXPECT_TRUE(is_itk_transform_file(folder.write("a.txt", "\xEF\xBB\xBF#Insight Transform File V1.0\r\n")));
  EXPECT_TRUE(
      is_itk_transform_file(folder.write("b.txt", "# Mine\n\n" + record_text("Identity", 2, {}, {}))));
  EXPECT_FALSE(is_itk_transform_file(folder.write("c.txt", "(Transform \"EulerTransform\")\n")));
  EXPECT_FALSE(is_itk_transform_file(folder.write("d.toml", "# Mine\nTransform = \"EulerTransform\"\n")));
  EXPECT_FALSE(is_itk_transform_file(folder / "absent.txt"));
}

}  // namespace
}  // namespace voxwarp::exchange
