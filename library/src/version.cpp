#include "voxwarp/context.h"

const char* voxwarp::version() { return VOXWARP_VERSION; }
