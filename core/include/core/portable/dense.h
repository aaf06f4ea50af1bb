// The operators of dense registration. Each makes the voxels of one VoxelBatch, and reads neighbours only
// from layers that it does not write. Displacements are in voxels, which are cubes.
//
// This file has no guard: the CPU includes it once for each instruction set. Its includer provides
//
//   Lanes, all(x)                          a float for each voxel of a batch; a constant
//   Input, Output                          layers that are only read; layers that are written too
//   get(s, layers, channel), put(..., v)   the batch's own voxels
//   near(s, layers, channel, dx, dy, dz)   their neighbours, holding the edge
//   Cell, find_cell(s, shift, cell)        where the voxels land, holding the edge
//   read_cell(s, cell, layers, channel)    linear interpolation there
//   root, larger, smaller, exponential
//   OPERATOR(name), BATCH                  the start of a function in which DIM is a constant; its first
//   parameter ENTRY(name, arguments)                 what Algebra::apply calls, which has LAYERS(i) and
//   CONSTANT(i)

#define FEATURES (DIM == 3 ? 12 : 6)
#define ALONG(axis, by) (axis) == 0 ? (by) : 0, (axis) == 1 ? (by) : 0, (axis) == 2 ? (by) : 0
#define SLOPE(layers, channel, axis) \
  ((near(s, layers, channel, ALONG(axis, 1)) - near(s, layers, channel, ALONG(axis, -1))) * all(0.5f))

/// Adds `factor` times the first `channels` of `term` to `sum`.
OPERATOR(add_scaled)(BATCH s, Output sum, Input term, float factor, int channels) {
  for (int channel = 0; channel < channels; ++channel)
    put(s, sum, channel, get(s, sum, channel) + get(s, term, channel) * all(factor));
}

/// Reads the first `channels` of `source` where the field sends each voxel.
OPERATOR(warp_layers)(BATCH s, Input field, Input source, Output warped, int channels) {
  const Lanes shift[3] = {get(s, field, 0), get(s, field, 1), DIM == 3 ? get(s, field, 2) : all(0.0f)};
  Cell cell;
  find_cell(s, shift, &cell);
  for (int channel = 0; channel < channels; ++channel)
    put(s, warped, channel, read_cell(s, &cell, source, channel));
}

/// The powers are the image and its square.
OPERATOR(square)(BATCH s, Input image, Output powers) {
  const Lanes value = get(s, image, 0);
  put(s, powers, 0, value);
  put(s, powers, 1, value * value);
}

/// Warps the moving image. The products are (warped, warped^2, warped fixed).
OPERATOR(warp_moments)(BATCH s, Input field, Input moving, Output warped, Input fixed, Output products) {
  const Lanes shift[3] = {get(s, field, 0), get(s, field, 1), DIM == 3 ? get(s, field, 2) : all(0.0f)};
  Cell cell;
  find_cell(s, shift, &cell);
  const Lanes value = read_cell(s, &cell, moving, 0);
  put(s, warped, 0, value);
  put(s, products, 0, value);
  put(s, products, 1, value * value);
  put(s, products, 2, value * get(s, fixed, 0));
}

/// Takes the local means of warp_moments' products and of square's powers. The similarity is covariance^2 /
/// (variance variance), and the three factors of its derivative replace `moving_means`.
OPERATOR(correlate)
(BATCH s, Output moving_means, Input fixed_means, Input weight, Output similarity, float added_variance) {
  const Lanes moving = get(s, moving_means, 0);
  const Lanes fixed = get(s, fixed_means, 0);
  const Lanes covariance = get(s, moving_means, 2) - fixed * moving;
  const Lanes fixed_variance =
      larger(get(s, fixed_means, 1) - fixed * fixed, all(0.0f)) + all(added_variance);
  const Lanes moving_variance =
      larger(get(s, moving_means, 1) - moving * moving, all(0.0f)) + all(added_variance);
  const Lanes gain = covariance / moving_variance;
  const Lanes of_fixed = get(s, weight, 0) * gain / fixed_variance;
  const Lanes of_moving = of_fixed * gain;
  put(s, similarity, 0, of_fixed * covariance);
  put(s, moving_means, 0, of_fixed);
  put(s, moving_means, 1, of_moving);
  put(s, moving_means, 2, of_moving * moving - of_fixed * fixed);
}

/// Replaces the local means of correlate's factors by the force: half the gradient of the summed correlation
/// by a displacement that is applied before the field.
OPERATOR(correlation_force)(BATCH s, Output factors, Input fixed, Input warped) {
  const Lanes by_value =
      get(s, factors, 0) * get(s, fixed, 0) - get(s, factors, 1) * get(s, warped, 0) + get(s, factors, 2);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis)
      put(s, factors, axis, axis < DIM ? by_value * SLOPE(warped, 0, axis) : all(0.0f));
}

/// The squared differences between those neighbours, `reach` voxels away, that lie on different axes: the
/// self-similarity context of Heinrich et al. (2013). In 2D, opposite neighbours are compared too.
OPERATOR(compare_neighbours)(BATCH s, Input image, Output distances, int reach) {
  Lanes around[6];
  VW_UNROLL for (int i = 0; i < 2 * DIM; ++i) around[i] =
      near(s, image, 0, ALONG(i / 2, i % 2 == 0 ? -reach : reach));
  int channel = 0;
  VW_UNROLL for (int i = 0; i < 2 * DIM; ++i) {
    VW_UNROLL for (int j = 0; j < i; ++j) {
      const Lanes difference = around[i] - around[j];
      if (DIM == 2 || i / 2 != j / 2) put(s, distances, channel++, difference * difference);
    }
  }
}

