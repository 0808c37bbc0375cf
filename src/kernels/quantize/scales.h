// A tile's table of scales. An entry has the scale, and then what the quick way multiplies by, or 0
// if only the careful way is right. Until a maximum has become a scale, its bits are in that place.

// By lane, neighbouring threads read entries that are a slot apart.
RS_FUNCTION RS_LOCAL uint2* entry_of(RS_LOCAL u8* table, u32 block) {
  return (RS_LOCAL uint2*)table + (SCALES_BY_LANE ? block + block / LANES : block);
}

RS_FUNCTION u32 block_across(arguments args, u32 column) {
  const u32 block = divide_by(column, args->block_columns.by);
  return SCALES_BY_LANE ? min(block, args->blocks_across.value - 1) : block;
}

RS_FUNCTION float float_from_wide(u32 bits, u32 size, u32 kind) {
  if (size == 4) return float_from_bits(bits);
  return kind == KIND_BFLOAT ? float_from_bits(bits << 16) : float_from_half((u16)bits);
}

// As integers, magnitudes are in order, and NaNs are beyond infinity.
RS_FUNCTION u32 larger(u32 magnitudes, u32 numbers) {
  if (SOURCE_SIZE == 4) return max(magnitudes, numbers & 0x7fffffff);
  return max_of_halves(magnitudes, numbers & 0x7fff7fff);
}

RS_FUNCTION void raise_maxima(arguments args, uint4 most, u32 first_block, u32 column,
                              RS_LOCAL u8* table) {
  if (!SCALES_BY_LANE) {
    const u32 word = larger(larger(most.x, most.y), larger(most.z, most.w));
    raise_atomically((RS_LOCAL u32*)entry_of(table, first_block + block_across(args, column)),
                     SOURCE_SIZE == 4 ? word : max(word >> 16, word & 0xffff));
    return;
  }
  const u32 words[4] = {most.x, most.y, most.z, most.w};
  RS_UNROLL
  for (u32 i = 0; i < LANES; ++i) {
    raise_atomically((RS_LOCAL u32*)entry_of(table, first_block + block_across(args, column + i)),
                     SOURCE_SIZE == 4 ? words[i % 4] : words[i / 2 % 4] >> (i % 2 * 16) & 0xffff);
  }
}

RS_FUNCTION void measure_tile(arguments args, RS_LOCAL const u8* cells, RS_LOCAL u8* table) {
  RS_GLOBAL const measure_args* how = &args->measure;
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < how->units.value * how->team; item += block_size()) {
    const two_digits member = split(item, how->units);
    const two_digits unit = split(member.fast, how->units_across);
    const u32 first_row = unit.slow * args->block_rows.value;
    const u32 first_slot = unit.fast * how->slots_across.value;
    const u32 turn = member.fast & how->turn_mask;
    uint4 most = make_vector(0, 0, 0, 0);
    RS_NO_UNROLL
    for (u32 layer = 0; layer < args->layers; ++layer) {
      RS_LOCAL const u8* first = cells + layer * args->layer_bytes + first_slot * VECTOR_BYTES;
      RS_NO_UNROLL
      for (u32 i = member.slow + turn; i < how->slots + turn; i += how->team) {
        const two_digits slot = split(min(i, i - how->slots), how->slots_across);
        const uint4 next =
            ((RS_LOCAL const uint4*)(first + row_cell(args, first_row + slot.slow)))[slot.fast];
        most = make_vector(larger(most.x, next.x), larger(most.y, next.y), larger(most.z, next.z),
                           larger(most.w, next.w));
      }
    }
    raise_maxima(args, most, unit.slow * args->blocks_across.value, first_slot * LANES, table);
  }
}

RS_FUNCTION float scale_for(arguments args, u32 maximum) {
  const float most = float_from_wide(maximum, SOURCE_SIZE, args->wide_kind);
  if (!(most < INFINITY)) return float_from_bits(0x7fc00000);
  const float scale = fmax(divide_exactly(most, float_from_bits(args->highest)), 0x1p-126f);
  if (!args->rounds_to_power) return scale;
  return float_from_bits((bits_of_float(scale) + 0x7fffff) & 0x7f800000);
}

RS_FUNCTION uint2 entry_for(arguments args, float scale) {
  uint2 entry;
  entry.x = bits_of_float(scale);
  if (WIDENS) {
    entry.y = fabs(scale) <= float_from_bits(args->largest_harmless_scale) ? entry.x : 0;
  } else {
    // Between these, no step of the quick division loses a bit that counts.
    entry.y =
        scale >= 0x1p-60f && scale <= 0x1p60f ? bits_of_float(divide_exactly(1.0f, scale)) : 0;
  }
  return entry;
}

RS_FUNCTION void fill_table(arguments args, const tile_place* at, RS_GLOBAL u8* scales,
                            RS_GLOBAL u32* maxima, RS_LOCAL u8* table) {
  RS_NO_UNROLL
  for (u32 i = thread_index(); i < args->blocks; i += block_size()) {
    const two_digits block = split(i, args->blocks_across);
    RS_LOCAL uint2* entry = entry_of(table, i);
    RS_GLOBAL u8* stored = scales + at->scales + block.fast * args->axes[0].scale_stride +
                           block.slow * args->axes[1].scale_stride;
    float scale = 1.0f;
    if (block.fast * args->block_columns.value >= at->columns ||
        block.slow * args->block_rows.value >= at->rows) {
      // It is beyond the array.
    } else if (WIDENS || args->pass == PASS_GIVEN) {
      const u32 bits = (u32)load_element(stored, args->scale_size, args->is_unaligned);
      scale = args->scale_size == 1 ? float_from_e8m0(bits)
                                    : float_from_wide(bits, args->scale_size, args->scale_kind);
    } else {
      const i64 index = at->maxima + block.fast + block.slow * args->axes[1].maxima_stride;
      const u32 maximum = args->pass == PASS_APPLY ? maxima[index] : entry->x;
      if (args->pass == PASS_MEASURE) {
        raise_atomically(maxima + index, maximum);
        continue;
      }
      const float computed = scale_for(args, maximum);
      if (args->leads && at->parts == 0) {
        store_element(stored, bits_of_float(computed) >> (args->scale_size == 1 ? 23 : 0),
                      args->scale_size, args->is_unaligned);
      }
      // Blocks of zeros are common, and any scale serves them.
      if (maximum != 0) scale = computed;
    }
    *entry = entry_for(args, scale);
  }
}
