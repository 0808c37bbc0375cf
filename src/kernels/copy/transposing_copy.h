// The transposing kernel. The copy is many matrices, in which a row is contiguous in the source and
// a column is contiguous in the destination. One block moves one tile of a matrix:
//
// 1. Find the tile from the block's number (`find_matrix_tile`).
// 2. Copy aligned vectors of its rows to shared memory, coalesced (`stage_rows`). Each row
//    keeps its alignment there, so nothing is shifted.
// 3. While those loads are in flight, find the slots that this thread stores (`prepare_to_store`).
//    A slot is an aligned vector of the destination: LANES elements that lie down one column.
// 4. Gather each slot from shared memory, convert it, and store it (`store_columns`).
//
// Take a tile of 32 x 32 float32 (LANES = 4), with 256 threads, `side_by_side` = 8 and
// `lines` = 32. Its rows start on 16-byte vectors, and its columns on 32-byte sectors.
//
// Loads. A row is 8 vectors (`windows_per_row`), so thread t takes vector t % 8 of row t / 8.
// Thread 37 loads bytes 80 to 95 of row 4. For such rows the planner makes `row_pitch`, in shared
// memory, an odd number of vectors, here 144 bytes, so each row starts 4 banks after the one above.
// Short rows that lie close together keep the source's pitch instead, and are staged as one run.
//
//            bytes 0-15  16-31  ...  80-95  ...  112-127   padding
//   row 0         t0      t1          t5          t7
//   row 4         t32     t33         t37         t39
//
// Stores. `side_by_side` threads take consecutive slots of a column, and the next ones take the
// next column. Thread 37 has slot 5 of column 4: rows 20 to 23, which are bytes 80 to 95 of that
// column in the destination.
//
// Banks. Element (row, column) is in bank (4 * row + column) % 32. If every thread read its slot's
// first row first, a warp would meet only two groups of banks. So each starts `swizzle` rows down
// and wraps round, and `unswizzle` puts the words back in order. These are the first reads of
// threads 32 to 39, in column 4. The warp's other threads have columns 5 to 7, and so fill the
// gaps.
//
//   thread    32  33  34  35  36  37  38  39
//   slot       0   1   2   3   4   5   6   7
//   swizzle    0   0   1   1   2   2   3   3
//   row        0   4   9  13  18  22  27  31
//   bank       4  20   8  24  12  28  16   0
//
// Thread 37 reads rows 22, 23, 20 and 21. In each read the 8 slots meet 8 different multiples of 4.
//
// A destination's narrower elements are swizzled by whole words of the slot, and its wider ones not
// at all. Their banks may still conflict, which the planner counts.
//
// Two kinds of matrix need more. Where short columns follow each other in the destination, a tile
// `wraps`: it is one run there, and a slot may pass from one column into the next. And rows may be
// numbered by two axes. In both cases the index of a slot's elements can carry, as a digit does,
// and each carry adds a fixed step to their offsets.
//
// The variant: CONVERSION, SOURCE_SIZE, DESTINATION_SIZE and LANES.

// Added to a slot's count of carries, so that no number to be divided is negative.
enum { CARRIES_ABOVE = SECTOR_BYTES };

typedef struct {
  offsets origin;  // Of its matrix, but at its own first column in the source.
  u32 first_row;
  u32 first_column;
  u32 columns;
  u32 top;  // The first row that it reads: a few above its own, if it writes from a sector's start.
  u32 top_source;
  u32 top_smem;
  u32 origin_smem;  // Where the matrix's first row would be.
} matrix_tile;

// What a thread needs to store its slots.
typedef struct {
  offsets corner;  // Of the tile's first row, in the matrix's first column.
  u32 corner_smem;
  u32 past_carry;  // That row's distance from the carry that lies CARRIES_ABOVE above.
  i32 lowest;      // The destination's bytes that exist, from that row.
  i32 highest;     // Just past them.
  u32 swizzle;     // The word of a slot that is read first, modulo 4.
  u32 column;      // These change from iteration to iteration.
  u32 bytes;       // Of the slot, from the sector in which the tile's part of the column starts.
  offsets at;
} storing_thread;

RS_FUNCTION u32 column_step(const transposing_args* args) {
  return args->columns.axes[0].step.of[IN_SOURCE];
}

