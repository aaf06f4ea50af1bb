// The inner loops of ANTs' linear stages and of SyN (Avants et al., 2008). Like the operators of dense.h,
// each makes the voxels of one batch, but it may also read arrays on other grids and add to totals.
//
// This file has no guard: the CPU includes it once for each instruction set. Its includer provides
//
//   Lanes, all(x), Truth                     a float for each voxel of a batch; a constant; a comparison
//   both(p, q), pick(p, a, b), holds_everywhere(p), holds_nowhere(p)
//   root, larger, smaller, whole_part, multiply_add
//   Input, Output, get, put                  as for dense.h
//   near(s, layers, axis, by)                the first channel's neighbours; anything finite beyond the edge
//   index_of(s, axis)                        where the batch's voxels are
//   Cell, find_in(source, at, cell)          where positions lie in an array on another grid, holding the
//   edge read_in(source, cell, array, n, values)  linear interpolation of its first n channels there
//   nearest_in(source, at, array)
//   find_cell(s, shift, cell), read_field(s, cell, layers, vector)    the same within the layers
//   look_up(array, entry, four)              the four floats of an entry of a table
//   add_up(t, slot, v), note_largest(t, slot, v), count_in(t, histogram, cell, weights)
//   HELPER(type), SWEEP(name)                the start of a function in which DIM is a constant
//   BATCH, TOTALS, SETTINGS                  the types of the first parameters
//   ENTRY(name, locate, fetch, arguments)    what Sweeper::run calls, which has LAYERS(i) and a Landing* l
//
// A sweep that interpolates has three parts: it locates its cells, fetches their values, and uses them. The
// CPU runs each part over many batches, because one long chain of steps would leave it waiting for each load.

#define EACH_AXIS VW_UNROLL for (int axis = 0; axis < DIM; ++axis)

/// What one part of a sweep hands to the next.
typedef struct {
  Lanes weight;
  Lanes values[6];
  int is_wanted;  ///< Whether any voxel of the batch needs its values.
  Truth inside;
  Cell cells[6];
} Landing;

/// Adds the matrix of `map` times `vector` to `sum`.
HELPER(void) add_product(const Affine4* map, const Lanes* vector, Lanes* sum) {
  EACH_AXIS {
    VW_UNROLL for (int column = 0; column < DIM; ++column) sum[axis] =
        multiply_add(all(lane(map->column[column], axis)), vector[column], sum[axis]);
  }
}

HELPER(Lanes) squared_length(const Lanes* vector) {
  Lanes sum = all(0.0f);
  EACH_AXIS sum = multiply_add(vector[axis], vector[axis], sum);
  return sum;
}

/// Whether a voxel counts, and is at least `depth` voxels from the outermost that do.
HELPER(Truth) is_on_grid(BATCH s, SETTINGS k, float depth) {
  Truth within = all(0.0f) < all(1.0f);
  EACH_AXIS within = both(within, both(index_of(s, axis) >= all(lane(k->first, axis) + depth),
                                       index_of(s, axis) <= all(lane(k->last, axis) - depth)));
  return within;
}

HELPER(Truth) is_inside(const SweepSource* source, const Lanes* at) {
  Truth inside = all(0.0f) < all(1.0f);
  EACH_AXIS inside =
      both(inside, both(at[axis] >= all(-0.5f), at[axis] < all((float)source->size[axis] - 0.5f)));
  return inside;
}

HELPER(void) place_in(const SweepSource* source, const Lanes* position, Lanes* at) {
  at[2] = all(0.0f);
  EACH_AXIS at[axis] = all(lane(source->from_position.column[3], axis));
  add_product(&source->from_position, position, at);
}

HELPER(void) find_in_field(SETTINGS k, const Lanes* position, Cell* cell) {
  Lanes at[3];
  place_in(&k->field, position, at);
  find_in(&k->field, at, cell);
}

HELPER(void) find_positions(BATCH s, SETTINGS k, Input shifts, Lanes* position) {
  EACH_AXIS {
    position[axis] = k->is_list ? get(s, shifts, axis) : index_of(s, axis);
    if (k->is_shifted) position[axis] = position[axis] + get(s, shifts, axis);
  }
}

