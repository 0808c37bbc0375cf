// The calibrating kernel: a copy with a scale and a bias for each element. A thread takes four
// neighbouring columns of some frames. It
//
// 1. loads their values, and their first frame;
// 2. folds the values, by the float64 arithmetic of `normalized`;
// 3. converts and stores each frame, while the next is on its way.
//
// The variant is fixed: CONVERSION is CONVERSION_WIDE, and LANES is CALIBRATED_LANES.

// A thread's lanes of one operand.
typedef struct {
  i64 offset;
  uint4 words;  // If they come as one vector.
} lane_run;

RS_FUNCTION bool is_one_vector(const calibration_args* args, int which, u32 lanes) {
  return lanes == LANES && args->operands[which].access == ACCESS_VECTORS;
}

// Nothing here uses what it loads, so the loads of all operands are in flight together.
RS_FUNCTION void start_loading(const calibration_args* args, int which, u32 lanes,
                               RS_GLOBAL const u8* base, lane_run* run) {
  const u32 size = args->operands[which].size;
  if (!is_one_vector(args, which, lanes)) return;
  if (size == 4) {
    run->words = *(RS_GLOBAL const uint4*)(base + run->offset);
  } else if (size == 2) {
    const uint2 two = *(RS_GLOBAL const uint2*)(base + run->offset);
    run->words.x = two.x;
    run->words.y = two.y;
  } else {
    run->words.x = *(RS_GLOBAL const u32*)(base + run->offset);
  }
}

// Lanes beyond the row get its last element.
RS_FUNCTION void finish_loading(const calibration_args* args, int which, u32 lanes,
                                RS_GLOBAL const u8* base, const lane_run* run, u64* bits) {
  const calibrated_operand own = args->operands[which];
  const u32 words[4] = {run->words.x, run->words.y, run->words.z, run->words.w};
  if (!is_one_vector(args, which, lanes)) {
    EACH_LANE bits[i] =
        load_element(base + run->offset + min((u32)i, lanes - 1) * args->axes[0].strides[which],
                     own.size, own.access == ACCESS_BYTES);
  } else if (own.size == 4) {
    EACH_LANE bits[i] = words[i];
  } else if (own.size == 2) {
    EACH_LANE bits[i] = (u16)(words[i / 2] >> (i % 2 * 16));
  } else {
    EACH_LANE bits[i] = (u8)(words[0] >> (i * 8));
  }
}

RS_FUNCTION void read_values(const calibration_args* args, int value, u32 lanes,
                             RS_GLOBAL const u8* base, const lane_run* runs, double* x) {
  const calibrated_operand own = args->operands[2 + value];
  if (own.size == 0) {
    EACH_LANE x[i] = double_from_bits(args->numbers[value]);
    return;
  }
  u64 bits[LANES];
  finish_loading(args, 2 + value, lanes, base, runs + 2 + value, bits);
  read_float64(bits, own.kind, own.size, x);
}

RS_FUNCTION void store_lanes(const calibration_args* args, u32 lanes, RS_GLOBAL u8* to,
                             const u64* bits) {
  const calibrated_operand own = args->operands[1];
  const u32 words[LANES] = {(u32)bits[0], (u32)bits[1], (u32)bits[2], (u32)bits[3]};
  if (!is_one_vector(args, 1, lanes)) {
    EACH_LANE {
      RS_GLOBAL u8* place = to + i * args->axes[0].strides[1];
      if ((u32)i >= lanes) break;
      store_element(place, bits[i], min(own.size, (u32)8), own.access == ACCESS_BYTES);
      if (own.size == 16) store_element(place + 8, 0, 8, own.access == ACCESS_BYTES);
    }
  } else if (own.size == 4) {
    store_vector(to, make_vector(words[0], words[1], words[2], words[3]));
  } else if (own.size == 2) {
    *(RS_GLOBAL u64*)to = join_halves(words[0], words[1]) | (u64)join_halves(words[2], words[3])
                                                                << 32;
  } else {
    *(RS_GLOBAL u32*)to =
        join_halves(join_bytes(words[0], words[1]), join_bytes(words[2], words[3]));
  }
}

