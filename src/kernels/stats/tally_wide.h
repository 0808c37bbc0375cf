// Sums of float64, and of 32- and 64-bit integers. INTEGER tells them apart.
//
// There are no further bits to absorb cancellation, so the pivot moves to the mean after every
// batch. 64-bit integers count from the lane's first, since float64 may not tell them apart.

typedef struct {
  double pivot;
  double sum;
  double squares;
  double low;
  double high;
  u64 base;
  u32 count;
} tally;

enum { HAS_BASE = INTEGER && SIZE == 8 };

RS_FUNCTION tally no_tally(void) {
  const tally none = {0, 0, 0, INFINITY, -INFINITY, 0, 0};
  return none;
}

RS_FUNCTION double value_of(u64 bits, const stats_args* args) {
  if (!INTEGER) return double_from_bits(bits);
  if (args->number != NUMBER_SIGNED) return SIZE == 4 ? (double)(u32)bits : (double)bits;
  return SIZE == 4 ? (double)(i32)bits : (double)(i64)bits;
}

RS_FUNCTION double distance_from(u64 base, u64 bits, const stats_args* args) {
  const bool is_below = args->number == NUMBER_SIGNED ? (i64)bits < (i64)base : bits < base;
  const double distance = (double)(is_below ? base - bits : bits - base);
  return is_below ? -distance : distance;
}

RS_FUNCTION bool is_skipped(u64 bits, double x, const stats_args* args) {
  if (INTEGER) return args->skips_no_data && bits == args->no_data;
  return (args->skips_no_data && x == double_from_bits(args->no_data)) ||
         (args->skips_nan && x != x);
}

RS_FUNCTION void move_pivot_to_mean(tally* t) {
  const double pivot = fma(t->sum, (double)rough_reciprocal((float)t->count), t->pivot);
  const double shift = pivot - t->pivot;
  const double sum = fma(-shift, (double)t->count, t->sum);
  t->squares = fma(-shift, t->sum + sum, t->squares);
  t->sum = sum;
  t->pivot = pivot;
}

RS_FUNCTION void add_lane(tally* t, const batch* in, u32 lane, const stats_args* args) {
  const double scale_before = scale_for(t->low, t->high);
  const bool was_empty = t->count == 0;
  u32 taken = (1U << LANE_ELEMENTS) - 1;
  if (LANES == 1) taken &= ~(u32)in->missing;
  if ((LANES > 1 && in->missing != 0) || args->skips_no_data || args->skips_nan) {
    RS_UNROLL
    for (u32 i = 0; i < LANE_ELEMENTS; ++i) {
      const u64 bits = element_bits(in, i * LANES + lane);
      if (!is_present(in, i * LANES + lane) || is_skipped(bits, value_of(bits, args), args)) {
        taken &= ~(1U << i);
      }
    }
  }
  if (taken == 0) return;
  RS_UNROLL
  for (u32 i = 0; i < LANE_ELEMENTS; ++i) {
    const bool is_taken = (taken & (1U << i)) != 0;
    const u64 bits = element_bits(in, i * LANES + lane);
    const double x = value_of(bits, args);
    if (HAS_BASE && was_empty && is_taken) t->base = bits;
    t->low = is_taken && x < t->low ? x : t->low;
    t->high = is_taken && x > t->high ? x : t->high;
  }
  t->count += count_ones(taken);

  // Integers need no scale unless all are zero, and then it changes nothing.
  const double scale = INTEGER ? 1.0 : scale_for(t->low, t->high);
  if (was_empty) {
    t->pivot = HAS_BASE ? 0.0 : t->low * scale;
  } else if (!INTEGER && scale != scale_before) {
    const double factor = scale / scale_before;
    t->pivot *= factor;
    t->sum *= factor;
    t->squares = t->squares * factor * factor;
  }

  double sum = 0;
  double squares = 0;
  RS_UNROLL
  for (u32 i = 0; i < LANE_ELEMENTS; ++i) {
    if ((taken & (1U << i)) == 0) continue;
    const u64 bits = element_bits(in, i * LANES + lane);
    const double x = HAS_BASE ? distance_from(t->base, bits, args) : value_of(bits, args);
    const double distance = fma(x, scale, -t->pivot);
    sum += distance;
    squares = fma(distance, distance, squares);
  }
  // A NaN shows in the sum, though infinities can make one there too.
  if (!INTEGER && sum != sum) {
    RS_UNROLL
    for (u32 i = 0; i < LANE_ELEMENTS; ++i) {
      const double x = value_of(element_bits(in, i * LANES + lane), args);
      if ((taken & (1U << i)) != 0 && x != x) t->low = x;
    }
  }
  t->sum += sum;
  t->squares += squares;
  move_pivot_to_mean(t);
}

RS_FUNCTION void add_batch(tally* lanes, batch* in, const stats_args* args) {
  RS_UNROLL
  for (u32 lane = 0; lane < LANES; ++lane) add_lane(lanes + lane, in, lane, args);
}

RS_FUNCTION share share_of(tally t, const stats_args* args) {
  moments m = moments_about(t.pivot, t.count, t.sum, t.squares, t.low, t.high);
  if (HAS_BASE) {
    // Each piece has few enough bits to be exact.
    add_product_to_sum(&m, (double)t.count, value_of(t.base & ~(u64)0xffff, args));
    add_product_to_sum(&m, (double)t.count, (double)(u32)(t.base & 0xffff));
  }
  return m;
}
