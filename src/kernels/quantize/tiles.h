// Finds a tile, and moves it between memory and shared memory.

enum {
  WIDENS = SOURCE_SIZE == 1,
  LANES = VECTOR_BYTES / (WIDENS ? DESTINATION_SIZE : SOURCE_SIZE),
  SHIFTED_LOADS = 4
};

typedef RS_GLOBAL const quantize_args* arguments;

// Of one layer. Beyond the end of a short block, it has no rows.
typedef struct {
  i64 source;
  i64 destination;
  i64 scales;
  i64 maxima;
  u32 columns;
  u32 rows;
  u32 parts;  // Zero at the start of its blocks.
} tile_place;

// A number in a mixed radix.
typedef struct {
  u32 slow;
  u32 fast;
} two_digits;

RS_FUNCTION two_digits split(u32 number, known_count radix) {
  two_digits digits;
  digits.slow = divide_by(number, radix.by);
  digits.fast = number - digits.slow * radix.value;
  return digits;
}

// Returns the tile's extent along the axis.
RS_FUNCTION u32 follow_axis(RS_GLOBAL const tile_axis* axis, u32 number, tile_place* at) {
  const u32 group = split(divide_by(number, axis->which_group.below), axis->which_group.count).fast;
  const u32 part = split(divide_by(number, axis->which_part.below), axis->which_part.count).fast;
  const i64 within = (i64)((u64)part * axis->part);
  const i64 start = group * axis->group + within;
  const i64 block = (i64)((u64)group * axis->blocks_in_tile);
  at->source += start * axis->source_stride;
  at->destination += start * axis->destination_stride;
  at->scales += block * axis->scale_stride;
  if (!WIDENS) at->maxima += block * axis->maxima_stride;
  at->parts |= part;
  return (u32)max(min(min(axis->extent - start, axis->group - within), (i64)axis->part), (i64)0);
}

RS_FUNCTION tile_place locate(arguments args, u32 number) {
  tile_place at = {args->source_origin,
                   args->destination_origin,
                   args->scales_origin,
                   args->maxima_origin,
                   0,
                   0,
                   0};
  at.columns = follow_axis(args->axes, number, &at);
  at.rows = follow_axis(args->axes + 1, number, &at);
  RS_NO_UNROLL
  for (u32 i = 2; i < args->rank; ++i) at.rows *= follow_axis(args->axes + i, number, &at);
  return at;
}

RS_FUNCTION u32 row_cell(arguments args, u32 row) {
  return row * args->row_vectors.value * VECTOR_BYTES + row / ITEM_SLOTS * args->row_padding;
}

// What lies beyond the array becomes zeros, which change no maximum.
RS_FUNCTION void gather_vector(arguments args, const tile_place* at, RS_GLOBAL const u8* source,
                               two_digits place, RS_LOCAL u8* cells) {
  RS_LOCAL u8* cell = cells + row_cell(args, place.slow) + place.fast * VECTOR_BYTES;
  *(RS_LOCAL uint4*)cell = make_vector(0, 0, 0, 0);
  if (place.slow >= at->rows) return;
  const u32 first = place.fast * (VECTOR_BYTES / SOURCE_SIZE);
  const u32 end = min(first + VECTOR_BYTES / SOURCE_SIZE, at->columns);
  const i64 stride = args->axes[0].source_stride;
  source += at->source + place.slow * args->axes[1].source_stride + first * stride;
  const bool narrows = SOURCE_SIZE == 4 && args->is_float64;
  RS_NO_UNROLL
  for (u32 i = first; i < end; ++i, source += stride, cell += SOURCE_SIZE) {
    const u64 bits = load_element(source, narrows ? 8 : SOURCE_SIZE, args->is_unaligned);
    store_cell(cell, narrows ? bits_of_float((float)double_from_bits(bits)) : bits, SOURCE_SIZE);
  }
}

// A vector of a strand: its row and its place in that, and where it comes from and goes to.
typedef struct {
  two_digits place;
  i64 offset;
  u32 cell;
} strand;

RS_FUNCTION strand strand_at(arguments args, i64 origin, u32 row, u32 vector) {
  const strand at = {{row, vector},
                     origin + row * args->axes[1].source_stride + vector * VECTOR_BYTES,
                     row_cell(args, row) + vector * VECTOR_BYTES};
  return at;
}

RS_FUNCTION void advance(strand* at, const strand* step) {
  at->place.slow += step->place.slow;
  at->place.fast += step->place.fast;
  at->offset += step->offset;
  at->cell += step->cell;
}

RS_FUNCTION bool is_within(two_digits place, u32 rows, u32 vectors) {
  return place.slow < rows && place.fast < vectors;
}

