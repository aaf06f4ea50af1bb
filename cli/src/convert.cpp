#include "commands.h"
#include "console.h"

namespace voxwarp::cli {

void run(const ConvertArguments&, Console&) { throw UsageError("this build cannot convert transforms"); }

}  // namespace voxwarp::cli
