// A tile's table of scales. Until a maximum has become a scale, its bits are in that entry.

// By lane, neighbouring threads read entries that are a slot apart.
RS_FUNCTION RS_LOCAL uint2* entry_of(RS_LOCAL u8* table, u32 block) {
  return (RS_LOCAL uint2*)table + (FINE_SCALES ? block + block / LANES : block);
}

RS_FUNCTION RS_LOCAL u32* needs_care(RS_LOCAL u8* table) {
  return (RS_LOCAL u32*)table - 1;
}

RS_FUNCTION u32 block_across(arguments args, u32 column) {
  return min(divide_by(column, args->block_columns.by), args->blocks_across.value - 1);
}

RS_FUNCTION uint4 raised(uint4 most, RS_LOCAL const u8* smem) {
  const uint4 next = *(RS_LOCAL const uint4*)smem;
  return make_vector(larger(most.x, next.x), larger(most.y, next.y), larger(most.z, next.z),
                     larger(most.w, next.w));
}

RS_FUNCTION void raise_maxima(arguments args, uint4 most, u32 first_block, u32 column,
                              RS_LOCAL u8* table) {
  if (!FINE_SCALES) {
    raise_atomically((RS_LOCAL u32*)entry_of(table, first_block + block_across(args, column)),
                     largest_in_slot(most));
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
                           : read_extra(args, args->zeros, zeros,
                                        at->zeros + block.fast * args->axes[0].zero_stride +
                                            block.slow * args->axes[1].zero_stride);
    float scale = 1.0f;
    if (is_within_array && (WIDENS || args->pass == PASS_GIVEN)) {
      scale = number_from_bits(load_element(stored, args->scale_size, args->is_unaligned),
                               args->scale_kind, args->scale_size);
    } else if (is_within_array) {
      const i64 index = at->maxima + block.fast + block.slow * args->axes[1].maxima_stride;
      const u32 maximum = args->pass == PASS_APPLY ? maxima[index] : entry->x;
      if (args->pass == PASS_MEASURE) {
        raise_atomically(maxima + index, maximum);
        continue;
      }
      scale = make_scale(args, maximum, zero, tensor_scale, args->leads && at->parts == 0,
                         args->is_unaligned, stored);
    }
    const uint2 made = entry_for(args, scale, zero, tensor_scale);
    *entry = made;
    if (!is_quick(args, float_from_bits(made.x))) raise_atomically(needs_care(table), 1);
  }
}