RS_FUNCTION u32 row_pitch(const transposing_args* args) {
  return args->rows.axes[0].step.of[IN_STAGING];
}

RS_FUNCTION offsets locate_row(const transposing_args* args, u32 row, offsets origin,
                               u32 smem_offset) {
  origin.of[IN_STAGING] = smem_offset;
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
  tile.top_smem = args->margin + tile.top_source % VECTOR_BYTES;
  tile.origin_smem = tile.top_smem - top.of[IN_STAGING];
  return tile;
}

RS_FUNCTION void stage_vector(RS_GLOBAL const u8* source, const transposing_args* args, u32 offset,
                              bool fetches_ahead, RS_LOCAL u8* smem) {
  if (offset - args->first_whole_vector < args->whole_vector_bytes) {
    start_staging(true, smem, source + offset, fetches_ahead ? 2 : 0);
    return;
  }
  const u32 end = min(offset + VECTOR_BYTES, args->source_end);
  RS_NO_UNROLL
  for (u32 byte = max(offset, args->source_begin); byte < end; ++byte) {
    smem[byte - offset] = source[byte];
  }
}

RS_FUNCTION void stage_rows(RS_GLOBAL const u8* source, const transposing_args* args,
                            const matrix_tile* tile, bool fetches_ahead, RS_LOCAL u8* staging) {
  const u32 bottom = min(tile->first_row + args->height, args->row_count);
  const u32 row_bytes = (tile->columns - 1) * column_step(args) + SOURCE_SIZE;
  if (args->windows_per_row == 0) {  // The rows are staged as one run.
    const u32 start = tile->top_source;
    const u32 end = computed_now(start + (bottom - 1 - tile->top) * row_pitch(args) + row_bytes);
    wait_for_earlier_kernels();
    RS_NO_UNROLL
    for (u32 offset = start - start % VECTOR_BYTES + thread_index() * VECTOR_BYTES; offset < end;
         offset += block_size() * VECTOR_BYTES) {
      stage_vector(source, args, offset, fetches_ahead,
                   staging + (tile->top_smem + offset - start));
    }
    return;
  }
  const u32 own_row = divide_small(thread_index(), args->windows_reciprocal);
  const u32 window =
      computed_now((thread_index() - own_row * args->windows_per_row) * VECTOR_BYTES);
  u32 row = computed_now(own_row < args->rows_per_iteration ? tile->top + own_row : bottom);
  wait_for_earlier_kernels();
  RS_NO_UNROLL
  for (; row < bottom; row += args->rows_per_iteration) {
    const offsets at = locate_row(args, row, tile->origin, tile->origin_smem);
    const i32 ahead = (i32)(window - at.of[IN_SOURCE] % VECTOR_BYTES);
    if (ahead < (i32)row_bytes) {
      stage_vector(source, args, at.of[IN_SOURCE] + ahead, fetches_ahead,
                   staging + (at.of[IN_STAGING] + ahead));
    }
  }
}

RS_FUNCTION storing_thread prepare_to_store(const transposing_args* args, const matrix_tile* tile) {
  const bool wraps = args->wrapped_slots_per_line != 0;
  storing_thread own;
  own.corner = locate_row(args, tile->first_row, tile->origin, tile->origin_smem);
  own.corner_smem = computed_now(own.corner.of[IN_STAGING]);
  own.corner.of[IN_DESTINATION] =
      tile->origin.of[IN_DESTINATION] + tile->first_row * DESTINATION_SIZE;
  const u32 carries = divide_by(tile->first_row, args->rows.axes[1].by_earlier_axes);
  own.past_carry = tile->first_row + (CARRIES_ABOVE - carries) * args->carry_period;

  const i32 far = 1 << 20;  // Counts far past the tile are cut short.
  const u32 below = wraps ? tile->columns * args->row_count : args->row_count - tile->first_row;
  own.lowest = -min((i32)tile->first_row, far) * DESTINATION_SIZE;
  own.highest = (i32)computed_now((u32)(min((i32)below, far) * DESTINATION_SIZE));

  // Runs of `side_by_side` threads are dealt to the lines in turn.
  const u32 run = divide_small(thread_index(), args->side_by_side_reciprocal);
  const u32 in_run = thread_index() - run * args->side_by_side;
  const u32 runs_above = divide_small(run, args->lines_reciprocal);
  const u32 line = run - runs_above * args->lines;
  const u32 slot = runs_above * args->side_by_side + in_run + line * args->wrapped_slots_per_line;
  // With 4 lanes, slots two apart start in one bank, so each pair starts a row further down.
  // With 4 slots side by side a warp has 8 columns, whose banks must be twice as far apart.
  own.swizzle = LANES != 4 ? slot : args->side_by_side == 4 ? slot & 2 : slot / 2;
  own.column = thread_index() >= args->storing_threads ? tile->columns : (wraps ? 0 : line);
  own.bytes = computed_now(slot * VECTOR_BYTES);
  own.at = locate_in(&args->columns, tile->first_column + own.column, own.corner);
  own.at.of[IN_DESTINATION] = computed_now(own.at.of[IN_DESTINATION]);
  return own;
}

