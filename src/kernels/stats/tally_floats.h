// Sums of float32 and narrower floats. BFLOAT tells the two 16-bit types apart.
//
// A group of at most 16 elements is summed in float32 about its own mean, where nothing cancels.
// Only its sums go on in float64, about the lane's first element: the 29 further bits cover
// whatever cancels there. A group that float32 cannot do, because of its magnitude or because some
// of it is skipped, goes to float64 element by element.

enum { GROUP = LANE_ELEMENTS < 16 ? (int)LANE_ELEMENTS : 16 };

typedef share tally;

RS_FUNCTION tally no_tally(void) {
  return no_share();
}

RS_FUNCTION float value_of(u32 bits, u32 number) {
  if (SIZE == 1) {
    const float signed_value =
        number == NUMBER_E4M3 ? float_from_e4m3(bits) : float_from_e5m2(bits);
    return number == NUMBER_E8M0 ? float_from_e8m0(bits) : signed_value;
  }
  if (SIZE == 4) return float_from_bits(bits);
  return BFLOAT ? float_from_bits(bits << 16) : float_from_half((u16)bits);
}

// `present` has a bit for each element, and is not 0.
RS_FUNCTION bool add_in_float32(tally* t, const float* x, bool is_whole, u32 present,
                                float no_data) {
  float low = INFINITY;
  float high = -INFINITY;
  float total = 0;
  RS_UNROLL
  for (u32 i = 0; i < GROUP; ++i) {
    if (!is_whole && (present >> i & 1) == 0) continue;
    low = fmin(low, x[i]);
    high = fmax(high, x[i]);
    total += x[i];
  }
  const u32 count = is_whole ? (u32)GROUP : count_ones(present);
  const float share_of_each = is_whole ? 1.0f / GROUP : rough_reciprocal((float)count);
  const float pivot = fmin(fmax(total * share_of_each, low), high);
  float sum = 0;
  float squares = 0;
  RS_UNROLL
  for (u32 i = 0; i < GROUP; ++i) {
    if (!is_whole && (present >> i & 1) == 0) continue;
    const float distance = x[i] - pivot;
    sum += distance;
    squares = fused_multiply_add(distance, distance, squares);
  }
  const bool in_range = squares < INFINITY && (squares > 0x1p-90f || low == high);
  if (!in_range || (low <= no_data && no_data <= high)) return false;
  const tally group = {sum, squares, pivot, low, high, count};
  *t = merge_shares(*t, group);
  return true;
}

RS_FUNCTION void add_in_float64(tally* t, float x) {
  if (t->count == 0 || x != x) t->pivot = x;
  const double distance = (double)x - (double)t->pivot;
  t->sum += distance;
  t->squares = fma(distance, distance, t->squares);
  t->low = fmin(t->low, x);
  t->high = fmax(t->high, x);
  t->count += 1;
}

RS_FUNCTION void add_batch(tally* lanes, batch* in, const stats_args* args) {
  const float no_data = args->skips_no_data ? value_of((u32)args->no_data, args->number) : NAN;
  // A warp that disagreed would take both ways. They give the same bits.
  const bool is_whole = holds_for_all_here(in->missing == 0);
  RS_UNROLL
  for (u32 group = 0; group < LANES * LANE_ELEMENTS / GROUP; ++group) {
    const u32 lane = group % LANES;
    const u32 first = group / LANES * GROUP * LANES + lane;
    float x[GROUP];
    RS_UNROLL
    for (u32 i = 0; i < GROUP; ++i) {
      x[i] = value_of((u32)element_bits(in, first + i * LANES), args->number);
    }
    if (is_whole) {
      if (add_in_float32(lanes + lane, x, true, 0, no_data)) continue;
    } else {
      u32 present = (u32)(~in->missing >> first) & ((1U << GROUP) - 1);
      RS_UNROLL
      for (u32 i = 0; i < GROUP && LANES > 1; ++i)
        present = (i == 0 ? 0 : present) | (u32)is_present(in, first + i * LANES) << i;
      if (present == 0 || add_in_float32(lanes + lane, x, false, present, no_data)) continue;
    }
    RS_UNROLL
    for (u32 i = 0; i < GROUP; ++i) {
      const bool skipped = x[i] == no_data || (args->skips_nan && x[i] != x[i]);
      if (is_present(in, first + i * LANES) && !skipped) add_in_float64(lanes + lane, x[i]);
    }
  }
}

RS_FUNCTION share share_of(tally t, const stats_args* args) {
  return t;
}
