// The calibrating kernel: a copy with a scale and a bias for each element. A row is cut into LANES
// stripes, and a thread takes the same column of each, in some frames. So a warp's loads and stores
// are consecutive at any alignment. A thread
//
// 1. loads its columns' values, and their first frame;
// 2. folds the values, to the bits of `normalized`;
// 3. converts and stores each frame, while the next is on its way.
//
// The variant: CONVERSION, and its LANES. Only CONVERSION_WIDE has arithmetic in float64, elements
// of more than four bytes, or unaligned ones. The other is for values that one operation folds,
// since that rounds alike in float32 and by way of float64.

enum { PREFETCHED_FRAMES = 4 };

// Each lane's address is a sum, which takes fewer instructions than a product.
#define EACH_OWN_LANE(at)              \
  RS_UNROLL for (int i = 0; i < LANES; \
                 ++i, at = summed_once(at + own.lane_step)) if ((u32)i < lanes)

// Nothing here uses what it loads, so the loads of all operands are in flight together.
RS_FUNCTION void load_lanes(const calibrated_operand own, u32 lanes, RS_GLOBAL const u8* from,
                            u64* bits) {
#define LOAD_LANES(size, unaligned) \
  EACH_OWN_LANE(from) bits[i] = load_element(from, size, unaligned)
  EACH_LANE bits[i] = 0;
  if (own.size == 0) return;
  if (CONVERSION == CONVERSION_WIDE) {
    LOAD_LANES(own.size, own.is_unaligned);
  } else if (own.size == 4) {
    LOAD_LANES(4, false);
  } else if (own.size == 2) {
    LOAD_LANES(2, false);
  } else {
    LOAD_LANES(1, false);
  }
#undef LOAD_LANES
}

RS_FUNCTION void store_lanes(const calibrated_operand own, u32 lanes, RS_GLOBAL u8* to,
                             const u64* bits) {
#define STORE_LANES(size, unaligned) EACH_OWN_LANE(to) store_element(to, bits[i], size, unaligned)
  if (CONVERSION == CONVERSION_WIDE) {
    RS_GLOBAL u8* imaginary = to + 8;
    STORE_LANES(min((u32)own.size, (u32)8), own.is_unaligned);
    if (own.size == 16) EACH_OWN_LANE(imaginary) store_element(imaginary, 0, 8, own.is_unaligned);
  } else if (own.size == 4) {
    STORE_LANES(4, false);
  } else if (own.size == 2) {
    STORE_LANES(2, false);
  } else {
    STORE_LANES(1, false);
  }
#undef STORE_LANES
}

RS_FUNCTION void read_narrow_values(const calibration_args* args, int value,
                                    u64 loaded[FOLDED_VALUES][LANES], float* x) {
  const calibrated_operand own = args->operands[2 + value];
  if (own.size == 0) {
    EACH_LANE x[i] = (float)double_from_bits(args->numbers[value]);
  } else {
    read_float32(loaded[value], own.kind, own.size, x);
  }
}

RS_FUNCTION void read_wide_values(const calibration_args* args, int value,
                                  u64 loaded[FOLDED_VALUES][LANES], double* x) {
  const calibrated_operand own = args->operands[2 + value];
  if (own.size == 0) {
    EACH_LANE x[i] = double_from_bits(args->numbers[value]);
  } else {
    read_float64(loaded[value], own.kind, own.size, x);
  }
}

#define FOLD(number, read, divide, factors, terms)                          \
  {                                                                         \
    number others[LANES];                                                   \
    read(args, FOLD_BIAS, loaded, terms);                                   \
    read(args, FOLD_MEAN, loaded, others);                                  \
    EACH_LANE terms[i] -= others[i];                                        \
    read(args, FOLD_SCALE, loaded, factors);                                \
    if (args->divides) {                                                    \
      read(args, FOLD_DEVIATION, loaded, others);                           \
      EACH_LANE factors[i] = divide(factors[i], others[i]);                 \
      if (args->has_bias) EACH_LANE terms[i] = divide(terms[i], others[i]); \
    }                                                                       \
  }
#define DIVIDE_WIDE(a, b) ((a) / (b))

