// The transposing kernel. One block moves one tile of a matrix through shared memory: aligned
// vectors of its rows go in as they are, and aligned vectors of its columns are gathered from them.
// So nothing is shifted, however the two sides are aligned.
//
// The variant: CONVERSION, SOURCE_SIZE and DESTINATION_SIZE, and LANES, the elements in a slot.

// Added to a slot's count of folds, so that no number to be divided is negative.
enum { FOLDS_ABOVE = SECTOR_BYTES };

typedef struct {
  offsets origin;  // Of its matrix, but at its own first column in the source.
  u32 first_row;
  u32 first_column;
  u32 columns;
  u32 top;  // The first row that it reads.
  u32 top_source;
  u32 top_cell;
  u32 origin_cell;  // Where the matrix's first row would be.
} matrix_tile;

// What a thread needs to store its slots.
typedef struct {
  offsets corner;  // Of the tile's first row, in the matrix's first column.
  u32 corner_cell;
  u32 past_fold;  // That row's distance from the fold that lies FOLDS_ABOVE above.
  i32 lowest;     // The bytes that exist, from that row.
  i32 highest;
  u32 turns;
  u32 column;  // These change from round to round.
  u32 bytes;
  offsets at;
} storing_thread;

RS_FUNCTION u32 column_step(const transposing_args* args) {
  return args->columns.axes[0].step.of[IN_SOURCE];
}

RS_FUNCTION u32 row_pitch(const transposing_args* args) {
  return args->rows.axes[0].step.of[IN_STAGING];
}

RS_FUNCTION offsets locate_row(const transposing_args* args, u32 row, offsets origin, u32 cell) {
  origin.of[IN_STAGING] = cell;
  return locate_in(&args->rows, row, origin);
}

RS_FUNCTION matrix_tile find_matrix_tile(const transposing_args* args, u32 block) {
  const u32 strips_before = divide_by(block, args->by_tiles_per_strip);
  const u32 matrix = divide_by(strips_before, args->by_strips);
  const u32 along = block - strips_before * args->tiles_per_strip;
  const u32 strip = strips_before - matrix * args->strips;
  matrix_tile tile;
  tile.origin = locate_in(&args->matrices, matrix, args->common.first);
  tile.first_row = (args->strips_run_across ? strip : along) * args->height;
  tile.first_column = (args->strips_run_across ? along : strip) * args->width;
  tile.columns = min(args->width, args->column_count - tile.first_column);
  tile.top = max(tile.first_row, args->rows_above) - args->rows_above;
  tile.origin.of[IN_SOURCE] += tile.first_column * column_step(args);
  const offsets top = locate_row(args, tile.top, tile.origin, 0);
  tile.top_source = top.of[IN_SOURCE];
  tile.top_cell = args->margin + tile.top_source % VECTOR_BYTES;
  tile.origin_cell = tile.top_cell - top.of[IN_STAGING];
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
    const u32 start = tile->top_source;
    const u32 end = computed_now(start + (bottom - 1 - tile->top) * row_pitch(args) + row_bytes);
    wait_for_earlier_kernels();
    RS_NO_UNROLL
    for (u32 offset = start - start % VECTOR_BYTES + thread_index() * VECTOR_BYTES; offset < end;
         offset += block_size() * VECTOR_BYTES) {
      stage_vector(source, args, offset, fetches_ahead,
                   staging + (tile->top_cell + offset - start));
    }
    return;
  }
  const u32 own_row = divide_small(thread_index(), args->windows_reciprocal);
  const u32 window =
      computed_now((thread_index() - own_row * args->windows_per_row) * VECTOR_BYTES);
  u32 row = computed_now(own_row < args->rows_per_round ? tile->top + own_row : bottom);
  wait_for_earlier_kernels();
  RS_NO_UNROLL
  for (; row < bottom; row += args->rows_per_round) {
    const offsets at = locate_row(args, row, tile->origin, tile->origin_cell);
    const i32 ahead = (i32)(window - at.of[IN_SOURCE] % VECTOR_BYTES);
    if (ahead < (i32)row_bytes) {
      stage_vector(source, args, at.of[IN_SOURCE] + ahead, fetches_ahead,
                   staging + (at.of[IN_STAGING] + ahead));
    }
  }
}

