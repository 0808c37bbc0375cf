// Unpacks a tile:
//
// 1. Its bytes go to shared memory as they are, in aligned vectors. Modulo 16, each lies there as
//    it does in the source.
// 2. Each thread follows tracks of samples, which it picks out, converts and stores. Consecutive
//    threads start at numbers that are neighbours in the destination.
//
// A step along a track passes whole words of whole groups, so the same shifts pick all its samples.

RS_FUNCTION void stage_bytes(const packing_args* args, const packed_tile* at,
                             RS_GLOBAL const u8* bytes, u32 lead, RS_LOCAL u8* smem) {
  const unpacking_args* how = &args->unpacking;
  const i64 stride = args->columns.byte_stride;
  const u32 runs = how->is_one_run ? 1 : at->rows;
  const i32 length = (i32)((at->columns >> how->sample_shift) * args->group_bytes +
                           (at->rows - runs) * args->rows.smem_stride);
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < runs * how->run_vectors.value; item += block_size()) {
    const two_digits place = split(item, how->run_vectors);
    const u32 start = lead + place.slow * args->rows.smem_stride;
    const i32 first = (i32)(place.fast * VECTOR_BYTES - start % VECTOR_BYTES);
    const i64 run = at->bytes + place.slow * args->rows.byte_stride;
    if (first >= length) continue;
    if (run + first >= how->first_vector && run + first <= how->last_vector) {
      start_staging(true, smem + (start + first), bytes + (run + first), 1);
      continue;
    }
    RS_NO_UNROLL
    for (i32 i = max(first, 0); i < min(first + VECTOR_BYTES, length); ++i)
      smem[start + i] = bytes[run + i * stride];
  }
}

RS_FUNCTION void store_numbers(const packing_args* args, const u64* bits, u32 count,
                               RS_GLOBAL u8* to) {
  const u32 size = args->element.destination_size;
  const i64 step = args->unpacking.number_step;
#define STORE_NUMBERS(size) \
  EACH_LANE if ((u32)i < count) store_element(to + i * step, bits[i], size, false)
  if (args->is_unaligned || (CONVERSION == CONVERSION_WIDE && size > 4)) {
    EACH_LANE {
      if ((u32)i >= count) break;
      store_element(to + i * step, bits[i], min(size, (u32)8), args->is_unaligned);
      if (size == 16) store_element(to + i * step + 8, 0, 8, args->is_unaligned);
    }
  } else if (size == 4) {
    STORE_NUMBERS(4);
  } else if (size == 2) {
    STORE_NUMBERS(2);
  } else {
    STORE_NUMBERS(1);
  }
#undef STORE_NUMBERS
}

RS_FUNCTION void follow_track(const packing_args* args, const packed_tile* at, u32 row, u32 column,
                              RS_LOCAL const u8* smem, u32 lead, RS_GLOBAL const u8* table,
                              RS_GLOBAL u8* numbers) {
  const unpacking_args* how = &args->unpacking;
  sample_args place = args->places[0];
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 s = 1; s < MOST_GROUP_SAMPLES && s < args->samples; ++s) {
    if (s == (column & (args->samples - 1))) place = args->places[s];
  }
  const u32 group =
      lead + row * args->rows.smem_stride + (column >> how->sample_shift) * args->group_bytes;
  const u32 picks = place.picks + group % 4 * 0x1111;
  smem += group - group % 4;
  numbers += at->numbers + row * args->rows.number_stride + column * args->columns.number_stride;
  u32 channel =
      at->channel + row * args->rows.channel_stride + column * args->columns.channel_stride;
  const u32 room = how->steps_down ? at->rows - row : at->columns - column;
  RS_NO_UNROLL
  for (i32 left = (i32)divide_by(room - 1, how->by_step) + 1; left > 0; left -= LANES) {
    channel_lookup lookup;
    lookup.table = table;
    u64 bits[LANES];
    EACH_LANE {
      const u32 index = min(i, left - 1);
      RS_LOCAL const u32* words = (RS_LOCAL const u32*)(smem + index * how->smem_step);
      const u32 word = pick_bytes(words[0], words[1], picks);
      const u32 sample =
          (word >> place.shifts[0] & place.masks[0]) | (word >> place.shifts[1] & place.masks[1]);
      bits[i] = (sample ^ how->sign) - how->sign;
      lookup.channel[i] = channel + index * how->channel_step;
    }
    convert_lanes(bits, &args->element, args->element.source_size, args->element.destination_size,
                  &lookup);
    store_numbers(args, bits, left, numbers);
    smem += LANES * how->smem_step;
    numbers += LANES * how->number_step;
    channel += LANES * how->channel_step;
  }
}

RS_FUNCTION void unpack_tile(RS_GLOBAL const u8* bytes, RS_GLOBAL u8* numbers,
                             RS_GLOBAL const u8* table, const packing_args* args,
                             RS_LOCAL u8* smem) {
  const packed_tile at = find_packed_tile(args);
  const u32 lead = (u32)at.bytes % VECTOR_BYTES;
  wait_for_earlier_kernels();
  stage_bytes(args, &at, bytes, lead, smem);
  finish_staging();
  block_barrier();
  RS_NO_UNROLL
  for (u32 track = thread_index(); track < args->unpacking.tracks; track += block_size()) {
    const two_digits first = split(track, args->unpacking.side_by_side);
    const u32 row = args->transposes ? first.fast : first.slow;
    const u32 column = args->transposes ? first.slow : first.fast;
    if (row < at.rows && column < at.columns)
      follow_track(args, &at, row, column, smem, lead, table, numbers);
  }
}
