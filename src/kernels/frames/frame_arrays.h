// Reads and writes the pixels of frames one at a time, at any strides.

typedef struct {
  RS_GLOBAL u8* destination;
  RS_GLOBAL const u8* values;
  RS_GLOBAL const u8* tables;
  RS_GLOBAL const u8* source;
  RS_GLOBAL const u8* source_u;
  RS_GLOBAL const u8* source_v;
  const frame_args* args;
} frame_arrays;

// Takes effect at the next `finish_staging`.
RS_FUNCTION void stage_table(RS_LOCAL u8* to, RS_GLOBAL const u8* from, u32 bytes) {
  RS_NO_UNROLL
  for (u32 at = thread_index() * VECTOR_BYTES; at < bytes; at += block_size() * VECTOR_BYTES)
    start_staging(true, to + at, from + at, 0);
}

RS_FUNCTION void stage_job(const frame_arrays* all, u32 job, RS_LOCAL u8* shared) {
  stage_table(shared, all->values + all->args->jobs + job * sizeof(frame_job), sizeof(frame_job));
}

RS_FUNCTION RS_GLOBAL const u8* origin_of(const frame_arrays* all, RS_LOCAL const frame_job* job,
                                          u32 plane) {
  const i64 origin = job->planes[plane].origin;
  if (plane == 0 || !job->is_yuv) return all->source + (all->args->source_origins[0] + origin);
  if (plane == 1) return all->source_u + (all->args->source_origins[1] + origin);
  return all->source_v + (all->args->source_origins[2] + origin);
}

// From the plane's origin. Chroma has half the rows.
RS_FUNCTION i64 row_offset(RS_LOCAL const frame_job* job, u32 plane, u32 image, u32 row) {
  const u32 its_row = plane != 0 && job->is_yuv ? row / 2 : row;
  return image * job->planes[plane].image_stride + its_row * job->planes[plane].row_stride;
}

// Turns a word of four lumas and one of two chroma pairs into a word of each of red, green and
// blue.
RS_FUNCTION void convert_colours(const colour_matrix* matrix, u32 luma, u32 chroma, u32* words) {
  RS_UNROLL
  for (int c = 0; c < 3; ++c) {
    const i32 left = signed_dot_low(matrix->chroma[c], chroma, matrix->offset[c]);
    const i32 right = signed_dot_high(matrix->chroma[c], chroma, matrix->offset[c]);
    const i32 levels[4] = {dot_low(matrix->luma, luma, left) >> COLOUR_BITS,
                           dot_low(matrix->luma << 16, luma, left) >> COLOUR_BITS,
                           dot_high(matrix->luma, luma, right) >> COLOUR_BITS,
                           dot_high(matrix->luma << 16, luma, right) >> COLOUR_BITS};
    words[c] = pack_levels(levels);
  }
}

// For a pixel that has a level in each byte.
RS_FUNCTION void write_pixel(const frame_arrays* all, RS_GLOBAL u8* to, u32 pixel) {
  const frame_args* args = all->args;
  const u32 size = args->element_size;
  RS_NO_UNROLL
  for (u32 c = 0; c < args->channels; ++c) {
    RS_GLOBAL const u8* element = all->values + (c * LEVELS + (pixel >> (8 * c) & 0xff)) * size;
    RS_NO_UNROLL
    for (u32 byte = 0; byte < size; ++byte) to[c * args->channel_stride + byte] = element[byte];
  }
}

RS_FUNCTION RS_GLOBAL u8* destination_at(const frame_arrays* all, u32 image, u32 row, u32 column) {
  const frame_args* args = all->args;
  return all->destination + (args->destination_origin + image * args->image_stride +
                             row * args->row_stride + column * args->column_stride);
}
