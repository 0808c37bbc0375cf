// The transposing kernel. One block moves one tile of a matrix through shared memory: aligned
// vectors of its rows go in as they are, and aligned vectors of its columns are gathered from them.
// So nothing is shifted, however the two sides are aligned.
//
// The variant: CONVERSION, SOURCE_SIZE and DESTINATION_SIZE, and LANES, the elements in a slot.

typedef struct {
  offsets origin;  // Of its matrix.
  u32 first_row;
  u32 first_column;
  u32 columns;
  u32 top;  // The first row that it reads.
  u32 top_cell;
} matrix_tile;

RS_FUNCTION u32 column_step(const transposing_args* args) {
  return args->columns.axes[0].step.of[IN_SOURCE];
}

RS_FUNCTION matrix_tile find_matrix_tile(const transposing_args* args) {
  const u32 strip = divide_by(block_index(), args->by_tiles_down);
  const u32 matrix = divide_by(strip, args->by_tiles_across);
  matrix_tile tile;
  tile.origin = locate_in(&args->matrices, matrix, args->common.first);
  tile.first_row = (block_index() - strip * args->tiles_down) * args->height;
  tile.first_column = (strip - matrix * args->tiles_across) * args->width;
  tile.columns = min(args->width, args->column_count - tile.first_column);
  tile.top = max(tile.first_row, args->rows_above) - args->rows_above;
  tile.origin.of[IN_SOURCE] += tile.first_column * column_step(args);
  tile.top_cell =
      args->margin + (tile.origin.of[IN_SOURCE] + tile.top * args->pitch) % VECTOR_BYTES;
  return tile;
}

RS_FUNCTION void stage_vector(RS_GLOBAL const u8* source, const transposing_args* args, u32 offset,
                              bool fetches_ahead, RS_LOCAL u8* cell) {
  if (offset - args->first_whole_vector < args->whole_vector_bytes) {
    start_staging(true, cell, source + offset, fetches_ahead ? 2 : 0);
    return;
  }
  const u32 end = min(offset + VECTOR_BYTES, args->source_end);
  RS_NO_UNROLL
  for (u32 byte = max(offset, args->source_begin); byte < end; ++byte) {
    cell[byte - offset] = source[byte];
  }
}

RS_FUNCTION void stage_rows(RS_GLOBAL const u8* source, const transposing_args* args,
                            const matrix_tile* tile, bool fetches_ahead, RS_LOCAL u8* staging) {
  const u32 bottom = min(tile->first_row + args->height, args->row_count);
  const u32 row_bytes = (tile->columns - 1) * column_step(args) + SOURCE_SIZE;
  if (args->windows_per_row == 0) {
    const u32 start = tile->origin.of[IN_SOURCE] + tile->top * args->pitch;
    const u32 end = start + (bottom - 1 - tile->top) * args->pitch + row_bytes;
    RS_NO_UNROLL
    for (u32 offset = start - start % VECTOR_BYTES + thread_index() * VECTOR_BYTES; offset < end;
         offset += block_size() * VECTOR_BYTES) {
      stage_vector(source, args, offset, fetches_ahead,
                   staging + (tile->top_cell + offset - start));
    }
    return;
  }
  const u32 own_row = divide_small(thread_index(), args->windows_reciprocal);
  if (own_row >= args->rows_per_round) return;
  const u32 window = (thread_index() - own_row * args->windows_per_row) * VECTOR_BYTES;
  u32 cell = tile->top_cell + own_row * args->pitch;
  RS_NO_UNROLL
  for (u32 row = tile->top + own_row; row < bottom;
       row += args->rows_per_round, cell += args->rows_per_round * args->pitch) {
    const u32 start = locate_in(&args->rows, row, tile->origin).of[IN_SOURCE];
    const i32 ahead = (i32)(window - start % VECTOR_BYTES);
    if (ahead < (i32)row_bytes)
      stage_vector(source, args, start + ahead, fetches_ahead, staging + (cell + ahead));
  }
}