// The slot that starts `first` elements below the corner.
RS_FUNCTION uint4 gather_down(RS_LOCAL const u8* staging, RS_GLOBAL const u8* values,
                              const transposing_args* args, const storing_thread* own, bool carries,
                              u32 first) {
  const int per_word = LANES < 4 ? LANES : LANES / 4;
  const u32 top = own->corner_smem + own->column * column_step(args) + first * row_pitch(args) -
                  (carries ? CARRIES_ABOVE * args->carry_smem_step : 0);
  u32 lanes[LANES];
  u32 passed[LANES];
  u32 smem_offsets[LANES];
  EACH_LANE {
    lanes[i] = (LANES < 4 ? 0 : (i / per_word + own->swizzle) % 4 * per_word) + i % per_word;
    passed[i] =
        carries ? multiply_high(own->past_carry + first + lanes[i], args->carry_reciprocal) : 0;
    smem_offsets[i] = top + lanes[i] * row_pitch(args) + passed[i] * args->carry_smem_step;
  }
  if (SOURCE_SIZE == 16) return *(RS_LOCAL const uint4*)(staging + smem_offsets[0]);
  u64 bits[LANES];
  EACH_LANE bits[i] = read_staged(staging + smem_offsets[i]);
  if (CONVERSION != CONVERSION_NONE) {
    const element_args* op = &args->common.element;
    channel_lookup lookup;
    lookup.table = values;
    lookup.channel[0] = own->at.of[IN_CHANNELS];
    if (op->affine == AFFINE_PER_ELEMENT) {
      const u32 down = args->rows.axes[0].step.of[IN_CHANNELS];
      const u32 channel =
          lookup.channel[0] + first * down - (carries ? CARRIES_ABOVE * args->carry_channels : 0);
      EACH_LANE {
        lookup.channel[i] =
            min(channel + lanes[i] * down + passed[i] * args->carry_channels, op->last_channel);
      }
    }
    convert_lanes(bits, op, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
  }
  return LANES < 4 ? pack_lanes(bits) : unswizzle(pack_lanes(bits), own->swizzle);
}

RS_FUNCTION void store_columns(RS_GLOBAL u8* destination, RS_GLOBAL const u8* values,
                               const transposing_args* args, const matrix_tile* tile,
                               storing_thread own, bool carries, RS_LOCAL const u8* staging) {
  RS_NO_UNROLL
  for (u32 iteration = 1; own.column < tile->columns; ++iteration) {
    // From the tile's first row, and so negative if the slot starts above that.
    const i32 start = (i32)(own.bytes - own.at.of[IN_DESTINATION] % SECTOR_BYTES);
    if (start + VECTOR_BYTES > own.lowest && start < own.highest) {
      // A sector is added so that the division is unsigned.
      const u32 first =
          (u32)(start + SECTOR_BYTES) / DESTINATION_SIZE - SECTOR_BYTES / DESTINATION_SIZE;
      store_bytes(destination + (own.at.of[IN_DESTINATION] + (u32)start),
                  gather_down(staging, values, args, &own, carries, first), own.lowest - start,
                  own.highest - start);
    }
    if (iteration == args->iterations) return;
    own.column += args->lines_per_iteration;
    own.bytes += args->bytes_per_iteration;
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
  if (args->carry_period != 0) {
    store_columns(destination, values, args, &tile, own, true, staging);
  } else {
    store_columns(destination, values, args, &tile, own, false, staging);
  }
}
