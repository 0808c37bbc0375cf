// The arithmetic of one slot.

#define EACH_LANE RS_UNROLL for (int i = 0; i < LANES; ++i)
#define OF_LANE(values) values[SCALES_BY_LANE ? i : 0]

typedef struct {
  float scales[SCALES_BY_LANE ? LANES : 1];
  float factors[SCALES_BY_LANE ? LANES : 1];
  u32 block_row;
  bool needs_care;
} slot_scales;

// Keeps those that it has, if they are the right ones for this row.
RS_FUNCTION void find_scales(arguments args, RS_LOCAL u8* table, u32 row, u32 column,
                             slot_scales* found) {
  const u32 block_row = divide_by(row, args->block_rows.by);
  if (block_row == found->block_row) return;
  found->block_row = block_row;
  found->needs_care = false;
  RS_UNROLL
  for (int i = 0; i < (SCALES_BY_LANE ? LANES : 1); ++i) {
    const uint2 entry =
        *entry_of(table, block_row * args->blocks_across.value + block_across(args, column + i));
    found->scales[i] = float_from_bits(entry.x);
    found->factors[i] = float_from_bits(entry.y);
    found->needs_care |= entry.y == 0;
  }
}

// Where `size` reaches the limit, that with its sign. Otherwise `x`.
RS_FUNCTION float limited(float x, float size, float limit) {
  return fabs(size) >= limit ? copysign(limit, size) : x;
}

RS_FUNCTION uint4 quantize_slot(arguments args, RS_LOCAL const u8* cell, const slot_scales* by) {
  const uint4 slot = *(RS_LOCAL const uint4*)cell;
  const u32 words[4] = {slot.x, slot.y, slot.z, slot.w};
  const float highest = float_from_bits(args->highest);
  float x[LANES];
  if (SOURCE_SIZE == 4) {
    EACH_LANE x[i] = float_from_bits(words[i % 4]);
  } else if (args->wide_kind == KIND_BFLOAT) {
    EACH_LANE x[i] = float_from_bits(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xffff0000);
  } else {
    EACH_LANE x[i] = float_from_half((u16)(words[i / 2] >> (i % 2 * 16)));
  }

  if (by->needs_care) {
    EACH_LANE {
      const float scale = OF_LANE(by->scales);
      const float quotient = scale == scale ? divide_exactly(x[i], scale) : 0.0f;
      x[i] = limited(quotient, quotient, highest);
    }
  } else {
    // From a correctly rounded reciprocal, this is the correctly rounded quotient (Brisebarre,
    // Muller and Raina, 2004). The signs are those that keep a negative zero.
    float rough[LANES];
    EACH_LANE {
      rough[i] = x[i] * OF_LANE(by->factors);
      const float excess = fused_multiply_add(rough[i], OF_LANE(by->scales), -x[i]);
      x[i] = fused_multiply_add(-excess, OF_LANE(by->factors), rough[i]);
    }
    if (args->pass == PASS_GIVEN) {
      EACH_LANE x[i] = limited(x[i], rough[i], highest);
    }
  }

  u32 pairs[4] = {0, 0, 0, 0};
#define EACH_PAIR RS_UNROLL for (int i = 0; i < LANES; i += 2) pairs[i / 2] =
  if (args->narrow_kind == KIND_E4M3) {
    EACH_PAIR saturate_to_float8_pair(x[i], x[i + 1], true);
  } else if (args->narrow_kind == KIND_E5M2) {
    EACH_PAIR saturate_to_float8_pair(x[i], x[i + 1], false);
  } else {
    EACH_PAIR join_bytes(saturate_to_i8(x[i]), saturate_to_i8(x[i + 1]));
  }
  return make_vector(join_halves(pairs[0], pairs[1]), join_halves(pairs[2], pairs[3]), 0, 0);
}

// Gives the bits of each result.
RS_FUNCTION void dequantize_slot(arguments args, RS_LOCAL const u8* cell, const slot_scales* by,
                                 u64* bits) {
  const u64 slot = load_cell(cell, LANES);
  float x[LANES];
  if (args->narrow_kind == KIND_E4M3) {
    RS_UNROLL
    for (int i = 0; i < LANES; i += 2) floats_from_e4m3_pair((u32)(slot >> 8 * i), x + i);
  } else if (args->narrow_kind == KIND_E5M2) {
    EACH_LANE x[i] = float_from_e5m2((u32)(slot >> 8 * i));
  } else {
    EACH_LANE x[i] = (float)(i8)(slot >> 8 * i);
  }

  if (by->needs_care) {
    EACH_LANE {
      const float scale = OF_LANE(by->scales);
      const float product = x[i] * scale;
      const bool is_finite = fabs(x[i]) < INFINITY && fabs(scale) < INFINITY;
      x[i] = is_finite ? limited(product, product, float_from_bits(args->highest)) : product;
    }
  } else {
    EACH_LANE x[i] *= OF_LANE(by->scales);
  }

  if (DESTINATION_SIZE == 4) {
    EACH_LANE bits[i] = bits_of_float(x[i]);
  } else if (args->wide_kind == KIND_BFLOAT) {
    EACH_LANE bits[i] = bfloat_from_float(x[i]);
  } else {
    EACH_LANE bits[i] = half_from_float(x[i]);
  }
}
