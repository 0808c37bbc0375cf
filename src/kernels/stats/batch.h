// Finds and loads a thread's next batch. A variant is named by SIZE, the bytes of an element, and
// COLUMNS.

enum {
  LOAD_BYTES = COLUMNS ? (int)COLUMN_VECTOR_BYTES : (int)ROW_VECTOR_BYTES,
  LOAD_WORDS = LOAD_BYTES / 4,
  LOAD_ELEMENTS = LOAD_BYTES / SIZE,
  LOADS = (int)BATCH_WORDS / LOAD_WORDS,
  LANES = COLUMNS ? LOAD_ELEMENTS : 1,
  // Element `i` of a lane is element `i * LANES + lane` of the batch.
  LANE_ELEMENTS = LOADS * LOAD_ELEMENTS / LANES
};

typedef struct {
  u32 words[BATCH_WORDS];
  u64 missing;  // A bit for each element that is not the accumulator's. Its value means nothing.
} batch;

RS_FUNCTION u64 element_bits(const batch* in, u32 element) {
  const u32 word = in->words[element * SIZE / 4];
  if (SIZE == 8) return word | (u64)in->words[(element * 2 + 1) % BATCH_WORDS] << 32;
  if (SIZE == 4) return word;
  return (word >> (element * SIZE % 4 * 8)) & (SIZE == 2 ? 0xffff : 0xff);
}

RS_FUNCTION bool is_present(const batch* in, u32 element) {
  return ((u32)(in->missing >> (element & 32)) & (1U << (element & 31))) == 0;
}

RS_FUNCTION u64 quotient(const stats_args* args, u64 number, stats_axis axis) {
  if (args->huge) return number / axis.count;
  return divide((u32)number, axis.multiplier, axis.shift);
}

RS_FUNCTION i64 offset_of(const stats_args* args, RS_LOCAL const stats_axis* axes, u32 rank,
                          u64 number) {
  if (rank == 0) return 0;
  i64 offset = 0;
  RS_NO_UNROLL
  for (u32 i = 0; i + 1 < rank; ++i) {
    const stats_axis axis = axes[i];
    const u64 rest = quotient(args, number, axis);
    offset += (i64)(number - rest * axis.count) * axis.stride;
    number = rest;
  }
  return offset + (i64)number * axes[rank - 1].stride;
}

// How many elements lie between the start of a run and the aligned vector that holds it.
RS_FUNCTION u32 head_of(const stats_args* args, i64 run) {
  return args->gathers ? 0 : ((u32)run & (LOAD_BYTES - 1)) / SIZE;
}

typedef struct {
  i64 offset;
  i64 first;  // The index in its run of the vector's first element. It may be negative.
} vector_place;

RS_FUNCTION vector_place find_vector(const stats_args* args, RS_LOCAL const stats_axis* axes,
                                     i64 origin, u64 column, u64 step) {
  u64 vector = step;
  if (args->reduced_rank != 0) {
    const u64 run = quotient(args, step, args->run_steps);
    vector -= run * args->run_steps.count;
    origin += offset_of(args, axes, args->reduced_rank, run);
  }
  if (COLUMNS) vector = vector * args->width + column;
  vector_place at;
  at.first = (i64)vector * LOAD_ELEMENTS - head_of(args, origin);
  at.offset = origin + at.first * args->run_stride;
  return at;
}

RS_FUNCTION void load_into(batch* in, u32 load, RS_GLOBAL const u8* from) {
  u32* words = in->words + load * LOAD_WORDS;
  if (COLUMNS) {
    const uint2 pair = load_pair(from);
    words[0] = pair.x;
    words[1] = pair.y;
  } else {
    const uint4 vector = load_quad(from);
    words[0] = vector.x;
    words[1] = vector.y;
    words[2] = vector.z;
    words[3] = vector.w;
  }
}

// Reads only the elements that are present, a piece of each vector at a time.
RS_FUNCTION void gather(batch* in, RS_GLOBAL const u8* source, const stats_args* args,
                        const i64* offsets) {
  const u32 piece = args->misaligned ? 1 : (SIZE < 4 ? SIZE : 4);
  RS_NO_UNROLL
  for (u32 byte = 0; byte < LOAD_BYTES; byte += piece) {
    const u64 missing = in->missing >> (byte / SIZE);
    RS_GLOBAL const u8* from = source + (i64)(byte / SIZE) * args->run_stride + byte % SIZE;
    u32 pieces[LOADS];
    RS_UNROLL
    for (u32 load = 0; load < LOADS; ++load) {
      pieces[load] = 0;
      if (((missing >> (load * LOAD_ELEMENTS)) & 1) != 0) continue;
      RS_GLOBAL const u8* at = from + offsets[load];
      pieces[load] =
          piece == 1 ? *at : (SIZE == 2 ? *(RS_GLOBAL const u16*)at : *(RS_GLOBAL const u32*)at);
    }
    RS_UNROLL
    for (u32 word = 0; word < BATCH_WORDS; ++word) {
      const u32 next = (word + 1) % LOAD_WORDS == 0 ? pieces[word / LOAD_WORDS]
                                                    : in->words[(word + 1) % BATCH_WORDS];
      in->words[word] = piece == 4 ? next : funnel_right(in->words[word], next, piece * 8);
    }
  }
}

