// The arithmetic of an item whose narrow side has four bits. A slot's are all in its first word. An
// entry of the table has a block's factor and its zero.

RS_FUNCTION void narrow_to_four_bits(arguments args, RS_LOCAL u8* table, bool with_care,
                                     item_values* item) {
  const scale_args how = args->rules;
  slot_scales by;
  EACH_SLOT {
    float* x = item->x[s];
    find_scales(args, table, item, s, &by);
    if (how.multiplies) {
      EACH_LANE x[i] *= by.scales[i];
    } else {
      EACH_LANE x[i] = divide_exactly(x[i], by.scales[i]);
    }
    if (with_care || args->pass == PASS_GIVEN) {
      EACH_LANE x[i] = x[i] == x[i] ? x[i] : 0.0f;
    }
    u32 word = 0;
    if (args->narrow_kind == KIND_E2M1) {
      // Shifts in each sign and adds its magnitude, and takes off all the rounders at once.
      EACH_LANE word = funnel_right(bits_of_float(x[LANES - 1 - i]), word, 31) * 8 +
                       rounded_e2m1(x[LANES - 1 - i]);
      word -= E2M1_ROUNDER * 0x11U;
    } else {
      EACH_LANE word |= integer4_from_float(how, x[i], by.seconds[i]) << 4 * i;
    }
    item->words[s][0] = word;
  }
}

RS_FUNCTION void decode_four_bits(arguments args, item_values* item) {
  if (args->narrow_kind != KIND_E2M1) {
    EACH_SLOT EACH_LANE item->x[s][i] =
        float_from_integer4(item->words[s][0] >> 4 * i, args->narrow_kind == KIND_INT4);
    return;
  }
  // Each magnitude picks the two bytes of its bfloat16 from a table of eight.
  EACH_SLOT EACH_FOUR {
    const u32 word = item->words[s][0] >> 4 * i;
    const u32 high = pick_bytes(0x3f3f3f00, 0x40404040, word & 0x7777);
    const u32 low = pick_bytes(0xc0800000, 0xc0804000, word & 0x7777);
    RS_UNROLL
    for (int k = 0; k < 4; ++k) {
      const u32 size = pick_bytes(low, high, (4 + k) << 12 | k << 8) & 0xffff0000;
      item->x[s][i + k] = float_from_bits(size | (word << (28 - 4 * k) & 0x80000000));
    }
  }
}
