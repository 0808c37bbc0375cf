// Writes a layer's staged results, whose lines are in the destination's order.

RS_FUNCTION u32 line_smem(arguments args, u32 line) {
  return line * args->line_vectors.value * VECTOR_BYTES;
}

// From any byte. The vectors around it are read too.
RS_FUNCTION uint4 staged_vector(RS_LOCAL const u8* line, i32 start) {
  RS_LOCAL const uint4* from = (RS_LOCAL const uint4*)(line + (start & -VECTOR_BYTES));
  return shift_bytes(from[0], from[1], start);
}

RS_FUNCTION void unload_elements(arguments args, RS_LOCAL const u8* smem, u32 first, u32 length,
                                 RS_GLOBAL u8* line) {
  const i64 stride = args->axes[args->transposes].destination_stride;
  const bool widens = DESTINATION_SIZE == 4 && args->is_float64;
  RS_NO_UNROLL
  for (u32 i = first; i < min(first + VECTOR_BYTES / DESTINATION_SIZE, length); ++i) {
    const u64 bits = load_shared(smem + i * DESTINATION_SIZE, DESTINATION_SIZE);
    store_element(line + i * stride,
                  widens ? bits_of_double((double)float_from_bits((u32)bits)) : bits,
                  widens ? 8 : DESTINATION_SIZE, args->is_unaligned);
  }
}

RS_FUNCTION void unload(arguments args, const tile_place* at, RS_LOCAL const u8* results,
                        RS_GLOBAL u8* destination) {
  const u32 lines = args->transposes ? at->columns : at->rows;
  const u32 length = args->transposes ? at->rows : at->columns;
  const i32 bytes = (i32)result_bytes(length);
  const i64 stride = args->axes[args->transposes ? 0 : 1].destination_stride;
  destination = summed_once(destination + at->destination);
  if (args->store == MOVE_ELEMENTS) {
    RS_NO_UNROLL
    for (u32 item = thread_index(); item < lines * args->line_vectors.value; item += block_size()) {
      const two_digits place = split(item, args->line_vectors);
      unload_elements(args, results + line_smem(args, place.slow),
                      place.fast * (VECTOR_BYTES / DESTINATION_SIZE), length,
                      destination + place.slow * stride);
    }
    return;
  }
  // Lines that are a multiple of VECTOR_BYTES apart are aligned alike, so a thread takes those.
  const u32 apart =
      divide_by(block_size() - 1, args->line_vectors.by) / VECTOR_BYTES * VECTOR_BYTES +
      VECTOR_BYTES;
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < min(lines, apart) * args->line_vectors.value;
       item += block_size()) {
    const two_digits place = split(item, args->line_vectors);
    RS_GLOBAL u8* line = destination + place.slow * stride;
    const i32 start = (i32)(place.fast * VECTOR_BYTES + (0 - low_bits_of(line)) % VECTOR_BYTES);
    if (start + VECTOR_BYTES > bytes) continue;
    RS_LOCAL const u8* smem = results + line_smem(args, place.slow);
    line += start;
    RS_NO_UNROLL
    for (u32 i = place.slow; i < lines;
         i += apart, line += apart * stride, smem += line_smem(args, apart))
      store_vector(line, staged_vector(smem, start));
  }
  // A thread takes one byte of each end, so that an end is one request to the second-level cache.
  // `store_bytes`, which serves a vector in one thread's registers, makes up to four.
  RS_NO_UNROLL
  for (u32 item = thread_index(); item < min(lines, (u32)VECTOR_BYTES) * VECTOR_BYTES;
       item += block_size()) {
    const u32 first = item / VECTOR_BYTES;
    RS_GLOBAL u8* line = destination + first * stride;
    RS_LOCAL const u8* smem = results + line_smem(args, first);
    const i32 head = min((i32)((0 - low_bits_of(line)) % VECTOR_BYTES), bytes);
    const i32 early = item % VECTOR_BYTES;
    const i32 late = head + ((bytes - head) & -VECTOR_BYTES) + early;
    RS_NO_UNROLL
    for (u32 i = first; i < lines;
         i += VECTOR_BYTES, line += VECTOR_BYTES * stride, smem += line_smem(args, VECTOR_BYTES)) {
      if (early < head) line[early] = smem[early];
      if (late < bytes) line[late] = smem[late];
    }
  }
}