/// Replaces the local means of compare_neighbours' distances by descriptors, which no change of contrast
/// alters. Below `noise`, they fade to a flat descriptor.
OPERATOR(describe)(BATCH s, Output distances, float noise) {
  Lanes least = get(s, distances, 0);
  Lanes total = all(0.0f);
  for (int channel = 0; channel < FEATURES; ++channel) {
    least = smaller(least, get(s, distances, channel));
    total = total + get(s, distances, channel);
  }
  const Lanes scale = all(1.0f) / (larger(total * all(1.0f / FEATURES) - least, all(0.0f)) + all(noise));
  for (int channel = 0; channel < FEATURES; ++channel)
    put(s, distances, channel, exponential((least - get(s, distances, channel)) * scale));
}

/// The similarity is minus the squared distance over the first `channels`, and the force half its gradient.
OPERATOR(difference_force)
(BATCH s, Output force, Input fixed, Input warped, Input weight, Output similarity, int channels) {
  Lanes sum[3] = {all(0.0f), all(0.0f), all(0.0f)};
  Lanes distance = all(0.0f);
  for (int channel = 0; channel < channels; ++channel) {
    const Lanes difference = get(s, fixed, channel) - get(s, warped, channel);
    distance = distance + difference * difference;
    VW_UNROLL for (int axis = 0; axis < DIM; ++axis) sum[axis] =
        sum[axis] + difference * SLOPE(warped, channel, axis);
  }
  const Lanes share = get(s, weight, 0);
  put(s, similarity, 0, all(0.0f) - share * distance);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) put(s, force, axis, share * sum[axis]);
}

/// Takes out of the force its part along the unit vector (x, y, z), which locks that direction.
OPERATOR(remove_along)(BATCH s, Output force, float x, float y, float z) {
  const float unit[3] = {x, y, z};
  Lanes part = all(0.0f);
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) part = part + get(s, force, axis) * all(unit[axis]);
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis)
      put(s, force, axis, get(s, force, axis) - part * all(unit[axis]));
}

/// The length of the force, times the weight.
OPERATOR(measure_force)(BATCH s, Input force, Output strength, Input weight) {
  Lanes square_sum = all(0.0f);
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) square_sum =
      square_sum + get(s, force, axis) * get(s, force, axis);
  put(s, strength, 0, root(square_sum) * get(s, weight, 0));
}

/// Turns the force into a step, and replaces it by the field applied after that step. `means` holds the
/// running means of the force and, last, of its square; the two rates say how much of each is new.
/// `least_force` is added to the root of that square, and a steady force far above it takes a step of
/// `full_step`.
OPERATOR(take_step)
(BATCH s, Output force, Output means, Input field, float force_rate, float square_rate, float least_force,
 float full_step) {
  Lanes step[3];
  Lanes square_sum = all(0.0f);
  Lanes step_square = all(1e-30f);
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) {
    const Lanes component = get(s, force, axis);
    square_sum = square_sum + component * component;
    step[axis] = get(s, means, axis) + (component - get(s, means, axis)) * all(force_rate);
    step_square = step_square + step[axis] * step[axis];
    put(s, means, axis, step[axis]);
  }
  const Lanes power = get(s, means, DIM) + (square_sum - get(s, means, DIM)) * all(square_rate);
  put(s, means, DIM, power);
  // Half a voxel at most, which keeps a step invertible and its landing place among the nearest neighbours.
  const Lanes scale =
      smaller(all(full_step) / (root(power) + all(least_force)), all(0.5f) / root(step_square));
  VW_UNROLL for (int axis = 0; axis < DIM; ++axis) step[axis] = step[axis] * scale;
  VW_UNROLL for (int channel = 0; channel < DIM; ++channel) {
    const Lanes here = get(s, field, channel);
    Lanes moved = here + step[channel];
    VW_UNROLL for (int axis = 0; axis < DIM; ++axis) {
      moved = moved + larger(step[axis], all(0.0f)) * (near(s, field, channel, ALONG(axis, 1)) - here) +
              smaller(step[axis], all(0.0f)) * (here - near(s, field, channel, ALONG(axis, -1)));
    }
    put(s, force, channel, moved);
  }
}

// Algebra::apply takes an operator's layers, and then its constants, in the order of its parameters.
ENTRY(add_scaled, (s, LAYERS(0), LAYERS(1), CONSTANT(0), (int)CONSTANT(1)))
ENTRY(warp_layers, (s, LAYERS(0), LAYERS(1), LAYERS(2), (int)CONSTANT(0)))
ENTRY(square, (s, LAYERS(0), LAYERS(1)))
ENTRY(warp_moments, (s, LAYERS(0), LAYERS(1), LAYERS(2), LAYERS(3), LAYERS(4)))
ENTRY(correlate, (s, LAYERS(0), LAYERS(1), LAYERS(2), LAYERS(3), CONSTANT(0)))
ENTRY(correlation_force, (s, LAYERS(0), LAYERS(1), LAYERS(2)))
ENTRY(compare_neighbours, (s, LAYERS(0), LAYERS(1), (int)CONSTANT(0)))
ENTRY(describe, (s, LAYERS(0), CONSTANT(0)))
ENTRY(difference_force, (s, LAYERS(0), LAYERS(1), LAYERS(2), LAYERS(3), LAYERS(4), (int)CONSTANT(0)))
ENTRY(remove_along, (s, LAYERS(0), CONSTANT(0), CONSTANT(1), CONSTANT(2)))
ENTRY(measure_force, (s, LAYERS(0), LAYERS(1), LAYERS(2)))
ENTRY(take_step, (s, LAYERS(0), LAYERS(1), LAYERS(2), CONSTANT(0), CONSTANT(1), CONSTANT(2), CONSTANT(3)))

#undef FEATURES
#undef ALONG
#undef SLOPE
