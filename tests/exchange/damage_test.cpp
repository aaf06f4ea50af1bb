// A bad file either loads or throws InputError in one line, and prints nothing.
#include "exchange/mesh.h"
#include "fixture.h"
#include "meshes.h"

namespace voxwarp::exchange {
namespace {

std::string bytes_of_chain(const std::string& name) {
  const TemporaryFolder folder;
  Random random(3);
  const Grid grid = test_grid(2, random);
  Chain chain{random_linear(LinearKind::euler, grid, random)};
  if (name != "t.mat") chain.push_back({SplineLink{{2, {2, 3, 1}}, 1, false, Numbers(12, 0.5)}});
  write_itk_transform(folder / name, chain, 2, nullptr);
  return contents_of(folder / name);
}

std::string damaged(std::string bytes, Random& random) {
  constexpr std::string_view kPieces[] = {"\n", " ",    "-",           "0",   ":",
                                          "e9", "e-99", "99999999999", "nan", "\xFF\xFF\xFF\x7F"};
  for (auto edits = random.integer(1, 3); edits > 0; --edits) {
    const std::size_t at = random.integer(0, std::ssize(bytes));
    const std::string_view piece = kPieces[random.integer(0, std::ssize(kPieces) - 1)];
    switch (random.integer(0, 5)) {
      case 0: bytes.erase(at, random.integer(1, 6)); break;
      case 1: bytes.insert(at, piece); break;
      case 2: bytes.replace(at, piece.size(), piece); break;
      default: bytes.replace(at, 1, 1, static_cast<char>(random.integer(0, 255)));
    }
  }
  return bytes;
}

template <class Reader>
void expect_only_refusals(const std::string& name, const std::string& bytes, int trials, Reader read) {
  const TemporaryFolder folder;
  Random random(1);
  int loaded = 0;
  ::testing::internal::CaptureStderr();
  for (int trial = 0; trial < trials; ++trial) {
    std::filesystem::remove(folder / name);  // Overwriting a file makes some file systems wait for the disk.
    const std::string error = error_of([&] { read(folder.write(name, damaged(bytes, random))); });
    loaded += error == "no error" ? 1 : 0;
    EXPECT_TRUE(error == "no error" || error.starts_with((folder / name).string() + ": ")) << error;
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(loaded, 0) << name;
  EXPECT_LT(loaded, trials) << name;
}

TEST(Damage, MutatedTransforms) {
  for (const std::string name : {"t.tfm", "t.mat", "t.h5"}) {
    expect_only_refusals(name, bytes_of_chain(name), name == "t.h5" ? 100 : 1500, [](const auto& file) {
      EXPECT_TRUE(map_point(read_itk_transform(file).chain, {{0.5, 1.5, 0}}).mm.allFinite());
    });
  }
}

TEST(Damage, MutatedMeshes) {
  for (const bool binary : {false, true}) {
    expect_only_refusals("m.vtk", triangle_file(Numbers(9, 1.5), "double", binary), 1500,
                         [](const auto& file) {
                           const Mesh mesh = read_mesh(file, 3);
                           std::filesystem::remove(file);
                           std::ofstream(file, std::ios::binary) << format_mesh(mesh, mesh.points);
                           if (!mesh.layout.single) {
                             EXPECT_EQ(farthest_apart(read_mesh(file, 3).points, mesh.points), 0);
                           }
                         });
  }
}

TEST(Damage, BinaryFilesCutShortAreRefused) {
  for (const std::string name : {"t.mat", "t.h5"}) {
    const TemporaryFolder folder;
    const std::string bytes = bytes_of_chain(name);
    for (std::size_t lost = 1; lost < bytes.size() - 4; lost += name == "t.h5" ? 499 : 1) {
      std::filesystem::remove(folder / name);
      EXPECT_THAT(
          error_of([&] { read_itk_transform(folder.write(name, bytes.substr(0, bytes.size() - lost))); }),
          HasSubstr("cut short"));
    }
  }
}

TEST(Damage, TextCutInItsLastNumberDrawsAWarning) {
  const TemporaryFolder folder;
  const std::string text = record_text("Euler2D", 2, {1, 2, 3}, {4, 567});
  EXPECT_THAT(read_itk_transform(folder.write("t.tfm", text.substr(0, text.size() - 2))).warnings,
              ElementsAre(HasSubstr("cut short")));
}

TEST(Damage, MistakesAreNamed) {
  const std::string shift = record_text("Translation", 2, {1, 2}, {});
  const std::string composite = "Transform: CompositeTransform_double_2_2\n";
  const Numbers huge{1e6, 1e6, 0, 0, 1, 1, 1, 0, 0, 1};
  const std::array<std::string, 3> cases[] = {
      {"t.tfm", "", "is empty"},
      {"t.tfm", "#Insight Transform File V1.0\n", "holds no transform"},
      {"t.tfm", "(Transform \"EulerTransform\")", "line 1"},
      {"t.tfm", shift.substr(0, shift.find("Fixed")), "has no FixedParameters line"},
      {"t.tfm", "Transform: A\nParameters: 1,5", "line 2: \"1,5\" is not a finite number"},
      {"t.tfm", record_text("Euler3D", 3, {1, 2, 3}, {0, 0, 0}), "has 3 parameters, and needs 6"},
      {"t.tfm", record_text("Affine", 4, {}, {}), "neither 2D nor 3D"},
      {"t.tfm", record_text("VelocityField", 2, {}, {}), "is not supported"},
      {"t.tfm", record_text("DisplacementField", 2, {}, huge), "too many"},
      {"t.tfm", record_text("DisplacementField", 2, {0, 0}, {1, 1, 0, 0, 1, 1, 1, 1, 1, 1}), "singular"},
      {"t.tfm", record_text("InverseScale", 2, {0, 1}, {0, 0}), "singular"},
      {"t.tfm", shift + shift, "no CompositeTransform"},
      {"t.tfm", composite + composite + shift, "inside another"},
      {"t.tfm", composite + record_text("Identity", 3, {}, {}), "mixes 2D and 3D"},
      {"t.mat", "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n", "convert --from"},
      {"t.mat", "MATLAB 5.0 MAT-file", "later format"},
      {"t.h5", "version https://git-lfs", "is not an HDF5 file"},
  };
  const TemporaryFolder folder;
  for (const auto& mistake : cases) {
    EXPECT_THAT(error_of([&] { read_itk_transform(folder.write(mistake[0], mistake[1])); }),
                HasSubstr(mistake[2]));
  }
  EXPECT_THAT(error_of([&] { read_itk_transform(folder / "absent.h5"); }), HasSubstr("cannot be opened"));
}

}  // namespace
}  // namespace voxwarp::exchange
