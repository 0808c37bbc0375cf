// The arithmetic of one item. Each choice is the same for all threads, and is made once an item.

typedef struct {
  float scales[LANES];
  float seconds[LANES];  // Their reciprocals, or with four bits the zeros.
} slot_scales;

// It has those of the slot before.
RS_FUNCTION void find_scales(arguments args, RS_LOCAL u8* table, const item_values* item, u32 slot,
                             slot_scales* found) {
  if (slot != 0 && (DIRECT_SLOTS != 0 ? DIRECT_ENTRIES == 1 : args->item_shares_scales != 0))
    return;
  const u32 row = min(item->row + slot * args->item_row_step, args->axes[1].part - 1);
  const u32 column = item->column + slot * args->item_column_step;
  const u32 first = divide_by(row, args->block_rows.by) * args->blocks_across.value;
  EACH_LANE {
    const uint2 entry =
        DIRECT_SLOTS != 0
            ? item->entries[slot % DIRECT_ENTRIES]
            : *entry_of(table, first + block_across(args, column + (FINE_SCALES ? i : 0)));
    found->scales[i] = float_from_bits(entry.x);
    found->seconds[i] = float_from_bits(entry.y);
  }
}

// Where `size` reaches the limit, that with its sign. Otherwise `x`.
RS_FUNCTION float limited(float x, float size, float limit) {
  return fabs(size) >= limit ? copysign(limit, size) : x;
}

RS_FUNCTION void decode_wide(arguments args, item_values* item) {
  if (SOURCE_SIZE == 4) {
    EACH_SLOT EACH_LANE item->x[s][i] = float_from_bits(item->words[s][i % 4]);
  } else if (args->wide_kind == KIND_BFLOAT) {
    EACH_SLOT EACH_PAIR {
      item->x[s][i] = float_from_bits(item->words[s][i / 2] << 16);
      item->x[s][i + 1] = float_from_bits(item->words[s][i / 2] & 0xffff0000);
    }
  } else {
    EACH_SLOT EACH_LANE item->x[s][i] =
        float_from_half((u16)(item->words[s][i / 2] >> (i % 2 * 16)));
  }
}

// From a correctly rounded reciprocal, this is the correctly rounded quotient (Brisebarre, Muller
// and Raina, 2004). The signs are those that keep a negative zero.
RS_FUNCTION float divide_quickly(float x, float scale, float reciprocal) {
  const float rough = x * reciprocal;
  return fused_multiply_add(-fused_multiply_add(rough, scale, -x), reciprocal, rough);
}

RS_FUNCTION void divide_item(arguments args, RS_LOCAL u8* table, bool with_care,
                             item_values* item) {
  const float highest = float_from_bits(args->rules.highest);
  slot_scales by;
  EACH_SLOT {
    float* x = item->x[s];
    find_scales(args, table, item, s, &by);
    if (with_care) {
      EACH_LANE {
        const float quotient =
            divide_exactly(x[i], x[i] == 0 && by.scales[i] == 0 ? 1.0f : by.scales[i]);
        x[i] = by.scales[i] == by.scales[i] ? limited(quotient, quotient, highest) : 0.0f;
      }
    } else if (args->rules.saturates) {
      EACH_LANE x[i] =
          limited(divide_quickly(x[i], by.scales[i], by.seconds[i]), x[i] * by.seconds[i], highest);
    } else {
      EACH_LANE x[i] = divide_quickly(x[i], by.scales[i], by.seconds[i]);
    }
  }
}

RS_FUNCTION u32 saturate_to_float8_word(const float* x, bool is_e4m3) {
  return join_pairs(saturate_to_float8_pair(x[0], x[1], is_e4m3),
                    saturate_to_float8_pair(x[2], x[3], is_e4m3));
}

RS_FUNCTION void encode_narrow(arguments args, item_values* item) {
  if (args->narrow_kind == KIND_E4M3) {
    EACH_SLOT EACH_FOUR item->words[s][i / 4] = saturate_to_float8_word(item->x[s] + i, true);
  } else if (args->narrow_kind == KIND_E5M2) {
    EACH_SLOT EACH_FOUR item->words[s][i / 4] = saturate_to_float8_word(item->x[s] + i, false);
  } else {
    EACH_SLOT EACH_FOUR {
      const float* x = item->x[s] + i;
      item->words[s][i / 4] = join_halves(join_bytes(saturate_to_i8(x[0]), saturate_to_i8(x[1])),
                                          join_bytes(saturate_to_i8(x[2]), saturate_to_i8(x[3])));
    }
  }
}

RS_FUNCTION void decode_narrow(arguments args, item_values* item) {
#define FROM_LANE (item->words[s][i / 4] >> (i % 4 * 8))
  if (args->narrow_kind == KIND_E4M3) {
    EACH_SLOT EACH_PAIR floats_from_e4m3_pair(FROM_LANE, item->x[s] + i);
  } else if (args->narrow_kind == KIND_E5M2) {
    EACH_SLOT EACH_LANE item->x[s][i] = float_from_e5m2(FROM_LANE);
  } else {
    EACH_SLOT EACH_LANE item->x[s][i] = (float)(i8)FROM_LANE;
  }
}

RS_FUNCTION void multiply_item(arguments args, RS_LOCAL u8* table, bool with_care,
                               item_values* item) {
  const float highest = float_from_bits(args->rules.highest);
  slot_scales by;
  EACH_SLOT {
    float* x = item->x[s];
    find_scales(args, table, item, s, &by);
    if (FOUR_BITS && args->narrow_kind != KIND_E2M1) {
      EACH_LANE x[i] -= by.seconds[i];
    }
    if (with_care) {
      EACH_LANE {
        const float product = x[i] * by.scales[i];
        const bool is_finite = fabs(x[i]) < INFINITY && fabs(by.scales[i]) < INFINITY;
        x[i] = is_finite ? limited(product, product, highest) : product;
      }
    } else {
      EACH_LANE x[i] *= by.scales[i];
    }
  }
}

RS_FUNCTION void encode_wide(arguments args, item_values* item) {
  if (DESTINATION_SIZE == 4) {
    EACH_SLOT EACH_LANE item->words[s][i % 4] = bits_of_float(item->x[s][i]);
  } else if (args->wide_kind == KIND_BFLOAT) {
    EACH_SLOT EACH_PAIR item->words[s][i / 2] =
        join_pairs(bfloat_from_float(item->x[s][i]), bfloat_from_float(item->x[s][i + 1]));
  } else {
    EACH_SLOT EACH_PAIR item->words[s][i / 2] =
        join_pairs(half_from_float(item->x[s][i]), half_from_float(item->x[s][i + 1]));
  }
}
