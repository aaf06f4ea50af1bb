// Registers two 3D images in an ITK pipeline, and streams the result to a file.
#include <itkImageFileReader.h>
#include <itkImageFileWriter.h>
#include <voxwarp/itk/registration_filter.h>
#include <voxwarp/itk/resample_filter.h>

#include <filesystem>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: itk_pipeline FIXED MOVING OUT_FOLDER\n";
    return 2;
  }
  using Image = itk::Image<float, 3>;
  const std::filesystem::path out = argv[3];

  const auto fixed = itk::ImageFileReader<Image>::New(), moving = itk::ImageFileReader<Image>::New();
  fixed->SetFileName(argv[1]);
  moving->SetFileName(argv[2]);

  const auto registration = voxwarp::RegistrationFilter<Image, Image>::New();
  registration->SetFixedImage(fixed->GetOutput());
  registration->SetMovingImage(moving->GetOutput());
  registration->SetStages({voxwarp::Stage(voxwarp::Model::affine), voxwarp::Stage(voxwarp::Model::bspline)});
  registration->WarpMovingImageOff();  // The resampler does that, a piece at a time.

  const auto resampler = voxwarp::ResampleFilter<Image, Image>::New();
  resampler->SetInput(moving->GetOutput());
  resampler->SetReferenceImage(fixed->GetOutput());
  resampler->SetTransformInput(registration->GetTransformOutput());

  const auto writer = itk::ImageFileWriter<Image>::New();
  writer->SetInput(resampler->GetOutput());
  writer->SetFileName((out / "result.mha").string());
  writer->SetNumberOfStreamDivisions(4);
  try {
    std::filesystem::create_directories(out);
    writer->Update();  // Nothing has run until now.
    registration->GetResult().save(out / "transform.txt");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  std::cout << "Registered in " << registration->GetSummary().seconds << " s on "
            << registration->GetSummary().device << '\n';
}
