// What a block of the strip kernel reads, and how it brings that to shared memory.

#define EACH_CHANNEL RS_UNROLL for (int c = 0; c < CHANNELS; ++c)
#define EACH_OF_FOUR RS_UNROLL for (int i = 0; i < 4; ++i)

// A plane's word has a vector for each channel. An odd size keeps neighbours in different banks.
#define PLANE_WORD_BYTES ((CHANNELS | 1) * VECTOR_BYTES)

// What one block makes, and what it reads for that.
typedef struct {
  RS_LOCAL u8* shared;
  RS_LOCAL const frame_job* job;
  u32 image;  // Within the job.
  u32 left;   // In the destination.
  u32 top;
  u32 columns;
  u32 rows;
  u32 first_row;  // These rows of the block's are no margin.
  u32 end_row;
  u32 first_word;  // Of each source row.
  u32 words;
  u32 first_quad;  // Of the source's rows, or of those that are listed.
  u32 quads;
} strip;

RS_FUNCTION RS_LOCAL const uint4* column_weights_of(const frame_args* args, const strip* own,
                                                    u32 column) {
  return (RS_LOCAL const uint4*)(own->shared + args->memory.column_weights) +
         column * args->column_words;
}

RS_FUNCTION RS_LOCAL const uint4* row_weights_of(const frame_args* args, const strip* own,
                                                 u32 row) {
  return (RS_LOCAL const uint4*)(own->shared + args->memory.row_weights) + row * args->row_words;
}

// clang-format off
RS_FUNCTION u32 first_tap(u32 head) { return head & 0xffff; }
RS_FUNCTION u32 word_count(u32 head) { return head >> 16; }
// clang-format on

// The source's row that has this place in the walk.
RS_FUNCTION u32 source_row(const frame_args* args, const strip* own, u32 place) {
  RS_LOCAL const axis_rule* rule = &own->job->rows;
  u32 row = place;
  if (rule->skips_pixels) {
    // There are 1, 2, 4 or 6 taps.
    const u32 pixel = rule->most_taps == 6 ? place / 6 : place >> (rule->most_taps / 2);
    const u32 listed = pixel + rule->before;
    const u32 wanted = min(max(listed, own->top + own->first_row) - own->top, own->end_row - 1);
    row = first_tap(row_weights_of(args, own, wanted)->w) + (place - pixel * rule->most_taps);
  }
  return min(row, rule->extent - 1);
}

// The part of each source row that a block stages of one plane, or of its packed planes.
typedef struct {
  RS_GLOBAL const u8* first;  // In row 0.
  i64 row_stride;
  i64 begin;  // What may be read, from `first`.
  i64 end;
  u32 bytes;
  u32 row_shift;
  u32 staging;
  u32 pitch;
} staged_run;

RS_FUNCTION RS_LOCAL staged_run* run_at(const frame_args* args, const strip* own, u32 index) {
  return (RS_LOCAL staged_run*)(own->shared + args->memory.runs + index * STAGED_RUN_BYTES);
}

RS_FUNCTION void find_run(const frame_arrays* all, const strip* own, u32 index) {
  RS_LOCAL const frame_job* job = own->job;
  const u32 plane = job->is_reversed && index + 1 == job->staged_planes ? CHANNELS - 1 : index;
  const u32 word_bytes = job->packing == PACKING_PIXELS               ? 4 * CHANNELS
                         : job->packing == PACKING_I420 && plane != 0 ? 2
                                                                      : 4;
  const i64 offset = row_offset(job, plane, own->image, 0) + own->first_word * word_bytes;
  RS_LOCAL staged_run* run = run_at(all->args, own, index);
  run->first = origin_of(all, job, plane) + offset;
  run->row_stride = job->planes[plane].row_stride;
  run->begin = job->planes[plane].begin - offset;
  run->end = job->planes[plane].end - offset;
  run->bytes = own->words * word_bytes;
  run->row_shift = plane != 0 && job->is_yuv;
  run->pitch = job->staged_pitch;
  run->staging = all->args->memory.staging + (index * run->pitch << (all->args->quad_bits + 2));
}

// For a row at either end of an array: only the bytes from `begin` to `end` exist.
RS_FUNCTION void stage_with_care(RS_LOCAL u8* to, RS_GLOBAL const u8* from, i32 bytes, i32 begin,
                                 i32 end) {
  RS_NO_UNROLL
  for (i32 at = 0; at < bytes; at += STAGING_SUBGROUP * VECTOR_BYTES) {
    const bool is_inside = at >= begin && at + VECTOR_BYTES <= end;
    start_staging(is_inside, to + at, from + at, 1);
    if (is_inside) continue;
    RS_NO_UNROLL
    for (i32 byte = max(at, begin); byte < min(at + VECTOR_BYTES, end); ++byte)
      to[byte] = from[byte];
  }
}

// Starts to copy this thread's share of the aligned vectors around a row. Returns where the row's
// own bytes will start.
RS_FUNCTION u32 stage_row(const strip* own, staged_run run, u32 row, u32 place) {
  const i32 step = STAGING_SUBGROUP * VECTOR_BYTES;
  const i64 row_start = (row >> run.row_shift) * run.row_stride;
  const i32 lead = (i32)((low_bits_of(run.first) + (u32)row_start) % VECTOR_BYTES);
  const i32 share = (i32)(thread_index() % STAGING_SUBGROUP) * VECTOR_BYTES;
  const i64 offset = row_start + (share - lead);
  const u32 start = run.staging + place * run.pitch;
  RS_LOCAL u8* to = own->shared + start + share;
  RS_GLOBAL const u8* from = summed_once(run.first + offset);
  i32 bytes = (i32)run.bytes + lead - share;
  if (offset < run.begin || offset + (bytes + VECTOR_BYTES - 1) > run.end) {
    stage_with_care(to, from, bytes, (i32)max(run.begin - offset, (i64)0),
                    (i32)min(run.end - offset, (i64)(bytes + VECTOR_BYTES)));
  } else {
    RS_NO_UNROLL
    for (; bytes > 0; bytes -= 4 * step, to += 4 * step, from += 4 * step)
      EACH_OF_FOUR start_staging(bytes > i * step, to + i * step, from + i * step, 1);
  }
  return start + lead;
}

// Notes where each row of the chunk will start, or its number if it is not staged.
RS_FUNCTION void stage_chunk(const frame_args* args, const strip* own, u32 first_quad) {
  RS_LOCAL u32* starts = (RS_LOCAL u32*)(own->shared + args->memory.row_starts);
  const u32 runs = own->job->staged_planes;
  const bool is_leader = thread_index() % STAGING_SUBGROUP == 0;
  const u32 rows = 4 * min(own->quads - min(first_quad, own->quads), 1u << args->quad_bits);
  RS_NO_UNROLL
  for (u32 slot = thread_index() / STAGING_SUBGROUP; slot < rows;
       slot += block_size() / STAGING_SUBGROUP) {
    const u32 row = source_row(args, own, 4 * (own->first_quad + first_quad) + slot);
    if (runs == 0 && is_leader) starts[slot] = row;
    // Rows that a warp splits at one time are neighbours, which the pitch puts in different banks.
    const u32 place = (slot % 4 << args->quad_bits) + slot / 4;
    RS_NO_UNROLL
    for (u32 index = 0; index < runs; ++index) {
      const u32 start = stage_row(own, *run_at(args, own, index), row, place);
      if (is_leader) starts[(4 * index << args->quad_bits) + slot] = start;
    }
  }
}