/// Finds a batch's positions, and where the earlier transforms take them in the image and in its mask.
HELPER(void)
follow(BATCH s, SETTINGS k, Input shifts, Input field, Lanes* position, Lanes* at, Lanes* in_mask) {
  find_positions(s, k, shifts, position);
  place_in(&k->image, position, at);
  VW_UNROLL for (int axis = 0; axis < 3; ++axis) in_mask[axis] = all(0.0f);
  if (k->mask.is_present) place_in(&k->mask, position, in_mask);
  if (!k->field.is_present) return;
  Lanes detour[3];
  Cell cell;
  find_in_field(k, position, &cell);
  read_in(&k->field, &cell, field, DIM, detour);
  add_product(&k->image.from_detour, detour, at);
  add_product(&k->mask.from_detour, detour, in_mask);
}

/// The landing's weight is 1 where the image's value counts.
HELPER(void) locate_samples(BATCH s, SETTINGS k, Input shifts, Input mask, Input field, Landing* l) {
  Lanes position[3], at[3], in_mask[3];
  follow(s, k, shifts, field, position, at, in_mask);
  const Truth on_grid = is_on_grid(s, k, 0.0f);
  l->inside = both(on_grid, is_inside(&k->image, at));
  l->is_wanted = !holds_nowhere(l->inside);
  l->weight = pick(k->needs_overlap ? l->inside : on_grid, all(1.0f), all(0.0f));
  if (k->mask.is_present)
    l->weight =
        pick(is_inside(&k->mask, in_mask), l->weight * nearest_in(&k->mask, in_mask, mask), all(0.0f));
  find_in(&k->image, at, l->cells);
}

/// The value is 0 beyond the image.
HELPER(void) fetch_samples(SETTINGS k, Input image, Landing* l) {
  Lanes value = all(0.0f);
  if (l->is_wanted) read_in(&k->image, l->cells, image, 1, &value);
  l->values[0] = pick(l->inside, value, all(0.0f));
}

/// The maxima are those of the values that count, and of their opposites.
SWEEP(resample)(BATCH s, TOTALS t, SETTINGS k, const Landing* l, Output values) {
  put(s, values, 0, l->values[0]);
  if (k->has_weights) put(s, values, 1, l->weight);
  note_largest(t, 0, pick(l->weight > all(0.0f), l->values[0], all(-1e30f)));
  note_largest(t, 1, pick(l->weight > all(0.0f), all(0.0f) - l->values[0], all(-1e30f)));
}

/// 1 where both images count.
HELPER(Lanes) shared_weight(BATCH s, SETTINGS k, Input fixed, Input moving) {
  Lanes weight = pick(is_on_grid(s, k, 0.0f), all(1.0f), all(0.0f));
  if (k->fixed_weighs) weight = weight * get(s, fixed, 1);
  return k->moving_weighs ? weight * get(s, moving, 1) : weight;
}

HELPER(Lanes) sample_weight(BATCH s, SETTINGS k, Input fixed, Input moving, Input chosen) {
  const Lanes weight = shared_weight(s, k, fixed, moving);
  return k->has_choice ? weight * get(s, chosen, 0) : weight;
}

/// The bin of a value of the fixed (0) or the moving side (1), and how far into the bin it lies.
HELPER(Lanes) bin_of(SETTINGS k, int side, Lanes value, Lanes* fraction) {
  const Lanes on_axis =
      multiply_add(value, all(lane(k->to_bins, 2 * side)), all(lane(k->to_bins, 2 * side + 1)));
  const Lanes held = smaller(larger(on_axis, all(2.0f)), all((float)(k->bins - 2)));
  const Lanes bin = smaller(whole_part(held), all((float)(k->bins - 3)));
  *fraction = held - bin;
  return bin;
}

/// Spreads a sample by the cubic B-spline over four cells, from the one before `cell` on.
HELPER(void) count_sample(TOTALS t, int histogram, Lanes cell, Lanes fraction, Lanes weight) {
  const Lanes sixth = weight * all((float)kCountsPerSample / 6.0f);
  const Lanes rest = all(1.0f) - fraction;
  const Lanes square = fraction * fraction;
  const Lanes rest_square = rest * rest;
  const Lanes weights[4] = {
      rest_square * (rest * sixth),
      multiply_add(square, multiply_add(fraction, all(3.0f), all(-6.0f)), all(4.0f)) * sixth,
      multiply_add(rest_square, multiply_add(rest, all(3.0f), all(-6.0f)), all(4.0f)) * sixth,
      square * (fraction * sixth)};
  count_in(t, histogram, cell, weights);
}

