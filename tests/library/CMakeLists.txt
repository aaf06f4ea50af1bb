# These see the public headers and the shared library alone, as a user's program does.
voxwarp_test(library SOURCES align_test.cpp job_test.cpp projector_test.cpp threads_test.cpp transform_test.cpp warp_test.cpp LIBRARIES voxwarp::voxwarp)
