// Signs that landmarks are in other coordinates than their file says. `name` is for the messages.
#pragma once

#include "contents.h"

namespace voxwarp::library {

/// A warning if some lie outside their image, with the reading that would put them inside.
Warnings check_inside(const std::string& name, const std::vector<Point>& points, const Grid& image);

/// A warning if pairs of landmarks would line the images up far better if they were RAS.
Warnings check_against_images(const std::string& name, const Landmarks& landmarks, const ImagePair& images);

/// A warning if they would agree far better with a transform if either list, or both, were RAS.
Warnings check_against_transform(const std::string& name, const Landmarks& landmarks, const Chain& chain);

}  // namespace voxwarp::library