/// Resamples the moving image into Mattes' joint histogram. With `has_weights`, it also keeps the values.
SWEEP(resample_and_count)(BATCH s, TOTALS t, SETTINGS k, const Landing* l, Output values, Input fixed) {
  if (k->has_weights) {
    put(s, values, 0, l->values[0]);
    put(s, values, 1, l->weight);
  }
  const Lanes weight = l->weight * get(s, fixed, 1);
  if (holds_nowhere(weight > all(0.0f))) return;
  Lanes unused, fraction;
  const Lanes fixed_bin = bin_of(k, 0, get(s, fixed, 0), &unused);
  const Lanes moving_bin = bin_of(k, 1, l->values[0], &fraction);
  count_sample(t, 0, multiply_add(fixed_bin, all((float)k->bins), moving_bin), fraction, weight);
}

/// The joint histogram, and a second one in which the images have changed places.
SWEEP(count_both_ways)(BATCH s, TOTALS t, SETTINGS k, Input fixed, Input moving, Input chosen) {
  const Lanes weight = sample_weight(s, k, fixed, moving, chosen);
  Lanes fixed_fraction, moving_fraction;
  const Lanes fixed_bin = bin_of(k, 0, get(s, fixed, 0), &fixed_fraction);
  const Lanes moving_bin = bin_of(k, 1, get(s, moving, 0), &moving_fraction);
  const Lanes bins = all((float)k->bins);
  count_sample(t, 0, multiply_add(fixed_bin, bins, moving_bin), moving_fraction, weight);
  count_sample(t, 1, multiply_add(moving_bin + bins, bins, fixed_bin), fixed_fraction, weight);
}

/// The sums of 1, f, m, f^2, m^2, f m and (f - m)^2 over the samples.
SWEEP(add_moments)(BATCH s, TOTALS t, SETTINGS k, Input fixed, Input moving, Input chosen) {
  const Lanes weight = sample_weight(s, k, fixed, moving, chosen);
  const Lanes f = get(s, fixed, 0) * weight;
  const Lanes m = get(s, moving, 0) * weight;
  const Lanes terms[7] = {weight, f, m, f * f, m * m, f * m, (f - m) * (f - m)};
  VW_UNROLL for (int i = 0; i < 7; ++i) add_up(t, i, terms[i]);
}

/// What a window sums: (f, f^2, f m) in `first` and (m, m^2, 1) in `second`. The ones are left out if every
/// voxel counts.
SWEEP(multiply)(BATCH s, TOTALS t, SETTINGS k, Input fixed, Input moving, Output first, Output second) {
  const Lanes weight = shared_weight(s, k, fixed, moving);
  const Lanes f = get(s, fixed, 0) * weight;
  const Lanes m = get(s, moving, 0) * weight;
  put(s, first, 0, f);
  put(s, first, 1, f * f);
  put(s, first, 2, f * m);
  put(s, second, 0, m);
  put(s, second, 1, m * m);
  if (k->fixed_weighs || k->moving_weighs) put(s, second, 2, weight);
}

HELPER(Lanes) voxels_in_window(BATCH s, SETTINGS k, Input second) {
  if (k->fixed_weighs || k->moving_weighs) return get(s, second, 2);
  Lanes count = all(1.0f);
  EACH_AXIS {
    const Lanes before = smaller(index_of(s, axis) - all(lane(k->first, axis)), all(k->radius));
    const Lanes after = smaller(all(lane(k->last, axis)) - index_of(s, axis), all(k->radius));
    count = count * (before + after + all(1.0f));
  }
  return count;
}

/// Returns the squared correlation of each window. As in ANTs, only a voxel's own window is differentiated,
/// and a flat one scores 1.
HELPER(Lanes) window_forces(BATCH s, SETTINGS k, Lanes f, Lanes m, Input first, Input second, Lanes* forces) {
  const Lanes share = all(1.0f) / larger(voxels_in_window(s, k, second), all(1.0f));
  const Lanes fixed_mean = get(s, first, 0) * share;
  const Lanes moving_mean = get(s, second, 0) * share;
  const Lanes fixed_squares = get(s, first, 1) - fixed_mean * get(s, first, 0);
  const Lanes moving_squares = get(s, second, 1) - moving_mean * get(s, second, 0);
  const Lanes products = get(s, first, 2) - fixed_mean * get(s, second, 0);
  // Below this share of the sum of squares, what is left of the subtraction is its rounding.
  const Lanes rounding = all(1e-6f);
  const Truth varies = both(fixed_squares > larger(get(s, first, 1) * rounding, all(k->epsilon)),
                            moving_squares > larger(get(s, second, 1) * rounding, all(k->epsilon)));
  const Lanes inverse = pick(varies, all(1.0f) / (fixed_squares * moving_squares), all(0.0f));
  const Lanes scale = products * inverse;
  const Lanes score = scale * products;
  const Lanes fixed_part = f - fixed_mean;
  const Lanes moving_part = m - moving_mean;
  forces[0] = scale * (fixed_part - moving_part * (scale * fixed_squares));
  forces[1] = scale * (moving_part - fixed_part * (scale * moving_squares));
  return pick(both(varies, fixed_squares * moving_squares > all(k->epsilon)), smaller(score, all(1.0f)),
              all(1.0f));
}

