#pragma once

#include <itkTxtTransformIO.h>

#include "fixture.h"

namespace voxwarp::testing {

inline std::vector<std::string> link_names(const ItkTransform& transform) {
  std::vector<std::string> names;
  for (const auto* link : detail::links_of(transform)) names.emplace_back(link->GetNameOfClass());
  return names;
}

inline ParameterMap linear_map(const std::string& name, std::vector<std::string> parameters) {
  return {{"Transform", {name}},
          {"TransformParameters", std::move(parameters)},
          {"FixedImageDimension", {"3"}},
          {"CenterOfRotationPoint", {"4", "-3", "2"}}};
}

TEST(ItkTransforms, LinearLinksKeepTheirKind) {
  ParameterMap zyx = linear_map("EulerTransform", {"0.3", "0.2", "-0.4", "1", "2", "3"});
  zyx["ComputeZYX"] = {"true"};
  const Transform ours =
      Transform::from_maps({linear_map("TranslationTransform", {"1", "2", "3"}), zyx,
                            linear_map("EulerTransform", {"0.1", "0.2", "0.3", "1", "2", "3"}),
                            linear_map("SimilarityTransform", {"0.1", "0.2", "0.3", "1", "2", "3", "1.1"}),
                            linear_map("AffineDTITransform", {"0.1", "0.2", "0.3", "0.1", "0", "0", "1",
                                                              "1.1", "0.9", "1", "2", "3"})});
  const auto image = blobs();
  const auto theirs = to_itk(ours, *image);
  EXPECT_THAT(link_names(*theirs), ElementsAre("TranslationTransform", "Euler3DTransform", "Euler3DTransform",
                                               "Similarity3DTransform", "AffineTransform"));
  EXPECT_LT(largest_distance(*theirs, ours), 1e-12);
  EXPECT_LT(largest_distance(*theirs, from_itk(*theirs, *image)), 1e-12);
  EXPECT_TRUE(from_itk(*theirs, *image).is_linear());
}

TEST(ItkTransforms, ASplineGoesThereAndBackAndIntoAFile) {
  const auto image = blobs();
  const Transform ours = from_itk(*chain({tilt(), bend(*image)}), *image);
  EXPECT_LT(largest_distance(*chain({tilt(), bend(*image)}), ours), 1e-4);
  const auto theirs = to_itk(ours, *image);
  EXPECT_THAT(link_names(*theirs), ElementsAre("AffineTransform", "BSplineTransform"));
  EXPECT_LT(largest_distance(*theirs, ours), 1e-9);

  const TemporaryFolder folder;
  const auto io = itk::TxtTransformIOTemplate<double>::New();
  itk::TransformIOBaseTemplate<double>::ConstTransformListType list{theirs.GetPointer()};
  io->SetTransformList(list);
  io->SetFileName(folder / "chain.tfm");
  io->Write();
  EXPECT_LT(largest_distance(*theirs, Transform::load(folder / "chain.tfm")), 1e-6);
}

TEST(ItkTransforms, WhatItkCannotHoldBecomesAField) {
  const auto image = blobs();
  std::vector<ParameterMap> maps = from_itk(*chain({tilt(), bend(*image), tilt()}), *image).to_maps();
  maps[1]["HowToCombineTransforms"] = {"Add"};
  const Transform added = Transform::from_maps(maps);
  const auto theirs = to_itk(added, *image);
  EXPECT_THAT(link_names(*theirs), ElementsAre("DisplacementFieldTransform", "AffineTransform"));
  EXPECT_LT(largest_distance(*theirs, added), 0.05);  // Between voxels, the field is linear.

  const Transform inverse = from_itk(*bend(*image), *image).inverse();
  EXPECT_LT(largest_distance(*to_itk(inverse, *image), inverse), 0.05);
}

}  // namespace voxwarp::testing