RS_FUNCTION void prefetch_lanes(const calibrated_operand own, u32 lanes, RS_GLOBAL const u8* from) {
  // Neighbours share a sector, so each asks for one lane's.
  const u32 lane = thread_index() % LANES;
  if (lane < lanes) prefetch_sector(from + lane * own.lane_step);
}

RS_FUNCTION void calibrate(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                           RS_GLOBAL const u8* scale, RS_GLOBAL const u8* bias,
                           RS_GLOBAL const u8* mean, RS_GLOBAL const u8* deviation,
                           const calibration_args* args) {
  const two_digits place = split(block_index(), args->frame_groups);
  u32 number = (place.fast * args->blocks_in_group + place.slow) * block_size() + thread_index();
  if (number >= args->items) return;
  i64 offsets[CALIBRATED_OPERANDS];
  RS_UNROLL
  for (int which = 0; which < CALIBRATED_OPERANDS; ++which)
    offsets[which] = args->operands[which].origin;
  u32 lanes = LANES;
  u32 frames = 1;
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 axis = 0; axis < MOST_CALIBRATED_AXES; ++axis) {
    if (axis >= 2 && axis >= args->rank) break;
    const two_digits digits = split(number, args->axes[axis].count);
    const u32 index = digits.fast;
    if (axis == 0) lanes = args->whole_stripes + (index < args->last_stripe_columns ? 1 : 0);
    if (axis == 1)
      frames = digits.fast + 1 == args->axes[1].count.value ? args->last_frames
                                                            : args->frames_per_thread;
    // No value varies from frame to frame.
    RS_UNROLL
    for (int which = 0; which < CALIBRATED_OPERANDS; ++which) {
      if (axis != 1 || which < 2) offsets[which] += index * args->axes[axis].steps[which];
    }
    number = digits.slow;
  }
  source += offsets[0];
  destination += offsets[1];
  wait_for_earlier_kernels();

  u64 next[LANES];
  u64 loaded[FOLDED_VALUES][LANES];
  RS_GLOBAL const u8* const arrays[FOLDED_VALUES] = {scale, bias, mean, deviation};
  load_lanes(args->operands[0], lanes, source, next);
  RS_UNROLL
  for (int value = 0; value < FOLDED_VALUES; ++value)
    load_lanes(args->operands[2 + value], lanes, arrays[value] + offsets[2 + value], loaded[value]);
  // A thread's own loads are too few to keep the memory busy.
  RS_NO_UNROLL
  for (u32 frame = 1; frame < min(frames, (u32)PREFETCHED_FRAMES); ++frame)
    prefetch_lanes(args->operands[0], lanes, source + frame * args->source_frame_stride);

  float factors[LANES];
  float terms[LANES];
  double wide_factors[LANES];
  double wide_terms[LANES];
  if (CONVERSION == CONVERSION_WIDE) {
    FOLD(double, read_wide_values, DIVIDE_WIDE, wide_factors, wide_terms)
    EACH_LANE {
      factors[i] = (float)wide_factors[i];
      terms[i] = (float)wide_terms[i];
    }
  } else {
    FOLD(float, read_narrow_values, divide_exactly, factors, terms)
  }

  const element_args* op = &args->element;
  RS_NO_UNROLL
  for (; frames != 0; --frames) {
    u64 bits[LANES];
    EACH_LANE bits[i] = next[i];
    if (frames > PREFETCHED_FRAMES)
      prefetch_lanes(args->operands[0], lanes,
                     source + PREFETCHED_FRAMES * args->source_frame_stride);
    source += args->source_frame_stride;
    if (frames > 1) load_lanes(args->operands[0], lanes, source, next);
    float x[LANES];
    bool is_written = false;
    if (CONVERSION != CONVERSION_WIDE || op->via == VIA_FLOAT32) {
      read_float32(bits, op->source_kind, op->source_size, x);
      EACH_LANE x[i] = fused_multiply_add(x[i], factors[i], terms[i]);
    } else {
      double wide[LANES];
      read_float64(bits, op->source_kind, op->source_size, wide);
      EACH_LANE wide[i] = fma(wide[i], wide_factors[i], wide_terms[i]);
      is_written = write_from_float64(wide, op, op->destination_size, bits, x);
    }
    if (!is_written) write_from_float32(x, op, op->destination_size, bits);
    store_lanes(args->operands[1], lanes, destination, bits);
    destination += args->destination_frame_stride;
  }
}