/// The table holds a parabola in the fraction for each cell.
HELPER(Lanes) table_force(Input table, Lanes cell, Lanes fraction) {
  Lanes terms[4];
  look_up(table, cell, terms);
  return multiply_add(multiply_add(terms[2], fraction, terms[1]), fraction, terms[0]);
}

/// How much each sample would gain by a larger moving value and, if `both_ways`, by a larger fixed one. Sum 0
/// counts the samples, and sum 1 is that of their windows' scores.
HELPER(void)
find_forces(BATCH s, TOTALS t, SETTINGS k, Input fixed, Input moving, Input chosen, Input first, Input second,
            Input table, int both_ways, Lanes* forces) {
  const Lanes weight = sample_weight(s, k, fixed, moving, chosen);
  const Lanes f = get(s, fixed, 0);
  const Lanes m = get(s, moving, 0);
  if (k->force == kForceFromWindow) {
    add_up(t, 1, weight * window_forces(s, k, f, m, first, second, forces));
  } else if (k->force == kForceFromHistogram) {
    Lanes fixed_fraction, moving_fraction;
    const Lanes fixed_bin = bin_of(k, 0, f, &fixed_fraction);
    const Lanes moving_bin = bin_of(k, 1, m, &moving_fraction);
    const Lanes bins = all((float)k->bins);
    forces[0] = table_force(table, multiply_add(fixed_bin, bins, moving_bin), moving_fraction);
    forces[1] = both_ways
                    ? table_force(table, multiply_add(moving_bin + bins, bins, fixed_bin), fixed_fraction)
                    : all(0.0f);
  } else {
    VW_UNROLL for (int side = 0; side < 2; ++side) {
      const float4 by = side == 0 ? k->moving_force : k->fixed_force;
      forces[side] = multiply_add(f, all(lane(by, 0)), multiply_add(m, all(lane(by, 1)), all(lane(by, 2))));
    }
  }
  add_up(t, 0, weight);
  VW_UNROLL for (int side = 0; side < 2; ++side) forces[side] =
      pick(weight > all(0.0f), forces[side], all(0.0f));
}

/// Leaves the force on each moving value in the first channel of `first`.
SWEEP(weigh_samples)
(BATCH s, TOTALS t, SETTINGS k, Input fixed, Input moving, Input chosen, Output first, Input second,
 Input table) {
  Lanes forces[2];
  find_forces(s, t, k, fixed, moving, chosen, first, second, table, 0, forces);
  put(s, first, 0, forces[0]);
}

/// A slope is the difference across one voxel, or 0 if that leaves the image. The cells are those half a
/// voxel before and after each sample, along each axis. The last three values take the force where they both
/// count.
HELPER(void) locate_slopes(BATCH s, SETTINGS k, Input shifts, Input field, Input forces, Landing* l) {
  const Lanes force = get(s, forces, 0);
  l->is_wanted = !holds_everywhere(force == all(0.0f));
  if (!l->is_wanted) return;
  Lanes position[3], at[3], in_mask[3];
  follow(s, k, shifts, field, position, at, in_mask);
  EACH_AXIS {
    VW_UNROLL for (int side = 0; side < 2; ++side) {
      Lanes end[3] = {at[0], at[1], at[2]};
      end[axis] = at[axis] + all((float)side - 0.5f);
      find_in(&k->image, end, &l->cells[2 * axis + side]);
    }
    const Truth fits = both(at[axis] >= all(0.0f), at[axis] < all((float)(k->image.size[axis] - 1)));
    l->values[3 + axis] = pick(fits, force, all(0.0f));
  }
}

