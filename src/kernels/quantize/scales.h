// A tile's table of scales. An entry has the scale and its reciprocal, or see four_bits.h. Until a
// maximum has become a scale, its bits are in that place.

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

// Of any real type.
RS_FUNCTION float read_number(arguments args, RS_GLOBAL const u8* place, u32 kind, u32 size) {
  const u64 bits = load_element(place, size, args->is_unaligned);
  if (kind == KIND_FLOAT && size == 8) return (float)double_from_bits(bits);
  if (kind == KIND_FLOAT || kind == KIND_BFLOAT) return float_from_wide((u32)bits, size, kind);
  if (kind == KIND_E8M0) return float_from_e8m0((u32)bits);
  if (kind == KIND_E4M3) return float_from_e4m3((u32)bits);
  if (kind == KIND_E5M2) return float_from_e5m2((u32)bits);
  if (kind == KIND_BOOL) return bits != 0 ? 1.0f : 0.0f;
  const u32 spare = 64 - 8 * size;
  return kind == KIND_SIGNED ? (float)((i64)(bits << spare) >> spare) : (float)bits;
}

RS_FUNCTION float read_extra(arguments args, RS_GLOBAL const extra_args* which,
                             RS_GLOBAL const u8* place) {
  return which->size == 0 ? float_from_bits(which->number)
                          : read_number(args, place, which->kind, which->size);
}

// The scale is one that its type holds.
RS_FUNCTION u32 stored_scale(arguments args, float scale) {
  if (args->scale_kind == KIND_E4M3) return e4m3_from_float(scale);
  if (args->scale_kind == KIND_FLOAT && args->scale_size == 2)
    return scale == scale ? half_from_float(scale) : 0x7e00;
  return bits_of_float(scale) >> (args->scale_size == 1 ? 23 : 32 - 8 * args->scale_size);
}

// Between these powers of two, no step of the quick division loses a bit that counts.
RS_FUNCTION bool is_quick(arguments args, float scale) {
  if (WIDENS) return fabs(scale) <= float_from_bits(args->largest_harmless_scale);
  return scale >= 0x1p-60f && scale <= 0x1p60f;
}

RS_FUNCTION void fill_table(arguments args, const tile_place* at, RS_GLOBAL u8* scales,
                            RS_GLOBAL const u8* zeros, float tensor_scale, RS_GLOBAL u32* maxima,
                            RS_LOCAL u8* table) {
  RS_NO_UNROLL
  for (u32 i = thread_index(); i < args->blocks; i += block_size()) {
    const two_digits block = split(i, args->blocks_across);
    RS_LOCAL uint2* entry = entry_of(table, i);
    RS_GLOBAL u8* stored = scales + at->scales + block.fast * args->axes[0].scale_stride +
                           block.slow * args->axes[1].scale_stride;
    const bool is_within_array = block.fast * args->block_columns.value < at->columns &&
                                 block.slow * args->block_rows.value < at->rows;
    const float zero = !FOUR_BITS || !is_within_array
                           ? 0.0f
                           : read_extra(args, &args->zeros,
                                        zeros + at->zeros + block.fast * args->axes[0].zero_stride +
                                            block.slow * args->axes[1].zero_stride);
    float scale = 1.0f;
    if (is_within_array && (WIDENS || args->pass == PASS_GIVEN)) {
      scale = read_number(args, stored, args->scale_kind, args->scale_size);
    } else if (is_within_array) {
      const i64 index = at->maxima + block.fast + block.slow * args->axes[1].maxima_stride;
      const u32 maximum = args->pass == PASS_APPLY ? maxima[index] : entry->x;
      if (args->pass == PASS_MEASURE) {
        raise_atomically(maxima + index, maximum);
        continue;
      }
      const float computed = computed_scale(
          args->rules, float_from_wide(maximum, SOURCE_SIZE, args->wide_kind), zero, tensor_scale);
      if (args->leads && at->parts == 0)
        store_element(stored, stored_scale(args, computed), args->scale_size, args->is_unaligned);
      // Blocks of zeros are common, and any number serves them.
      if (maximum != 0 || computed != computed || tensor_scale != 1.0f) scale = computed;
    }
    const float factor =
        WIDENS ? scale * tensor_scale : narrowing_factor(args->rules, scale, tensor_scale);
    entry->x = bits_of_float(factor);
    if (FOUR_BITS || !WIDENS)
      entry->y = bits_of_float(FOUR_BITS ? zero : divide_exactly(1.0f, factor));
    if (!is_quick(args, factor)) raise_atomically(needs_care(table), 1);
  }
}
