// The statistics kernel's variant for one field of few elements, such as the mean of a bin. It
// keeps only that one number, in float64, and merges nothing. A thread
//
// 1. finds the first element of each of its LANES results, which are a block's width apart;
// 2. loads the others from a list of offsets, a few of every result at a time;
// 3. writes the results.
//
// SIZE is at most 4, so sums of integers are exact.

RS_FUNCTION i64 first_element_of(const shallow_args* args, u32 result) {
  i64 offset = args->origin + (i64)result * args->axes[0].step;
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 k = 1; k < SHALLOW_AXES; ++k) {
    if (k >= args->rank) break;
    offset += (i64)divide_by(result, args->axes[k].by_earlier_axes) * args->axes[k].step;
  }
  return offset;
}

// Integers go by their bits in a float64 whose neighbours are 1 apart, since converting is slow.
RS_FUNCTION void read_numbers(const u64* bits, u32 kind, double* x) {
  if (kind != KIND_SIGNED && kind != KIND_UNSIGNED) {
    read_float64(bits, SIZE == 4 ? (u32)KIND_FLOAT : kind, SIZE, x);
    return;
  }
  const u32 sign = kind == KIND_SIGNED ? 1U << (8 * SIZE - 1) : 0;
  const u64 high = bits_of_double(0x1p52);
  EACH_LANE x[i] = double_from_bits(high | ((u32)bits[i] ^ sign)) - double_from_bits(high | sign);
}

RS_FUNCTION void add_elements(RS_GLOBAL const u8* const* firsts, const shallow_args* args,
                              RS_LOCAL const i32* offsets, u32 count, u32 field, double* totals) {
  u64 bits[SHALLOW_LOADS][LANES];
  RS_UNROLL
  for (u32 k = 0; k < SHALLOW_LOADS; ++k) {
    if (k < count) EACH_LANE bits[k][i] = load_element(firsts[i] + offsets[k], SIZE, false);
  }
  RS_UNROLL
  for (u32 k = 0; k < SHALLOW_LOADS; ++k) {
    if (k >= count) break;
    double x[LANES];
    read_numbers(bits[k], args->kind, x);
    if (field == FIELD_MEAN) {
      EACH_LANE totals[i] += x[i];
    } else if (field == FIELD_MIN) {
      EACH_LANE totals[i] = x[i] < totals[i] || x[i] != x[i] ? x[i] : totals[i];
    } else {
      EACH_LANE totals[i] = x[i] > totals[i] || x[i] != x[i] ? x[i] : totals[i];
    }
  }
}

RS_FUNCTION void reduce_shallow(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                                const shallow_args* args, RS_LOCAL const i32* offsets) {
  const u32 first = block_index() * block_size() * LANES + thread_index();
  const u32 field = args->field;
  RS_GLOBAL const u8* firsts[LANES];
  double totals[LANES];
  EACH_LANE {
    const u32 result = min(first + i * block_size(), args->results - 1);
    firsts[i] = summed_once(source + first_element_of(args, result));
    totals[i] = field == FIELD_MEAN ? 0.0 : field == FIELD_MIN ? INFINITY : -INFINITY;
  }
  u32 done = 0;
  RS_NO_UNROLL
  for (; field == FIELD_MEAN && done + SHALLOW_LOADS <= args->depth; done += SHALLOW_LOADS)
    add_elements(firsts, args, offsets + done, SHALLOW_LOADS, FIELD_MEAN, totals);
  RS_NO_UNROLL
  for (; done < args->depth; done += SHALLOW_LOADS)
    add_elements(firsts, args, offsets + done, args->depth - done, field, totals);

  if (args->divisor != 0) {
    EACH_LANE totals[i] /= (double)args->divisor;
  } else {
    EACH_LANE totals[i] *= double_from_bits(args->reciprocal);
  }
  u64 bits[LANES];
  float narrow[LANES];
  const u32 size = args->cast.destination_size;
  if (!write_from_float64(totals, &args->cast, size, bits, narrow))
    write_from_float32(narrow, &args->cast, size, bits);
  destination += args->destination_origin + (u64)first * size;
#define STORE_RESULTS(size)                               \
  EACH_LANE if (first + i * block_size() < args->results) \
      store_element(destination + i * block_size() * (size), bits[i], size, false)
  if (size == 4) {
    STORE_RESULTS(4);
  } else {
    STORE_RESULTS(size);
  }
#undef STORE_RESULTS
}