HELPER(void) fetch_slopes(SETTINGS k, Input image, Landing* l) {
  if (!l->is_wanted) return;
  EACH_AXIS {
    Lanes ends[2];
    VW_UNROLL for (int side = 0; side < 2; ++side)
        read_in(&k->image, &l->cells[2 * axis + side], image, 1, &ends[side]);
    l->values[axis] = ends[1] - ends[0];
  }
}

/// Sum 4 a + b is that of the force times the image's slope along its axis a, times the position's coordinate
/// b, or 1 if b is 3.
SWEEP(pull_back)(BATCH s, TOTALS t, SETTINGS k, const Landing* l, Input shifts) {
  if (!l->is_wanted) return;
  Lanes position[3];
  find_positions(s, k, shifts, position);
  EACH_AXIS {
    const Lanes pull = l->values[axis] * l->values[3 + axis];
    VW_UNROLL for (int b = 0; b < DIM; ++b)
        add_up(t, 4 * axis + b, pull * (position[b] - all(lane(k->middle, b))));
    add_up(t, 4 * axis + 3, pull);
  }
}

/// The same slope at a voxel's centre, where half a voxel before the first is inside and half a voxel after
/// the last is not.
HELPER(void) find_slopes(BATCH s, SETTINGS k, Input values, Lanes* slopes) {
  EACH_AXIS {
    const Lanes before =
        pick(index_of(s, axis) > all(lane(k->first, axis)), near(s, values, axis, -1), get(s, values, 0));
    slopes[axis] =
        pick(index_of(s, axis) < all(lane(k->last, axis)), near(s, values, axis, 1) - before, all(0.0f));
  }
}

/// Replaces `first` by the update that takes fixed points towards their moving ones, and `second` by that for
/// the other way. Sums 2 and 3 are their squared lengths, in millimetres.
SWEEP(find_updates)
(BATCH s, TOTALS t, SETTINGS k, Input fixed, Input moving, Input chosen, Output first, Output second,
 Input table) {
  Lanes forces[2];
  find_forces(s, t, k, fixed, moving, chosen, first, second, table, 1, forces);
  VW_UNROLL for (int side = 0; side < 2; ++side) {
    Lanes slopes[3];
    Lanes update[3] = {all(0.0f), all(0.0f), all(0.0f)};
    find_slopes(s, k, side == 0 ? moving : fixed, slopes);
    add_product(&k->to_step, slopes, update);
    EACH_AXIS {
      update[axis] = update[axis] * forces[side];
      put(s, side == 0 ? first : second, axis, update[axis]);
      update[axis] = update[axis] * all(lane(k->spacing, axis));
    }
    add_up(t, 2 + side, squared_length(update));
  }
}

/// Makes `field` into `own_factor` times itself plus `factor` times `other`, and zero on the outermost
/// voxels. The maximum is its largest squared length.
SWEEP(blend_field)(BATCH s, TOTALS t, SETTINGS k, Output field, Input other) {
  const Truth inner = is_on_grid(s, k, 1.0f);
  const int blends = k->factor != 0.0f || k->own_factor != 1.0f;
  Lanes vector[3];
  EACH_AXIS vector[axis] = get(s, field, axis);
  if (blends || !holds_everywhere(inner)) {
    EACH_AXIS {
      if (blends) vector[axis] = vector[axis] * all(k->own_factor) + get(s, other, axis) * all(k->factor);
      vector[axis] = pick(inner, vector[axis], all(0.0f));
      put(s, field, axis, vector[axis]);
    }
  }
  note_largest(t, 0, squared_length(vector));
}

/// What each voxel weighs in a B-spline's fit. The outermost pin it to zero.
SWEEP(weigh_fit)(BATCH s, TOTALS t, SETTINGS k, Input values, Output weights) {
  put(s, weights, 0,
      pick(is_on_grid(s, k, 1.0f), k->has_weights ? get(s, values, 1) : all(1.0f), all(1e10f)));
}

HELPER(void) locate_shifted(BATCH s, Input shifts, Landing* l) {
  Lanes shift[3] = {all(0.0f), all(0.0f), all(0.0f)};
  EACH_AXIS shift[axis] = get(s, shifts, axis);
  find_cell(s, shift, l->cells);
}

/// The field that moves a point by `first`, and then by `factor` times the field that was read where it
/// landed. It may replace `first`.
SWEEP(compose)(BATCH s, TOTALS t, SETTINGS k, const Landing* l, Input first, Output result) {
  EACH_AXIS put(s, result, axis, multiply_add(l->values[axis], all(k->factor), get(s, first, axis)));
}