// This is done while the loads are in flight.
RS_FUNCTION storing_thread prepare_to_store(const transposing_args* args, const matrix_tile* tile) {
  const bool wraps = args->wrapped_slots_per_line != 0;
  storing_thread own;
  own.corner = locate_row(args, tile->first_row, tile->origin, tile->origin_cell);
  own.corner_cell = computed_now(own.corner.of[IN_STAGING]);
  own.corner.of[IN_DESTINATION] =
      tile->origin.of[IN_DESTINATION] + tile->first_row * DESTINATION_SIZE;
  const u32 folds = divide_by(tile->first_row, args->rows.axes[1].by_earlier_axes);
  own.past_fold = tile->first_row + (FOLDS_ABOVE - folds) * args->fold_extent;

  const i32 far = 1 << 20;  // Counts far past the tile are cut short.
  const u32 below = wraps ? tile->columns * args->row_count : args->row_count - tile->first_row;
  own.lowest = -min((i32)tile->first_row, far) * DESTINATION_SIZE;
  own.highest = (i32)computed_now((u32)(min((i32)below, far) * DESTINATION_SIZE));

  const u32 few = divide_small(thread_index(), args->side_by_side_reciprocal);
  const u32 pass = divide_small(few, args->lines_reciprocal);
  const u32 line = few - pass * args->lines;
  const u32 index =
      thread_index() + (pass - few) * args->side_by_side + line * args->wrapped_slots_per_line;
  own.turns = LANES == 4 ? index / 2 : index;
  own.column = thread_index() >= args->storing_threads ? tile->columns : (wraps ? 0 : line);
  own.bytes = computed_now(index * VECTOR_BYTES);
  own.at = locate_in(&args->columns, tile->first_column + own.column, own.corner);
  own.at.of[IN_DESTINATION] = computed_now(own.at.of[IN_DESTINATION]);
  return own;
}

// The slot that starts `first` elements below the corner. Threads side by side would find their
// lanes in the same banks, so each starts with another word, as `turns` says.
RS_FUNCTION uint4 gather_down(RS_LOCAL const u8* staging, RS_GLOBAL const u8* values,
                              const transposing_args* args, const storing_thread* own, bool folds,
                              u32 first) {
  const int per_word = LANES < 4 ? LANES : LANES / 4;
  const u32 top = own->corner_cell + own->column * column_step(args) + first * row_pitch(args) -
                  (folds ? FOLDS_ABOVE * args->fold_cells : 0);
  u32 lanes[LANES];
  u32 passed[LANES];
  u32 cells[LANES];
  EACH_LANE {
    lanes[i] = (LANES < 4 ? 0 : (i / per_word + own->turns) % 4 * per_word) + i % per_word;
    passed[i] = folds ? multiply_high(own->past_fold + first + lanes[i], args->fold_reciprocal) : 0;
    cells[i] = top + lanes[i] * row_pitch(args) + passed[i] * args->fold_cells;
  }
  if (SOURCE_SIZE == 16) return *(RS_LOCAL const uint4*)(staging + cells[0]);
  u64 bits[LANES];
  EACH_LANE bits[i] = read_cell(staging + cells[i]);
  if (CONVERSION != CONVERSION_NONE) {
    const element_args* op = &args->common.element;
    channel_lookup lookup;
    lookup.table = values;
    lookup.channel[0] = own->at.of[IN_CHANNELS];
    if (op->affine == AFFINE_PER_ELEMENT) {
      const u32 down = args->rows.axes[0].step.of[IN_CHANNELS];
      const u32 channel =
          lookup.channel[0] + first * down - (folds ? FOLDS_ABOVE * args->fold_channels : 0);
      EACH_LANE {
        lookup.channel[i] =
            min(channel + lanes[i] * down + passed[i] * args->fold_channels, op->last_channel);
      }
    }
    convert_lanes(bits, op, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
  }
  return LANES < 4 ? pack_lanes(bits) : rotate_back(pack_lanes(bits), own->turns);
}

RS_FUNCTION void store_columns(RS_GLOBAL u8* destination, RS_GLOBAL const u8* values,
                               const transposing_args* args, const matrix_tile* tile,
                               storing_thread own, bool folds, RS_LOCAL const u8* staging) {
  RS_NO_UNROLL
  for (u32 round = 1; own.column < tile->columns; ++round) {
    const i32 start = (i32)(own.bytes - own.at.of[IN_DESTINATION] % SECTOR_BYTES);
    if (start + VECTOR_BYTES > own.lowest && start < own.highest) {
      const u32 first =
          (u32)(start + SECTOR_BYTES) / DESTINATION_SIZE - SECTOR_BYTES / DESTINATION_SIZE;
      store_bytes(destination + (own.at.of[IN_DESTINATION] + (u32)start),
                  gather_down(staging, values, args, &own, folds, first), own.lowest - start,
                  own.highest - start);
    }
    if (round == args->rounds) return;
    own.column += args->lines_per_round;
    own.bytes += args->bytes_per_round;
    own.at = locate_in(&args->columns, tile->first_column + own.column, own.corner);
  }
}

RS_FUNCTION void copy_transposing(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                                  RS_GLOBAL const u8* values, const transposing_args* args,
                                  u32 block, RS_LOCAL u8* staging) {
  const matrix_tile tile = find_matrix_tile(args, block);
  source = summed_once(source + args->common.source_base);
  destination = summed_once(destination + args->common.destination_base);
  if (args->fetches_ahead) {
    stage_rows(source, args, &tile, true, staging);
  } else {
    stage_rows(source, args, &tile, false, staging);
  }
  const storing_thread own = prepare_to_store(args, &tile);
  finish_staging();
  block_barrier();
  if (args->fold_extent != 0) {
    store_columns(destination, values, args, &tile, own, true, staging);
  } else {
    store_columns(destination, values, args, &tile, own, false, staging);
  }
}
