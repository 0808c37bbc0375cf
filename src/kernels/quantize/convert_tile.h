// Converts a staged layer. Results go straight to memory if it is aligned, or else are staged.

// Where a thread's results go. A line is a row, or if the tile is transposed, a column.
typedef struct {
  RS_GLOBAL u8* memory;
  RS_LOCAL u8* cell;
} result_line;

RS_FUNCTION uint4 convert_slot(arguments args, RS_LOCAL const u8* cell, const slot_scales* by) {
  if (!WIDENS) return quantize_slot(args, cell, by);
  u64 bits[LANES];
  dequantize_slot(args, cell, by, bits);
  return pack_lanes(bits);
}

// Writes `count` elements, and moves on to the next line.
RS_FUNCTION void write_and_step(arguments args, result_line* to, i64 stride, uint4 words,
                                u32 count) {
  const u32 bytes = count * DESTINATION_SIZE;
  const u64 low = words.x | (u64)words.y << 32;
  if (args->store == MOVE_ALIGNED) {
    if (bytes == VECTOR_BYTES) {
      store_vector(to->memory, words);
    } else {
      store_element(to->memory, low, bytes, false);
    }
    to->memory += stride;
    return;
  }
  if (bytes == VECTOR_BYTES) {
    *(RS_LOCAL uint4*)to->cell = words;
  } else {
    store_cell(to->cell, low, bytes);
  }
  to->cell += line_cell(args, 1);
}

RS_FUNCTION void convert_rows(arguments args, const tile_place* at, RS_LOCAL const u8* cells,
                              RS_LOCAL u8* table, RS_LOCAL u8* results, RS_GLOBAL u8* destination) {
  const i64 stride = args->axes[1].destination_stride;
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < args->items; item += block_size()) {
    const two_digits place = split(item, args->fast_items);
    const u32 column = place.fast * LANES;
    const u32 first = place.slow * args->item_rows;
    const u32 end = column < at->columns ? min(first + args->item_rows, at->rows) : 0;
    result_line to = {destination + at->destination + first * stride + column * DESTINATION_SIZE,
                      results + line_cell(args, first) + column * DESTINATION_SIZE};
    RS_LOCAL const u8* cell =
        cells + first * args->row_vectors.value * VECTOR_BYTES + column * SOURCE_SIZE;
    slot_scales by;
    by.block_row = ~0U;
    RS_NO_UNROLL
    for (u32 row = first; row < end; ++row, cell += args->row_vectors.value * VECTOR_BYTES) {
      find_scales(args, table, row, column, &by);
      write_and_step(args, &to, stride, convert_slot(args, cell, &by), LANES);
    }
  }
}

// One lane of each of the rows. `words` has four for each row.
RS_FUNCTION uint4 lane_of_rows(const u32* words, u32 lane) {
  const u32* word = words + lane * DESTINATION_SIZE / 4;
  if (DESTINATION_SIZE == 4) return make_vector(word[0], word[4], word[8], word[12]);
  const u32 halves = lane * DESTINATION_SIZE % 4 < 2 ? 0x5410 : 0x7632;
  const u32 low = pick_bytes(word[0], word[4], halves);
  const u32 high = pick_bytes(word[8], word[12], halves);
  if (DESTINATION_SIZE == 2) return make_vector(low, high, 0, 0);
  return make_vector(pick_bytes(low, high, lane % 2 == 0 ? 0x6420 : 0x7531), 0, 0, 0);
}

// Neighbouring threads take neighbouring sets of rows, so that a warp writes whole lines.
RS_FUNCTION void convert_and_turn(arguments args, const tile_place* at, RS_LOCAL const u8* cells,
                                  RS_LOCAL u8* table, RS_LOCAL u8* results,
                                  RS_GLOBAL u8* destination) {
  const i64 stride = args->axes[0].destination_stride;
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < args->items; item += block_size()) {
    const two_digits place = split(item, args->fast_items);
    const u32 column = place.slow * LANES;
    const u32 first = place.fast * TURNED_ROWS;
    if (column >= at->columns || first >= at->rows) continue;
    RS_LOCAL const u8* cell = cells + row_cell(args, first) + column * SOURCE_SIZE;
    slot_scales by;
    by.block_row = ~0U;
    u32 words[4 * TURNED_ROWS];
    RS_UNROLL
    for (u32 i = 0; i < TURNED_ROWS; ++i) {
      find_scales(args, table, min(first + i, at->rows - 1), column, &by);
      const uint4 row = convert_slot(args, cell + i * args->row_vectors.value * VECTOR_BYTES, &by);
      words[4 * i] = row.x;
      words[4 * i + 1] = row.y;
      words[4 * i + 2] = row.z;
      words[4 * i + 3] = row.w;
    }
    result_line to = {destination + at->destination + column * stride + first * DESTINATION_SIZE,
                      results + line_cell(args, column) + first * DESTINATION_SIZE};
    EACH_LANE {
      if (column + i < at->columns)
        write_and_step(args, &to, stride, lane_of_rows(words, i), TURNED_ROWS);
    }
  }
}
