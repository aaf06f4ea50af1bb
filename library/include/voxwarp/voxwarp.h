// voxwarp's whole public API. docs/library.md is its guide.
#pragma once

#include "voxwarp/context.h"
#include "voxwarp/errors.h"
#include "voxwarp/files.h"
#include "voxwarp/image.h"
#include "voxwarp/job.h"
#include "voxwarp/machine.h"
#include "voxwarp/program.h"
#include "voxwarp/projector.h"
#include "voxwarp/stage.h"
#include "voxwarp/stored_image.h"
#include "voxwarp/transform.h"
#include "voxwarp/verdict.h"