/// One round of the fixed-point inversion of Chen et al. (2008). The estimate loses `factor` times its miss,
/// which is first cut to the length `limit`. The sum and the maximum are those of the misses' lengths.
SWEEP(improve_inverse)(BATCH s, TOTALS t, SETTINGS k, const Landing* l, Input estimate, Output improved) {
  Lanes shift[3], miss[3];
  EACH_AXIS {
    shift[axis] = get(s, estimate, axis);
    miss[axis] = l->values[axis] + shift[axis];
  }
  const Lanes length = root(squared_length(miss));
  add_up(t, 0, length);
  note_largest(t, 0, length);
  Lanes rate = all(-k->factor);
  const Truth is_long = length > all(k->limit);
  if (!holds_nowhere(is_long)) rate = pick(is_long, rate * all(k->limit) / length, rate);
  const Truth inner = is_on_grid(s, k, 1.0f);
  EACH_AXIS put(s, improved, axis, pick(inner, multiply_add(miss[axis], rate, shift[axis]), all(0.0f)));
}

HELPER(void) locate_in_field(BATCH s, SETTINGS k, Landing* l) {
  Lanes position[3];
  EACH_AXIS position[axis] = index_of(s, axis);
  find_in_field(k, position, l->cells);
}

/// Takes a field over from another grid. `to_step` converts its vectors.
SWEEP(regrid)(BATCH s, TOTALS t, SETTINGS k, const Landing* l, Output result) {
  Lanes vector[3] = {all(0.0f), all(0.0f), all(0.0f)};
  add_product(&k->to_step, l->values, vector);
  const Truth on_grid = is_on_grid(s, k, 0.0f);
  EACH_AXIS put(s, result, axis, pick(on_grid, vector[axis], all(0.0f)));
}

// The operands of the two that resample are the shifts, the image, its mask, the earlier field, and then
// those of their last part.
ENTRY(resample, locate_samples(s, k, LAYERS(0), LAYERS(2), LAYERS(3), l), fetch_samples(k, LAYERS(1), l),
      (s, t, k, l, LAYERS(4)))
ENTRY(resample_and_count, locate_samples(s, k, LAYERS(0), LAYERS(2), LAYERS(3), l),
      fetch_samples(k, LAYERS(1), l), (s, t, k, l, LAYERS(4), LAYERS(5)))
// The shifts, the image, the earlier field and the forces.
ENTRY(pull_back, locate_slopes(s, k, LAYERS(0), LAYERS(2), LAYERS(3), l), fetch_slopes(k, LAYERS(1), l),
      (s, t, k, l, LAYERS(0)))
// The first field, the second, and the result.
ENTRY(compose, locate_shifted(s, LAYERS(0), l), read_field(s, l->cells, LAYERS(1), l->values),
      (s, t, k, l, LAYERS(0), LAYERS(2)))
// The field, the estimate of its inverse, and the improved one.
ENTRY(improve_inverse, locate_shifted(s, LAYERS(1), l), read_field(s, l->cells, LAYERS(0), l->values),
      (s, t, k, l, LAYERS(1), LAYERS(2)))
// The field on the other grid, and the result.
ENTRY(regrid, locate_in_field(s, k, l), read_in(&k->field, l->cells, LAYERS(0), DIM, l->values),
      (s, t, k, l, LAYERS(1)))
// The rest take their operands in the order of their parameters.
ENTRY(count_both_ways, , , (s, t, k, LAYERS(0), LAYERS(1), LAYERS(2)))
ENTRY(add_moments, , , (s, t, k, LAYERS(0), LAYERS(1), LAYERS(2)))
ENTRY(multiply, , , (s, t, k, LAYERS(0), LAYERS(1), LAYERS(2), LAYERS(3)))
ENTRY(weigh_samples, , , (s, t, k, LAYERS(0), LAYERS(1), LAYERS(2), LAYERS(3), LAYERS(4), LAYERS(5)))
ENTRY(find_updates, , , (s, t, k, LAYERS(0), LAYERS(1), LAYERS(2), LAYERS(3), LAYERS(4), LAYERS(5)))
ENTRY(blend_field, , , (s, t, k, LAYERS(0), LAYERS(1)))
ENTRY(weigh_fit, , , (s, t, k, LAYERS(0), LAYERS(1)))

#undef EACH_AXIS
