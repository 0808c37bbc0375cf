// The pixel kernel shrinks by ratios so large that the taps of a strip do not fit shared memory.
// A block makes one pixel. Its threads take a source row each, and share the weights of the
// columns.

// Adds `count` pixels of a row, each times its weight.
RS_FUNCTION void weigh_pixels(const frame_arrays* all, RS_LOCAL const frame_job* job, u32 image,
                              u32 row, u32 first, u32 count, RS_LOCAL const i32* weights,
                              i32* sums) {
  const colour_matrix matrix = job->colour;
  RS_NO_UNROLL
  for (u32 tap = 0; tap < count; ++tap) {
    u32 levels[MOST_CHANNELS] = {0, 0, 0, 0};
    RS_UNROLL
    for (u32 c = 0; c < MOST_CHANNELS; ++c) {
      if (c >= all->args->channels) break;
      const u32 column = (first + tap) >> (c != 0 && job->is_yuv);
      levels[c] = origin_of(
          all, job, c)[row_offset(job, c, image, row) + column * job->planes[c].column_stride];
    }
    if (job->is_yuv) convert_colours(&matrix, levels[0], join_bytes(levels[1], levels[2]), levels);
    RS_UNROLL
    for (u32 c = 0; c < MOST_CHANNELS; ++c) sums[c] += (i32)(levels[c] & 0xff) * weights[tap];
  }
}

RS_FUNCTION void resize_pixel(const frame_arrays* all, RS_LOCAL u8* shared) {
  const frame_args* args = all->args;
  RS_LOCAL pixel_memory* memory = (RS_LOCAL pixel_memory*)shared;
  RS_LOCAL i32* weights = (RS_LOCAL i32*)(memory + 1);
  const u32 thread = thread_index();
  const i32 rounding = 1 << (WEIGHT_BITS - 1);
  const u64 number = args->first_item + block_index();
  const u32 x = (u32)(number % args->width);
  const u32 y = (u32)(number / args->width % args->height);
  const u32 counted = (u32)(number / args->width / args->height);
  const u32 image = args->images_per_job > 1 ? counted : 0;
  stage_job(all, counted - image, shared);
  finish_staging();
  block_barrier();

  const axis_rule rows = memory->job.rows;
  const axis_rule columns = memory->job.columns;
  const bool is_margin = y - rows.before >= rows.count || x - columns.before >= columns.count;
  const tap_window down = window_at(&rows, pixel_at(&rows, y));
  const tap_window across = window_at(&columns, pixel_at(&columns, x));
  const u32 row_taps = is_margin ? 0 : taps_in(&rows, &down);
  const u32 column_taps = taps_in(&columns, &across);
  if (thread == 0) {
    memory->row_total = bits_of_double(total_of(&rows, &down));
    memory->column_total = bits_of_double(total_of(&columns, &across));
    for (u32 c = 0; c < MOST_CHANNELS; ++c) memory->sums[c] = rounding;
  }
  block_barrier();
  wait_for_earlier_kernels();

  RS_NO_UNROLL
  for (u32 top = 0; top < row_taps; top += block_size()) {
    const bool has_row = top + thread < row_taps;
    i32 sums[MOST_CHANNELS] = {rounding, rounding, rounding, rounding};
    RS_NO_UNROLL
    for (u32 left = 0; left < column_taps; left += block_size()) {
      weights[thread] =
          weight_of(&columns, &across, double_from_bits(memory->column_total), left + thread);
      block_barrier();
      weigh_pixels(all, &memory->job, image, down.first + top + thread, across.first + left,
                   has_row ? min(column_taps - left, block_size()) : 0, weights, sums);
      block_barrier();
    }
    const i32 weight =
        has_row ? weight_of(&rows, &down, double_from_bits(memory->row_total), top + thread) : 0;
    RS_UNROLL
    for (u32 c = 0; c < MOST_CHANNELS; ++c)
      add_atomically(&memory->sums[c], limit_level(sums[c] >> WEIGHT_BITS) * (u32)weight);
  }
  block_barrier();

  if (thread != 0) return;
  i32 levels[MOST_CHANNELS];
  RS_UNROLL
  for (u32 c = 0; c < MOST_CHANNELS; ++c) levels[c] = (i32)memory->sums[c] >> WEIGHT_BITS;
  write_pixel(all, destination_at(all, memory->job.image + image, y, x),
              is_margin ? args->fill : pack_levels(levels));
}