// For a batch that crosses the end of a run.
RS_FUNCTION void load_ragged(batch* in, RS_GLOBAL const u8* source, const stats_args* args,
                             RS_LOCAL const stats_axis* axes, i64 origin, u64 column, u64 step) {
  const u32 all = (1U << LOAD_ELEMENTS) - 1;
  i64 offsets[LOADS];
  bool gathers = args->gathers != 0;
  wait_for_earlier_kernels();
  RS_UNROLL
  for (u32 load = 0; load < LOADS; ++load, step += args->pace) {
    u32 missing = all;
    offsets[load] = 0;
    if (step < args->steps) {
      const vector_place at = find_vector(args, axes, origin, column, step);
      const i64 left = args->run_length - at.first;
      offsets[load] = at.offset;
      missing = 0;
      if (at.first < 0 || left < LOAD_ELEMENTS) {
        if (at.first < 0) missing = (1U << (u32)-at.first) - 1;
        if (left < LOAD_ELEMENTS) missing |= (all << (left < 0 ? 0 : (u32)left)) & all;
        if (at.offset < args->source_begin || at.offset + LOAD_BYTES > args->source_end) {
          gathers = gathers || missing != all;
        }
      }
    }
    in->missing |= (u64)missing << (load * LOAD_ELEMENTS);
    RS_UNROLL
    for (u32 word = 0; word < LOAD_WORDS; ++word) in->words[load * LOAD_WORDS + word] = 0;
    if (missing != all && !gathers) load_into(in, load, source + offsets[load]);
  }
  if (gathers) gather(in, source, args, offsets);
}

// For rows that are padded to whole batches. Ends are common there, so every thread does the same
// few steps whether it meets one or not. Fails beside the ends of the source.
RS_FUNCTION bool load_in_run(batch* in, RS_GLOBAL const u8* source, const stats_args* args,
                             vector_place at) {
  const u32 apart = args->pace * LOAD_BYTES;
  const i32 reach = LOADS * (i32)args->pace * LOAD_ELEMENTS;
  i32 left = args->run_length - at.first < reach ? (i32)(args->run_length - at.first) : reach;
  const i32 bytes = (left * SIZE + LOAD_BYTES - 1) & -LOAD_BYTES;
  if (at.offset < args->source_begin || at.offset + bytes > args->source_end) return false;
  wait_for_earlier_kernels();
  const u32 all = (1U << LOAD_ELEMENTS) - 1;
  RS_GLOBAL const u8* from = source + at.offset;
  in->missing = (1U << (at.first < 0 ? (u32)-at.first : 0)) - 1;
  RS_UNROLL
  for (u32 load = 0; load < LOADS; ++load, from += apart, left -= (i32)(apart / SIZE)) {
    RS_UNROLL
    for (u32 word = 0; word < LOAD_WORDS; ++word) in->words[load * LOAD_WORDS + word] = 0;
    if (left > 0) load_into(in, load, from);
    const u32 present = (u32)min(max(left, 0), (i32)LOAD_ELEMENTS);
    in->missing |= (u64)((all << present) & all) << (load * LOAD_ELEMENTS);
  }
  return true;
}

// Where a thread's last batch lay. Down columns the next is `ahead` further, until the run ends.
typedef struct {
  i64 offset;
  i64 room;  // Elements of the run after that batch, negative if it was not whole.
} trail;

// Loads the vectors of steps `step`, `step + pace` and so on.
RS_FUNCTION void load_batch(batch* in, trail* last, RS_GLOBAL const u8* source,
                            const stats_args* args, RS_LOCAL const stats_axis* axes, i64 origin,
                            u64 column, u64 step) {
  in->missing = 0;
  const i64 apart = (i64)args->pace * (COLUMNS ? (i64)args->width : 1) * LOAD_ELEMENTS;
  const i64 span = (LOADS - 1) * apart + LOAD_ELEMENTS;
  last->room = COLUMNS ? last->room - args->ahead : -1;
  if (last->room >= 0) {
    last->offset += args->ahead * SIZE;
  } else if (!COLUMNS && args->pace != args->down) {
    if (load_in_run(in, source, args, find_vector(args, axes, origin, column, step))) return;
  } else if (!args->gathers && span <= args->run_length) {
    const vector_place at = find_vector(args, axes, origin, column, step);
    last->offset = at.offset;
    if (at.first >= 0) last->room = args->run_length - at.first - span;
  }
  if (last->room < 0) {
    load_ragged(in, source, args, axes, origin, column, step);
    return;
  }
  RS_GLOBAL const u8* from = source + last->offset;
  wait_for_earlier_kernels();
  RS_UNROLL
  for (u32 load = 0; load < LOADS; ++load, from += apart * SIZE) load_into(in, load, from);
  // Columns have too few resident threads to keep the memory busy with loads alone. Holding the
  // next batch in registers is no faster on an H100.
  if (COLUMNS && last->room >= args->ahead) {
    from = source + last->offset + args->ahead * SIZE;
    RS_UNROLL
    for (u32 load = 0; load < LOADS; ++load, from += apart * SIZE) prefetch_line(from);
  }
}
