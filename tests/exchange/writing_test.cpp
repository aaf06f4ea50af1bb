// ITK maps points by our files as their chains do.
#include "exchange/chains.h"
#include "fixture.h"

namespace voxwarp::exchange {
namespace {

class Writing : public ::testing::TestWithParam<int> {
 protected:
  Link linear(LinearKind kind = LinearKind::affine) { return random_linear(kind, grid, random); }
  Link spline(int order = 3) { return random_spline(order, grid, random); }

  Link field(int order = 1) {
    const auto vectors = std::make_shared<Field>(grid);
    for (Field::Vector& vector : vectors->vectors.span()) {
      const Eigen::Vector3f shift = random.vector(n, 1).cast<float>();
      vector = {shift[0], shift[1], shift[2], 0};
    }
    return {FieldLink{vectors, order}};
  }

  Link kernel(const KernelOptions& options = {}) {
    const std::vector<Point> landmarks(points.end() - 9, points.end());
    KernelLink link{std::make_shared<KernelSpline>(options, n, landmarks)};
    for (int i = 0; i < 9 * n; ++i)
      link.parameters.push_back(landmarks[i / n].mm[i % n] + random.uniform(-1, 1));
    return {link};
  }

  static Link added(Link link) {
    link.combination = Combination::add;
    return link;
  }

  /// Returns the text form. There is no grid to sample on.
  std::string expect_exact(const Chain& chain, double tolerance = kExactMm) {
    for (const char* name : {"t.h5", "t.tfm"}) {
      warnings = write_itk_transform(folder / name, chain, n, nullptr);
      EXPECT_LT(distance_from_itk(folder / name, chain, points), tolerance) << name;
      EXPECT_LT(distance_from_itk(folder / name, read_itk_transform(folder / name).chain, points), kExactMm)
          << name;
    }
    return contents_of(folder / "t.tfm");
  }

  void expect_sampled(const Chain& chain, const std::string& cause) {
    EXPECT_THAT(error_of([&] { write_itk_transform(folder / "none.h5", chain, n, nullptr); }),
                HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(folder / "none.h5"));
    EXPECT_THAT(write_itk_transform(folder / "t.h5", chain, n, &grid),
                ElementsAre(HasSubstr("displacement field")));
    EXPECT_LT(distance_from_itk(folder / "t.h5", chain, voxels_of(grid)), kFloatMm);
  }

  const int n = GetParam();
  const TemporaryFolder folder;
  Random random{11};
  const Grid grid = test_grid(n, random);
  const std::vector<Point> points = points_around(grid, random);
  std::vector<std::string> warnings;
};

TEST_P(Writing, OneLinkKeepsItsType) {
  const std::pair<LinearKind, std::string> kinds[] = {
      {LinearKind::translation, "Translation"}, {LinearKind::euler, fmt::format("Euler{}D", n)},
      {LinearKind::affine, "Affine"},           {LinearKind::similarity, fmt::format("Similarity{}D", n)},
      {LinearKind::affine_log, "Affine"},       {LinearKind::affine_dti, "Affine"}};
  for (const auto& [kind, name] : kinds)
    EXPECT_THAT(expect_exact({linear(kind)}), HasSubstr("0\nTransform: " + name));
  Link zyx = linear(LinearKind::euler);
  std::get<LinearLink>(zyx.shape).zyx = n == 3;
  EXPECT_THAT(expect_exact({zyx}), HasSubstr("0\nTransform: Euler"));
  EXPECT_THAT(expect_exact({}), HasSubstr("0\nTransform: Translation"));
  EXPECT_THAT(expect_exact({spline()}), HasSubstr("0\nTransform: BSplineTransform"));
  EXPECT_THAT(expect_exact({field()}), HasSubstr("0\nTransform: DisplacementField"));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_P(Writing, TypesThatFewProgramsReadDrawAWarning) {
  // ITK solves the spline's system without scaling it.
  expect_exact({n == 2 ? spline(2) : kernel()}, 1e-6);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("plain ITK does not")));
}

TEST_P(Writing, SeveralLinksMakeAComposite) {
  EXPECT_THAT(expect_exact({linear(LinearKind::euler), spline(), linear(), field()}),
              HasSubstr("0\nTransform: Composite"));
}

TEST_P(Writing, AddedLinksAreRewrittenExactly) {
  const Link first = spline();
  Link second = first;
  second.parameters() = random_numbers(std::ssize(first.parameters()), 1, random);
  for (const Chain& chain : std::vector<Chain>{{added(first)},
                                               {linear(), linear(), added(linear(LinearKind::euler))},
                                               {linear(), added(first), spline()},
                                               {linear(), first, linear(), added(linear())},
                                               {linear(), added(first), added(second), added(linear())}}) {
    EXPECT_THAT(expect_exact(chain), Not(HasSubstr("DisplacementField")));
    EXPECT_THAT(warnings, IsEmpty());
  }
  expect_exact({linear(), added(field()), added(field())}, kFloatMm);
  const Chain through_landmarks{linear(), added(kernel({KernelKind::volume, 0.1}))};
  EXPECT_LT(farthest_apart(map_points(without_addition(through_landmarks, n).value(), points),
                           map_points(through_landmarks, points)),
            kExactMm);
}

TEST_P(Writing, WhatItkCannotHoldIsSampled) {
  expect_sampled({linear(), spline(), added(spline())}, "joined by Add");
  expect_sampled({linear(), field(0)}, "nearest-neighbour");
  expect_sampled({kernel({KernelKind::elastic_body})}, "kernel spline");
}

TEST_P(Writing, MatHoldsOneAffineAsAntsWritesIt) {
  const Chain chain{linear(LinearKind::euler), linear(LinearKind::similarity), added(linear())};
  EXPECT_THAT(write_itk_transform(folder / "t.mat", chain, n, nullptr), IsEmpty());
  EXPECT_LT(distance_from_itk(folder / "t.mat", chain, points), kExactMm);
  EXPECT_THAT(contents_of(folder / "t.mat").substr(20), StartsWith("AffineTransform_double"));
  EXPECT_THAT(error_of([&] { write_itk_transform(folder / "t.mat", {spline()}, n, &grid); }),
              HasSubstr("only linear"));
  EXPECT_THAT(error_of([&] { write_itk_transform(folder / "absent/t.h5", chain, n, &grid); }),
              StartsWith("cannot write"));
}

INSTANTIATE_TEST_SUITE_P(Dimensions, Writing, ::testing::Values(2, 3));

}  // namespace
}  // namespace voxwarp::exchange
