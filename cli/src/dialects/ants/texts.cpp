#include "dialects/ants/texts.h"

#include <fmt/core.h>

#include "voxwarp/context.h"

namespace voxwarp::cli::ants {

const std::string_view kRegistrationHelp =
    R"(antsRegistration, as voxwarp offers it. Its docs/ants.md lists what differs from ANTs.

For each stage:
  -t, --transform          Translation, Rigid, Similarity or Affine[step]
                           SyN[step,updateVariance=3,totalVariance=0]
                           BSplineSyN[step,updateMesh,totalMesh=0,order=3]
  -m, --metric             Mattes (or MI), CC, MeanSquares or GC, each with
                           [fixed,moving,weight=1,bins=32 or radius=4,None|Regular|Random,share=1].
                           Metrics that stand side by side share a stage
  -c, --convergence        100x50, or [100x50,threshold=1e-6,window=10]
  -f, --shrink-factors     2x1
  -s, --smoothing-sigmas   1x0vox or 1x0mm
  -g, --restrict-deformation   1x0x0: a weight for each parameter, or for each axis of a field
For all stages, or for each:
  -x, --masks              fixedMask or [fixedMask,movingMask]. NULL is none
For the whole run:
  -d, --dimensionality     2 or 3
  -o, --output             prefix or [prefix,warpedImage,inverseWarpedImage]
  -r, --initial-moving-transform   file, [file,1] for its inverse, Identity, or [fixed,moving,k],
                           which joins the grids' centres (0), the centres of mass (1) or the origins (2)
  -w, --winsorize-image-intensities   [lowQuantile,highQuantile]
  -u, --use-histogram-matching        0 or 1
  -n, --interpolation      For the two images; as in antsApplyTransforms
  -z, --collapse-output-transforms    Default 1
  -a, --write-composite-transform     Default 0
  -i, --initialize-transforms-per-stage   Default 0
      --float              Default 0
      --random-seed        Default: ANTS_RANDOM_SEED, or 1
  -v, --verbose            Prints each iteration
      --version
voxwarp's own, as in `voxwarp register`:
      --device, --device-memory, --no-fallback, --profile

ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS or NSLOTS limits the threads.
)";

const std::string_view kApplyHelp =
    R"(antsApplyTransforms, as voxwarp offers it. Its docs/ants.md lists what differs from ANTs.

  -d, --dimensionality     2 or 3. Default 3
  -i, --input              The image to warp
  -r, --reference-image    Gives the output its grid
  -t, --transform          file, [file,1] for its inverse, or Identity. A point of the output passes
                           through the first one first
  -o, --output             An image; [file,1] for the transforms as one displacement field;
                           Linear[file,invert=0] for them as one affine; or CompositeTransform[file.h5]
  -n, --interpolation      Linear (the default), NearestNeighbor, BSpline[order=3], Gaussian[sigma,alpha=1],
                           MultiLabel[sigma], GenericLabel, or LanczosWindowedSinc and likewise Hamming,
                           Cosine, Welch and Blackman
  -f, --default-value      For voxels outside the input. Default 0
  -u, --output-data-type   char, uchar, short, int, float or double. Default: double, or float with --float
  -e, --input-image-type   0 scalar (the default), 1 vector, 2 tensor, 3 time-series, 4 multichannel,
                           5 five-dimensional or 6 physical-vector
      --time-index         With -e 3: the one volume to warp, from 0
      --float              Default 0
  -v, --verbose            Names what was written
voxwarp's own, as in `voxwarp transform`:
      --device, --device-memory, --no-fallback
)";

const std::string_view kPointsHelp =
    R"(antsApplyTransformsToPoints, as voxwarp offers it. Its docs/ants.md lists what differs from ANTs.

  -d, --dimensionality     2 or 3
  -i, --input              A .csv with a header, such as x,y,z,t,label. Its first columns are LPS millimetres
  -o, --output             A .csv, with the other columns as they were
  -t, --transform          file, [file,1] for its inverse, or Identity. A point passes through the first one
                           first, and so travels the other way than an image does
  -p, --precision          0 for 6 digits (the default), 1 for 15
)";

const std::string_view kPrintHeaderHelp =
    R"(PrintHeader IMAGE 2 prints the size of an image, such as 160x192x224.
voxwarp offers this one form, which antsRegistrationSyN.sh and antsRegistrationSyNQuick.sh use.
)";

std::string version_lines() {
  return fmt::format("ANTs Version: 2.6.5-voxwarp\nCompiled: as a stand-in, by voxwarp {}\n", version());
}

}  // namespace voxwarp::cli::ants
