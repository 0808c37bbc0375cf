// A tile's table of scales. An entry has the scale and its reciprocal. Until a maximum has become a
// scale, its bits are in that place.

// By lane, neighbouring threads read entries that are a slot apart.
RS_FUNCTION RS_LOCAL uint2* entry_of(RS_LOCAL u8* table, u32 block) {
  return (RS_LOCAL uint2*)table + (SCALES_BY_LANE ? block + block / LANES : block);
}

RS_FUNCTION RS_LOCAL u32* needs_care(RS_LOCAL u8* table) {
  return (RS_LOCAL u32*)table - 1;
}

RS_FUNCTION u32 block_across(arguments args, u32 column) {
  return min(divide_by(column, args->block_columns.by), args->blocks_across.value - 1);
}

RS_FUNCTION float float_from_wide(u32 bits, u32 size, u32 kind) {
  if (size == 4) return float_from_bits(bits);
  return kind == KIND_BFLOAT ? float_from_bits(bits << 16) : float_from_half((u16)bits);
}

// As integers, magnitudes are in order, and NaNs are beyond infinity.
RS_FUNCTION u32 magnitudes_of(u32 word) {
  return word & (SOURCE_SIZE == 4 ? 0x7fffffff : 0x7fff7fff);
}

// The signs of the result mean nothing.
RS_FUNCTION u32 larger(u32 a, u32 b) {
#if RS_HAS_FLOAT8
  return larger_magnitudes(a, b, SOURCE_SIZE);
#else
  if (SOURCE_SIZE == 4) return max(magnitudes_of(a), magnitudes_of(b));
  return max_of_halves(magnitudes_of(a), magnitudes_of(b));
#endif
}

RS_FUNCTION uint4 raised(uint4 most, RS_LOCAL const u8* smem) {
  const uint4 next = *(RS_LOCAL const uint4*)smem;
  return make_vector(larger(most.x, next.x), larger(most.y, next.y), larger(most.z, next.z),
                     larger(most.w, next.w));
}

RS_FUNCTION void raise_maxima(arguments args, uint4 most, u32 first_block, u32 column,
                              RS_LOCAL u8* table) {
  if (!SCALES_BY_LANE) {
    const u32 word = magnitudes_of(larger(larger(most.x, most.y), larger(most.z, most.w)));
    raise_atomically((RS_LOCAL u32*)entry_of(table, first_block + block_across(args, column)),
                     SOURCE_SIZE == 4 ? word : max(word >> 16, word & 0xffff));
    return;
  }
  const u32 words[4] = {magnitudes_of(most.x), magnitudes_of(most.y), magnitudes_of(most.z),
                        magnitudes_of(most.w)};
  RS_UNROLL
  for (u32 i = 0; i < LANES; ++i) {
    raise_atomically((RS_LOCAL u32*)entry_of(table, first_block + block_across(args, column + i)),
                     SOURCE_SIZE == 4 ? words[i % 4] : words[i / 2 % 4] >> (i % 2 * 16) & 0xffff);
  }
}

RS_FUNCTION void measure_tile(arguments args, RS_LOCAL const u8* smem, RS_LOCAL u8* table) {
  RS_GLOBAL const measure_args* how = &args->measure;
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < how->lines.value * how->subgroup; item += block_size()) {
    const two_digits member = split(item, how->lines);
    const two_digits line = split(member.fast, how->lines_across);
    const u32 row = line.slow * how->line_rows;
    const u32 slot = line.fast * how->line_slots;
    const u32 swizzle = member.fast & how->swizzle_mask;
    uint4 most = make_vector(0, 0, 0, 0);
    RS_NO_UNROLL
    for (u32 layer = 0; layer < args->layers; ++layer) {
      RS_LOCAL const u8* first = smem + layer * args->layer_bytes + slot * VECTOR_BYTES;
      if (how->line_slots == 1) {
        RS_NO_UNROLL
        for (u32 i = row + member.slow; i < row + how->line_rows; i += how->subgroup)
          most = raised(most, first + row_smem(args, i));
      } else {
        RS_NO_UNROLL
        for (u32 i = member.slow; i < how->line_slots; i += how->subgroup)
          most = raised(most, first + row_smem(args, row) + (i ^ swizzle) * VECTOR_BYTES);
      }
    }
    raise_maxima(args, most, divide_by(row, args->block_rows.by) * args->blocks_across.value,
                 slot * LANES, table);
  }
}

RS_FUNCTION float scale_for(arguments args, u32 maximum) {
  const float most = float_from_wide(maximum, SOURCE_SIZE, args->wide_kind);
  if (!(most < INFINITY)) return float_from_bits(0x7fc00000);
  const float scale = fmax(divide_exactly(most, float_from_bits(args->highest)), 0x1p-126f);
  if (!args->rounds_to_power) return scale;
  return float_from_bits((bits_of_float(scale) + 0x7fffff) & 0x7f800000);
}

// Between these powers of two, no step of the quick division loses a bit that counts.
RS_FUNCTION bool is_quick(arguments args, float scale) {
  if (WIDENS) return fabs(scale) <= float_from_bits(args->largest_harmless_scale);
  return scale >= 0x1p-60f && scale <= 0x1p60f;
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
    entry->x = bits_of_float(scale);
    if (!WIDENS) entry->y = bits_of_float(divide_exactly(1.0f, scale));
    if (!is_quick(args, scale)) raise_atomically(needs_care(table), 1);
  }
}