// The slot that starts `first` elements down from `cell` and `channel`. Threads side by side would
// find their lanes in the same banks, so each starts with another word, as `turns` says.
RS_FUNCTION uint4 gather_down(RS_LOCAL const u8* staging, RS_GLOBAL const u8* values,
                              const transposing_args* args, bool wraps, u32 cell, u32 channel,
                              u32 first, u32 turns) {
  if (wraps) {  // Numbers are about to be divided, so none may be negative.
    first += LANES * args->row_count;
    cell -= LANES * column_step(args);
  }
  const int per_word = LANES < 4 ? LANES : LANES / 4;
  const u32 top = cell + first * args->pitch;
  u32 numbers[LANES];
  u32 cells[LANES];
  u32 across[LANES];
  EACH_LANE {
    const u32 lane = (LANES < 4 ? 0 : (i / per_word + turns) % 4 * per_word) + i % per_word;
    numbers[i] = first + lane;
    cells[i] = top + lane * args->pitch;
  }
  EACH_LANE {
    across[i] = wraps ? multiply_high(numbers[i], args->rows_reciprocal) : 0;
    cells[i] += across[i] * (column_step(args) - args->row_count * args->pitch);
  }
  if (SOURCE_SIZE == 16) return *(RS_LOCAL const uint4*)(staging + cells[0]);
  u64 bits[LANES];
  EACH_LANE bits[i] = read_cell(staging + cells[i]);
  if (CONVERSION != CONVERSION_NONE) {
    const element_args* op = &args->common.element;
    channel_lookup lookup;
    lookup.table = values;
    lookup.channel[0] = channel;
    if (op->affine == AFFINE_PER_ELEMENT) {
      const u32 down = args->rows.axes[0].step.of[IN_CHANNELS];
      const u32 next = args->columns.axes[0].step.of[IN_CHANNELS];
      if (wraps) channel -= LANES * next;
      EACH_LANE {
        const u32 own = channel + numbers[i] * down + across[i] * (next - args->row_count * down);
        lookup.channel[i] = min(own, op->last_channel);
      }
    }
    convert_lanes(bits, op, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
  }
  return LANES < 4 ? pack_lanes(bits) : rotate_back(pack_lanes(bits), turns);
}

RS_FUNCTION void store_columns(RS_GLOBAL u8* destination, RS_GLOBAL const u8* values,
                               const transposing_args* args, const matrix_tile* tile, bool wraps,
                               RS_LOCAL const u8* staging) {
  const offsets corner = advance(tile->origin, args->rows.axes[0].step, tile->first_row);
  const u32 corner_cell = tile->top_cell + (tile->first_row - tile->top) * args->pitch;
  // The bytes that exist, from the tile's first row. Counts far past the tile are cut short.
  const u32 far = 1 << 20;
  const u32 below = wraps ? tile->columns * args->row_count : args->row_count - tile->first_row;
  const i32 lowest = -(i32)min(tile->first_row, far) * DESTINATION_SIZE;
  const i32 highest = min((i32)below, (i32)far) * DESTINATION_SIZE;

  const u32 few = divide_small(thread_index(), args->side_by_side_reciprocal);
  const u32 pass = divide_small(few, args->lines_reciprocal);
  const u32 line = few - pass * args->lines;
  const u32 index = thread_index() + (pass - few) * args->side_by_side +
                    (wraps ? line * args->wrapped_slots_per_line : 0);
  const u32 turns = LANES == 4 ? index / 2 : index;
  u32 column = wraps ? 0 : line;
  u32 bytes = index * VECTOR_BYTES;
  RS_NO_UNROLL
  for (u32 round = 0; round < args->rounds && column < tile->columns; ++round) {
    const offsets at = wraps ? advance(corner, args->columns.axes[0].step, tile->first_column)
                             : locate_in(&args->columns, tile->first_column + column, corner);
    const i32 start = (i32)(bytes - at.of[IN_DESTINATION] % SECTOR_BYTES);
    if (start + VECTOR_BYTES > lowest && start < highest) {
      const u32 first =
          (u32)(start + SECTOR_BYTES) / DESTINATION_SIZE - SECTOR_BYTES / DESTINATION_SIZE;
      const uint4 slot =
          gather_down(staging, values, args, wraps, corner_cell + column * column_step(args),
                      at.of[IN_CHANNELS], first, turns);
      store_bytes(destination + (at.of[IN_DESTINATION] + (u32)start), slot, lowest - start,
                  highest - start);
    }
    if (!wraps) column += args->lines_per_round;
    bytes += args->bytes_per_round;
  }
}

RS_FUNCTION void copy_transposing(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                                  RS_GLOBAL const u8* values, const transposing_args* args,
                                  RS_LOCAL u8* staging) {
  const matrix_tile tile = find_matrix_tile(args);
  source = summed_once(source + args->common.source_base);
  destination = summed_once(destination + args->common.destination_base);
  wait_for_earlier_kernels();
  if (args->fetches_ahead) {
    stage_rows(source, args, &tile, true, staging);
  } else {
    stage_rows(source, args, &tile, false, staging);
  }
  finish_staging();
  block_barrier();
  if (thread_index() >= args->storing_threads) return;
  if (args->wrapped_slots_per_line != 0) {
    store_columns(destination, values, args, &tile, true, staging);
  } else {
    store_columns(destination, values, args, &tile, false, staging);
  }
}
