// Registers many images to one atlas: atlas ATLAS OUT_FOLDER IMAGE...
// The transform of the Nth image is saved as OUT_FOLDER/N.txt, for `voxwarp transform` or transformix.
#include <voxwarp/voxwarp.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::fprintf(stderr, "usage: atlas ATLAS OUT_FOLDER IMAGE...\n");
    return 2;
  }
  const std::filesystem::path out = argv[2];
  std::filesystem::create_directories(out);

  voxwarp::StageSettings affine, bspline;
  affine.align_centres = true;
  bspline.model = voxwarp::Model::bspline;
  bspline.grid_spacing = 20;
  const std::vector<voxwarp::Stage> stages{voxwarp::Stage(affine), voxwarp::Stage(bspline)};

  // With one context and one view of the atlas, the device is opened and the atlas's pyramid built only once.
  voxwarp::Context context;
  const voxwarp::ImageView atlas = voxwarp::ImageView::read(argv[1]);

  int failures = 0;
  for (int i = 3; i < argc; ++i) {
    try {
      const auto [transform, summary] = context.align({atlas, voxwarp::ImageView::read(argv[i])}, stages);
      const std::filesystem::path file = out / (std::to_string(i - 2) + ".txt");
      transform.save(file);
      std::printf("%s: %s, %.2f s on %s, saved as %s\n", argv[i], voxwarp::verdict_name(*summary.verdict),
                  summary.seconds, summary.device.c_str(), file.c_str());
      // A wrong result is no error. Only the verdict tells of it.
      for (const std::string& reason : summary.reasons)
        std::fprintf(stderr, "%s: %s\n", argv[i], reason.c_str());
      if (summary.verdict != voxwarp::Verdict::ok) ++failures;
    } catch (const voxwarp::Error& error) {
      // The context stays usable, so one bad image does not end the batch.
      std::fprintf(stderr, "%s failed: %s\n", argv[i], error.what());
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
