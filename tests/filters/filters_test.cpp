// The tests are in headers, so that ITK's templates are instantiated once for all of them.
#include "elastix_names_tests.h"
#include "registration_tests.h"
#include "resample_tests.h"
#include "transform_tests.h"
