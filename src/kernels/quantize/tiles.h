// Finds a tile, and brings it to shared memory.

enum {
  SHIFTED_LOADS = 8,
  WINDOW_WORDS = 5  // Those that hold a vector at any address.
};

// Of one layer. Beyond the end of a short block, it has no rows.
typedef struct {
  i64 source;
  i64 destination;
  i64 scales;
  i64 zeros;
  i64 maxima;
  u32 columns;
  u32 rows;
  u32 parts;  // Zero at the start of its blocks.
} tile_place;

// Returns the tile's extent along the axis.
RS_FUNCTION u32 follow_axis(RS_GLOBAL const tile_axis* axis, u32 number, tile_place* at) {
  const u32 group = split(divide_by(number, axis->which_group.below), axis->which_group.count).fast;
  const u32 part = split(divide_by(number, axis->which_part.below), axis->which_part.count).fast;
  const i64 within = (i64)((u64)part * axis->part);
  const i64 start = group * axis->group + within;
  const i64 block = (i64)((u64)group * axis->blocks_in_tile);
  const i64 in_narrow = FOUR_BITS ? start >> axis->is_packed : start;
  at->source += (WIDENS ? in_narrow : start) * axis->source_stride;
  at->destination += (WIDENS ? start : in_narrow) * axis->destination_stride;
  if (FOUR_BITS) at->zeros += block * axis->zero_stride;
  at->scales += block * axis->scale_stride;
  if (!WIDENS) at->maxima += block * axis->maxima_stride;
  at->parts |= part;
  return (u32)max(min(min(axis->extent - start, axis->group - within), (i64)axis->part), (i64)0);
}

RS_FUNCTION tile_place locate(arguments args, u32 number) {
  tile_place at = {args->source_origin,
                   args->destination_origin,
                   args->scales_origin,
                   args->zeros.origin,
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

RS_FUNCTION u32 row_smem(arguments args, u32 row) {
  return row * args->row_vectors.value * VECTOR_BYTES + row / ITEM_SLOTS * args->row_padding;
}

// What lies beyond the array becomes zeros, which change no maximum.
RS_FUNCTION void gather_vector(arguments args, const tile_place* at, RS_GLOBAL const u8* source,
                               two_digits place, RS_LOCAL u8* tile) {
  RS_LOCAL u8* smem = tile + row_smem(args, place.slow) + place.fast * VECTOR_BYTES;
  *(RS_LOCAL uint4*)smem = make_vector(0, 0, 0, 0);
  if (place.slow >= at->rows) return;
  const u32 first = place.fast * (VECTOR_BYTES / SOURCE_SIZE);
  const u32 end = min(first + VECTOR_BYTES / SOURCE_SIZE, source_bytes(at->columns) / SOURCE_SIZE);
  const i64 stride = args->axes[0].source_stride;
  source += at->source + place.slow * args->axes[1].source_stride + first * stride;
  const bool narrows = SOURCE_SIZE == 4 && args->is_float64;
  RS_NO_UNROLL
  for (u32 i = first; i < end; ++i, source += stride, smem += SOURCE_SIZE) {
    const u64 bits = load_element(source, narrows ? 8 : SOURCE_SIZE, args->is_unaligned);
    store_shared(smem, narrows ? bits_of_float((float)double_from_bits(bits)) : bits, SOURCE_SIZE);
  }
}

// A vector of a track: its row and its place in that, and where it comes from and goes to.
typedef struct {
  two_digits place;
  i64 offset;
  u32 smem_offset;
} track;

RS_FUNCTION track track_at(arguments args, i64 origin, u32 row, u32 vector) {
  const track at = {{row, vector},
                    origin + row * args->axes[1].source_stride + vector * VECTOR_BYTES,
                    row_smem(args, row) + vector * VECTOR_BYTES};
  return at;
}

RS_FUNCTION void advance(track* at, const track* step, u32 count) {
  at->place.slow += count * step->place.slow;
  at->place.fast += count * step->place.fast;
  at->offset += count * step->offset;
  at->smem_offset += count * step->smem_offset;
}

RS_FUNCTION bool is_within(two_digits place, u32 rows, u32 vectors) {
  return (place.slow < rows) & (place.fast < vectors);
}

// Reading words leaves less to shift than reading aligned vectors would.
RS_FUNCTION uint4 vector_from(const u32* words, u32 skipped_bytes) {
  const u32 bits = 8 * skipped_bytes;
  return make_vector(funnel_right(words[0], words[1], bits), funnel_right(words[1], words[2], bits),
                     funnel_right(words[2], words[3], bits),
                     funnel_right(words[3], words[4], bits));
}

RS_FUNCTION bool has_window(arguments args, i64 offset) {
  return offset >= args->first_window && offset <= args->last_window;
}

// How many of the next few vectors of a track are whole, and can be read by their windows.
RS_FUNCTION u32 count_windows(arguments args, const track* next, const track* step, u32 rows,
                              u32 vectors) {
  if (!is_within(next->place, rows, vectors) || !has_window(args, next->offset)) return 0;
  const u32 left = step->place.slow != 0 ? rows - next->place.slow : vectors - next->place.fast;
  u32 last = min(divide_by(left - 1, args->tracks.by_step), (u32)SHIFTED_LOADS - 1);
  RS_NO_UNROLL
  while (!has_window(args, next->offset + last * step->offset)) --last;
  return last + 1;
}

RS_FUNCTION void load_shifted(RS_GLOBAL const u8* from, const track* step, u32 count,
                              RS_LOCAL u8* smem) {
  const u32 skip = low_bits_of(from);
  u32 words[SHIFTED_LOADS][WINDOW_WORDS];
  RS_UNROLL
  for (u32 i = 0; i < SHIFTED_LOADS; ++i, from = summed_once(from + step->offset))
    load_window(i < count, from, words[i]);
  RS_UNROLL
  for (u32 i = 0; i < SHIFTED_LOADS; ++i) {
    const uint4 vector = vector_from(words[i], skip + i * (u32)step->offset);
    if (i < count) *(RS_LOCAL uint4*)(smem + i * step->smem_offset) = vector;
  }
}

RS_FUNCTION void load_layer(arguments args, const tile_place* at, RS_GLOBAL const u8* source,
                            RS_LOCAL u8* smem) {
  const u32 vectors = args->load == MOVE_ELEMENTS ? 0 : source_bytes(at->columns) / VECTOR_BYTES;
  const track step = track_at(args, 0, args->tracks.row_step, args->tracks.vector_step);
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < args->tracks.count; item += block_size()) {
    const two_digits first = split(item, args->tracks.width);
    track next = track_at(args, at->source, first.slow, first.fast);
    if (args->load == MOVE_ALIGNED) {
      RS_NO_UNROLL
      for (; is_within(next.place, at->rows, vectors); advance(&next, &step, 1))
        start_staging(true, smem + next.smem_offset, source + next.offset, 0);
    }
    RS_NO_UNROLL
    while (is_within(next.place, args->axes[1].part, args->row_vectors.value)) {
      const u32 count = count_windows(args, &next, &step, at->rows, vectors);
      if (count == 0) {
        gather_vector(args, at, source, next.place, smem);
      } else {
        load_shifted(source + next.offset, &step, count, smem + next.smem_offset);
      }
      advance(&next, &step, max(count, 1U));
    }
  }
}