RS_FUNCTION void calibrate(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                           RS_GLOBAL const u8* scale, RS_GLOBAL const u8* bias,
                           RS_GLOBAL const u8* mean, RS_GLOBAL const u8* deviation,
                           const calibration_args* args) {
  u32 number = block_index() * block_size() + thread_index();
  const bool is_needed = number < args->items;
  lane_run runs[CALIBRATED_OPERANDS];
  RS_UNROLL
  for (int which = 0; which < CALIBRATED_OPERANDS; ++which) {
    runs[which].offset = args->operands[which].origin;
    runs[which].words = make_vector(0, 0, 0, 0);
  }
  u32 lanes = LANES;
  u32 frames = 1;
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 axis = 0; axis < MOST_CALIBRATED_AXES; ++axis) {
    if (axis >= args->rank) break;
    const u32 rest = divide_by(number, args->axes[axis].by);
    const i64 index =
        (i64)(number - rest * args->axes[axis].count) * (axis == 0   ? (u32)LANES
                                                         : axis == 1 ? args->frames_per_thread
                                                                     : 1U);
    if (axis == 0) lanes = (u32)min(args->columns - index, (i64)LANES);
    if (axis == 1) frames = (u32)min(args->frames - index, (i64)args->frames_per_thread);
    RS_UNROLL
    for (int which = 0; which < CALIBRATED_OPERANDS; ++which)
      runs[which].offset += index * args->axes[axis].strides[which];
    number = rest;
  }
  wait_for_earlier_kernels();
  if (!is_needed) return;

  start_loading(args, 0, lanes, source, runs);
  start_loading(args, 2 + FOLD_SCALE, lanes, scale, runs + 2 + FOLD_SCALE);
  start_loading(args, 2 + FOLD_BIAS, lanes, bias, runs + 2 + FOLD_BIAS);
  start_loading(args, 2 + FOLD_MEAN, lanes, mean, runs + 2 + FOLD_MEAN);
  start_loading(args, 2 + FOLD_DEVIATION, lanes, deviation, runs + 2 + FOLD_DEVIATION);

  double factors[LANES];
  double terms[LANES];
  double others[LANES];
  read_values(args, FOLD_BIAS, lanes, bias, runs, terms);
  read_values(args, FOLD_MEAN, lanes, mean, runs, others);
  EACH_LANE terms[i] -= others[i];
  read_values(args, FOLD_SCALE, lanes, scale, runs, factors);
  if (args->operands[2 + FOLD_DEVIATION].size != 0 ||
      double_from_bits(args->numbers[FOLD_DEVIATION]) != 1.0) {
    read_values(args, FOLD_DEVIATION, lanes, deviation, runs, others);
    EACH_LANE factors[i] /= others[i];
    if (args->has_bias) {
      EACH_LANE terms[i] /= others[i];
    }
  }

  const element_args* op = &args->element;
  RS_NO_UNROLL
  for (u32 frame = 1; frame <= frames; ++frame) {
    u64 bits[LANES];
    finish_loading(args, 0, lanes, source, runs, bits);
    runs[0].offset += args->axes[1].strides[0];
    if (frame < frames) start_loading(args, 0, lanes, source, runs);
    float x[LANES];
    bool is_written = false;
    if (op->via == VIA_FLOAT32) {
      read_float32(bits, op->source_kind, op->source_size, x);
      EACH_LANE x[i] = fused_multiply_add(x[i], (float)factors[i], (float)terms[i]);
    } else {
      double wide[LANES];
      read_float64(bits, op->source_kind, op->source_size, wide);
      EACH_LANE wide[i] = fma(wide[i], factors[i], terms[i]);
      is_written = write_from_float64(wide, op, op->destination_size, bits, x);
    }
    if (!is_written) write_from_float32(x, op, op->destination_size, bits);
    store_lanes(args, lanes, destination + runs[1].offset, bits);
    runs[1].offset += args->axes[1].strides[1];
  }
}
