// The rays of a tile, from their set-up to their sums.

/// Visits the blocks of a bundle front to back, but for those whose rays are all opaque or off the slab.
/// `visit` gets the first plane, and the first ray of each vector that is left.
template <class Visit>
void march(const Bundle& bundle, Visit visit) {
  const int blocks = (static_cast<int>(bundle.extent.end - bundle.extent.first) - 1) / kPlanesPerBlock + 1;
  for (int number = 0; number < blocks; ++number) {
    const float first = bundle.extent.first +
                        static_cast<float>((bundle.rises ? number : blocks - 1 - number) * kPlanesPerBlock);
    std::array<int, kRayTileWidth * kRayTileHeight / kLanes> live;
    std::size_t count = 0;
    for (int ray = 0; ray < bundle.count; ray += kLanes) {
      const M meets = hn::And(lanes_of(bundle.first, ray) < all(first + kPlanesPerBlock),
                              lanes_of(bundle.end, ray) > all(first));
      if (!hn::AllFalse(df, hn::And(meets, lanes_of(bundle.sum, ray) <= lanes_of(bundle.limit, ray))))
        live[count++] = ray;
    }
    if (count > 0) visit(first, std::span<const int>(live.data(), count));
  }
}

template <bool kSlopes>
void cast_bundle(const RayJob& job, Bundle& bundle) {
  const SlabView view(job, bundle.axis);
  Patch patch(job, view, bundle);
  march(bundle, [&](float first, std::span<const int> live) {
    const bool staged = patch.stage(first, live);
    for (const int ray : live) {
      const RayBlock block{bundle, view, ray, first};
      staged ? patch.cast<kSlopes>(block, bundle) : cast_block<kSlopes>(job, block, bundle);
    }
  });
}

void spread_bundle(const RayJob& job, Bundle& bundle) {
  const SlabView view(job, bundle.axis);
  march(bundle, [&](float first, std::span<const int> live) {
    for (const int ray : live) spread_block(job, {bundle, view, ray, first}, bundle);
  });
}

unsigned kind_of(const portable::Ray& ray) { return 1U << (2 * ray.axis + (ray.rises ? 1 : 0)); }

/// Whether a tile's rays all stay well to one side of the slab. On each plane they lie between those of its
/// corners, provided that these are of one kind.
bool passes_by(const RayJob& job, int left, int top) {
  constexpr float kClearance = 4;
  const portable::Ray first = portable::ray_at(&job.rays, left, top);
  const SlabView view(job, first.axis);
  const int across[2] = {portable::u_axis(first.axis), portable::v_axis(first.axis)};
  bool before[2] = {true, true}, after[2] = {true, true};
  for (int corner = 0; corner < 4; ++corner) {
    const portable::Ray ray =
        portable::ray_at(&job.rays, left + corner % 2 * kRayTileWidth, top + corner / 2 * kRayTileHeight);
    if (kind_of(ray) != kind_of(first)) return false;
    for (int i = 0; i < 2; ++i) {
      for (const float plane : {view.lowest[2] - 1, view.highest[2]}) {
        const float at = ray.point[across[i]] + portable::middle_of(&job.rays, across[i]) +
                         (plane - view.middle) * ray.slope[across[i]];
        before[i] = before[i] && at < view.lowest[i] - kClearance;
        after[i] = after[i] && at > view.highest[i] + kClearance;
      }
    }
  }
  return before[0] || before[1] || after[0] || after[1];
}

/// Casts the rays of the tile whose first pixel is given or, if the job has a gradient, spreads it along
/// them.
void trace_tile(const RayJob& job, int left, int top) {
  if (passes_by(job, left, top)) return;
  const portable::Rays* rays = &job.rays;
  const bool spreads = job.by_voxel != nullptr;
  Bundle bundle;
  // Each pass takes the rays of one axis and order, and notes which others there are. Most tiles have one
  // kind.
  const portable::Ray corner = portable::ray_at(rays, left, top);
  for (unsigned found = kind_of(corner), done = 0; found != done;) {
    const int kind = std::countr_zero(found & ~done);
    done |= 1U << kind;
    bundle.count = 0;
    bundle.axis = kind / 2;
    bundle.rises = kind % 2 != 0;
    bundle.extent = {HUGE_VALF, 0};
    for (int row = top; row < std::min(top + kRayTileHeight, rays->height); ++row) {
      for (int column = left; column < std::min(left + kRayTileWidth, rays->width); ++column) {
        const portable::Ray ray = portable::ray_at(rays, column, row);
        found |= kind_of(ray);
        // A pixel within rounding of the source has no direction.
        if (kind_of(ray) != 1U << kind || !std::isfinite(ray.length)) continue;
        const portable::Planes planes = portable::planes_of(rays, &ray, job.slab);
        if (planes.first >= planes.end) continue;
        const int pixel = row * rays->width + column;
        const int at = bundle.count;
        bundle.sum[at] = job.sums[pixel];
        bundle.limit[at] = portable::opaque_sum(rays, &ray);
        for (int i = 0; job.slopes != nullptr && i < 4; ++i) bundle.slopes[i][at] = job.slopes[pixel][i];
        if (spreads)
          bundle.weight[at] =
              job.by_pixel[pixel] * portable::signal_slope(rays, &ray, job.sums[pixel]) * ray.length;
        if (!spreads || bundle.weight[at] != 0) bundle.add(job, ray, planes, pixel);
      }
      bundle.pad();
    }
    if (bundle.count == 0) continue;
    (spreads ? spread_bundle : job.slopes != nullptr ? cast_bundle<true> : cast_bundle<false>)(job, bundle);
    for (int at = 0; !spreads && at < bundle.count; ++at) {
      if (bundle.pixel[at] < 0) continue;
      job.sums[bundle.pixel[at]] = bundle.sum[at];
      for (int i = 0; job.slopes != nullptr && i < 4; ++i)
        job.slopes[bundle.pixel[at]][i] = bundle.slopes[i][at];
    }
  }
}