RS_FUNCTION void load_shifted(arguments args, const tile_place* at, RS_GLOBAL const u8* source,
                              strand* next, const strand* step, u32 vectors, RS_LOCAL u8* cells) {
  two_digits place = next->place;
  uint4 low[SHIFTED_LOADS];
  uint4 high[SHIFTED_LOADS];
  u32 targets[SHIFTED_LOADS];  // A cell, and in its low bits the bytes to skip.
  u32 gathered = 0;
  RS_UNROLL
  for (u32 i = 0; i < SHIFTED_LOADS; ++i, advance(next, step)) {
    const i64 window = next->offset & ~(i64)(VECTOR_BYTES - 1);
    targets[i] = next->cell | ((u32)next->offset & (VECTOR_BYTES - 1));
    if (is_within(next->place, at->rows, vectors) && window >= args->source_begin &&
        window <= args->source_end - 2 * VECTOR_BYTES) {
      low[i] = load_tile_vector(source + window, 0);
      high[i] = load_tile_vector(source + window + VECTOR_BYTES, 0);
    } else {
      gathered |= 1 << i;
    }
  }
  RS_UNROLL
  for (u32 i = 0; i < SHIFTED_LOADS; ++i) {
    if ((gathered >> i & 1) != 0) continue;
    *(RS_LOCAL uint4*)(cells + (targets[i] & ~(VECTOR_BYTES - 1))) =
        shift_bytes(low[i], high[i], targets[i]);
  }
  RS_NO_UNROLL
  for (; gathered != 0 && is_within(place, args->axes[1].part, args->row_vectors.value);
       gathered >>= 1) {
    if ((gathered & 1) != 0) gather_vector(args, at, source, place, cells);
    place.slow += step->place.slow;
    place.fast += step->place.fast;
  }
}

RS_FUNCTION void load_layer(arguments args, const tile_place* at, RS_GLOBAL const u8* source,
                            RS_LOCAL u8* cells) {
  const u32 vectors = args->load == MOVE_ELEMENTS ? 0 : at->columns * SOURCE_SIZE / VECTOR_BYTES;
  const strand step = strand_at(args, 0, args->strands.row_step, args->strands.vector_step);
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < args->strands.count; item += block_size()) {
    const two_digits first = split(item, args->strands.width);
    strand next = strand_at(args, at->source, first.slow, first.fast);
    if (args->load == MOVE_ALIGNED) {
      RS_NO_UNROLL
      for (; is_within(next.place, at->rows, vectors); advance(&next, &step))
        start_staging(true, cells + next.cell, source + next.offset, 0);
    }
    RS_NO_UNROLL
    while (is_within(next.place, args->axes[1].part, args->row_vectors.value))
      load_shifted(args, at, source, &next, &step, vectors, cells);
  }
}

RS_FUNCTION u32 line_cell(arguments args, u32 line) {
  return line * (args->line_vectors.value - 1) * VECTOR_BYTES;
}

// Writes staged results, whose lines are in the destination's order.
RS_FUNCTION void unload(arguments args, const tile_place* at, RS_LOCAL const u8* results,
                        RS_GLOBAL u8* destination) {
  const u32 lines = args->transposes ? at->columns : at->rows;
  const u32 length = args->transposes ? at->rows : at->columns;
  const i64 line_stride = args->axes[args->transposes ? 0 : 1].destination_stride;
  for (u32 item = thread_index(); item < lines * args->line_vectors.value; item += block_size()) {
    const two_digits place = split(item, args->line_vectors);
    const i64 line = at->destination + place.slow * line_stride;
    RS_LOCAL const u8* cell = results + line_cell(args, place.slow) + place.fast * VECTOR_BYTES;
    if (args->store == MOVE_SHIFTED) {
      const u32 skip = (0 - (u32)line) & (VECTOR_BYTES - 1);
      const i32 start = (i32)(place.fast * VECTOR_BYTES + skip) - VECTOR_BYTES;
      RS_LOCAL const uint4* vectors = (RS_LOCAL const uint4*)cell;
      store_bytes(destination + line + start, shift_bytes(vectors[-1], vectors[0], skip), -start,
                  (i32)(length * DESTINATION_SIZE) - start);
      continue;
    }
    const i64 stride = args->axes[args->transposes].destination_stride;
    const bool widens = DESTINATION_SIZE == 4 && args->is_float64;
    const u32 first = place.fast * (VECTOR_BYTES / DESTINATION_SIZE);
    const u32 end = min(first + VECTOR_BYTES / DESTINATION_SIZE, length);
    RS_NO_UNROLL
    for (u32 i = first; i < end; ++i, cell += DESTINATION_SIZE) {
      const u64 bits = load_cell(cell, DESTINATION_SIZE);
      store_element(destination + line + i * stride,
                    widens ? bits_of_double((double)float_from_bits((u32)bits)) : bits,
                    widens ? 8 : DESTINATION_SIZE, args->is_unaligned);
    }
  }
}
