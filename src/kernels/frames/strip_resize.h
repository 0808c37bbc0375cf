// The strip kernel resizes frames in one pass.
//
// A block makes a band of rows of a strip of columns. It walks down the source a chunk at a time,
// so that it filters no row twice. A chunk is a few quads, and a quad is four rows. Each chunk is
//
// 1. staged as it is, while the block works on the chunk before;
// 2. split into planes, whose words hold four neighbours in a row;
// 3. filtered along its rows into a ring, whose words hold the four rows of a quad;
// 4. filtered down its columns, for each row of the result that then has all its taps.
//
// So both filters are dot products of words with weights. The ring holds 8 bits, as Pillow does
// between its two passes.

RS_FUNCTION void weigh_word(RS_LOCAL const u8* smem, uint4 weights, i32 low[CHANNELS][4],
                            i32 high[CHANNELS][4]) {
  EACH_CHANNEL {
    const uint4 vector = ((RS_LOCAL const uint4*)smem)[c];
    const u32 words[4] = {vector.x, vector.y, vector.z, vector.w};
    EACH_OF_FOUR {
      low[c][i] = dot_high(weights.y, words[i], dot_low(weights.x, words[i], low[c][i]));
      high[c][i] = signed_dot(weights.z, words[i], high[c][i]);
    }
  }
}

RS_FUNCTION void start_sums(i32 low[CHANNELS][4], i32 high[CHANNELS][4]) {
  EACH_CHANNEL EACH_OF_FOUR {
    low[c][i] = 1 << (WEIGHT_BITS - 1);
    high[c][i] = 0;
  }
}

// Leaves the levels in `low`, which may have wrapped around on the way.
RS_FUNCTION void finish_sums(i32 low[CHANNELS][4], i32 high[CHANNELS][4]) {
  EACH_CHANNEL EACH_OF_FOUR {
    low[c][i] = (i32)((u32)low[c][i] + ((u32)high[c][i] << 16)) >> WEIGHT_BITS;
  }
}

// `slot` is the ring's for the chunk's first quad.
RS_FUNCTION void filter_rows(const frame_args* args, const strip* own, u32 slot) {
  slot += own_quad(args);
  if (slot >= args->ring_quads) slot -= args->ring_quads;
  RS_LOCAL u8* ring = own->shared + args->memory.ring + slot * args->ring_pitch;
  const u32 step = PLANE_WORD_BYTES << args->quad_bits;
  RS_NO_UNROLL
  for (u32 column = thread_index() >> args->quad_bits; column < own->columns;
       column += block_size() >> args->quad_bits) {
    RS_LOCAL const uint4* weights = column_weights_of(args, own, column);
    const u32 head = weights->w;
    const u32 first = first_tap(head) / 4 - own->first_word;
    const u32 last = word_count(head) - 1;
    RS_LOCAL const u8* smem = (RS_LOCAL const u8*)plane_smem(args, own, first);
    // Two columns share the banks at a time. One keeps to odd words while the other is on even
    // ones, if need be by taking its last word first.
    const u32 in_order = (first ^ column) % 2;
    const u32 opening = in_order ? 0 : last;
    i32 low[CHANNELS][4];
    i32 high[CHANNELS][4];
    start_sums(low, high);
    weigh_word(smem + opening * step, weights[opening], low, high);
    weights += in_order;
    smem += in_order * step;
    RS_LOCAL const uint4* end = weights + last;
    RS_NO_UNROLL
    for (; weights != end; ++weights, smem += step) weigh_word(smem, *weights, low, high);
    finish_sums(low, high);
    RS_LOCAL u32* to = (RS_LOCAL u32*)(ring + column / 4 * PLANE_WORD_BYTES) + column % 4;
    EACH_CHANNEL to[4 * c] = pack_levels(low[c]);
  }
}

// A thread makes the same four columns of every few rows.
typedef struct {
  RS_GLOBAL u8* to;
  u32 group;
  u32 row;  // Its next.
  u32 row_step;
  u32 margin;  // A bit for each column that is filled.
} column_group;

RS_FUNCTION column_group own_columns(const frame_arrays* all, const strip* own) {
  const u32 groups = (own->columns + 3) / 4;
  column_group mine;
  mine.group = thread_index() % groups;
  mine.row = thread_index() / groups;
  mine.row_step = block_size() / groups;
  if (mine.row >= mine.row_step) mine.row = own->rows;
  const u32 left = own->left + 4 * mine.group;
  mine.to = summed_once(destination_at(all, own->job->image + own->image, own->top, left));
  mine.margin = 0;
  EACH_OF_FOUR mine.margin |= (u32)(left + i - own->job->columns.before >= own->job->columns.count)
                              << i;
  return mine;
}

RS_FUNCTION u32 first_quad_of(const strip* own, u32 row, u32 head) {
  RS_LOCAL const axis_rule* rule = &own->job->rows;
  return (rule->skips_pixels ? (own->top + row - rule->before) * rule->most_taps
                             : first_tap(head)) /
         4;
}

// Makes the rows whose taps are among the first `ready` quads. `slot` is the ring's for the next.
RS_FUNCTION void filter_columns(const frame_arrays* all, const strip* own, column_group* mine,
                                u32 ready, u32 slot) {
  const frame_args* args = all->args;
  const u32 ring_bytes = args->ring_quads * args->ring_pitch;
  RS_LOCAL const u8* ring = own->shared + args->memory.ring + mine->group * PLANE_WORD_BYTES;
  RS_NO_UNROLL
  for (; mine->row < own->rows; mine->row += mine->row_step) {
    i32 low[CHANNELS][4];
    if (mine->row >= own->first_row && mine->row < own->end_row) {
      RS_LOCAL const uint4* weights = row_weights_of(args, own, mine->row);
      const uint4 opening = weights[0];
      const u32 first = first_quad_of(own, mine->row, opening.w) - own->first_quad;
      const u32 words = word_count(opening.w);
      if (first + words > ready) break;
      u32 at = (slot + first - ready) * args->ring_pitch;
      at = min(at, at + ring_bytes);
      i32 high[CHANNELS][4];
      start_sums(low, high);
      weigh_word(ring + at, opening, low, high);
      RS_NO_UNROLL
      for (u32 word = 1; word < words; ++word) {
        at += args->ring_pitch;
        if (at == ring_bytes) at = 0;
        weigh_word(ring + at, weights[word], low, high);
      }
      finish_sums(low, high);
      if (mine->margin != 0) {
        RS_NO_UNROLL  // As a loop it stays a branch, which most threads skip.
            for (u32 rest = mine->margin; rest != 0; rest &= rest - 1) {
          EACH_CHANNEL EACH_OF_FOUR if (rest >> i & 1) low[c][i] = args->fill >> (8 * c) & 0xff;
        }
      }
    } else {
      EACH_CHANNEL EACH_OF_FOUR low[c][i] = args->fill >> (8 * c) & 0xff;
    }
    write_pixels(all, own, mine->to + mine->row * args->row_stride, low,
                 own->columns - 4 * mine->group);
  }
}

// Finds the block's part of the destination, and starts to fetch its job and its tables.
RS_FUNCTION strip find_strip(const frame_arrays* all, RS_LOCAL u8* shared) {
  const frame_args* args = all->args;
  const u32 band = block_index() / args->strips;
  const u32 image = (u32)args->first_item + band / args->bands;
  strip own;
  own.shared = shared;
  own.job = (RS_LOCAL const frame_job*)shared;
  own.image = args->images_per_job > 1 ? image : 0;
  own.left = block_index() % args->strips * args->strip_columns;
  own.top = band % args->bands * args->band_rows;
  own.columns = min(args->strip_columns, args->width - own.left);
  own.rows = min(args->band_rows, args->height - own.top);
  stage_job(all, image - own.image, shared);
  if (args->element_size <= 4)
    stage_table(shared + args->memory.levels, all->values, CHANNELS * LEVELS * args->element_size);
  if (args->has_tables) {
    const u32 column_bytes = args->column_words * VECTOR_BYTES;
    const u32 row_bytes = args->row_words * VECTOR_BYTES;
    stage_table(shared + args->memory.column_weights, all->tables + own.left * column_bytes,
                own.columns * column_bytes);
    stage_table(shared + args->memory.row_weights,
                all->tables + args->row_weights + own.top * row_bytes, own.rows * row_bytes);
  }
  return own;
}

RS_FUNCTION void work_out_weights(const frame_args* args, const strip* own) {
#if RS_HAS_FLOAT64
  RS_NO_UNROLL
  for (u32 i = thread_index(); i < own->columns + own->rows; i += block_size()) {
    const bool is_row = i >= own->columns;
    const u32 index = is_row ? i - own->columns : i;
    const axis_rule rule = *(is_row ? &own->job->rows : &own->job->columns);
    const u32 pixel = pixel_at(&rule, index + (is_row ? own->top : own->left));
    const tap_window window = window_at(&rule, pixel);
    RS_LOCAL const uint4* to =
        is_row ? row_weights_of(args, own, index) : column_weights_of(args, own, index);
    write_weights(&rule, &window, lead_of(&rule, &window, pixel), (RS_LOCAL u32*)to);
  }
#endif
}

RS_FUNCTION void find_source(const frame_args* args, strip* own) {
  RS_LOCAL const axis_rule* rows = &own->job->rows;
  RS_LOCAL const axis_rule* columns = &own->job->columns;
  const u32 right = column_weights_of(args, own, own->columns - 1)->w;
  own->first_word = first_tap(column_weights_of(args, own, 0)->w) / 4;
  own->words = first_tap(right) / 4 + word_count(right) - own->first_word;
  own->first_row = max(rows->before, own->top) - own->top;
  own->end_row = min(max(rows->before + rows->count, own->top) - own->top, own->rows);
  if (own->left + own->columns <= columns->before || own->left >= columns->before + columns->count)
    own->end_row = 0;
  own->first_quad = 0;
  own->quads = 0;
  if (own->first_row >= own->end_row) return;
  const u32 bottom = row_weights_of(args, own, own->end_row - 1)->w;
  own->first_quad =
      first_quad_of(own, own->first_row, row_weights_of(args, own, own->first_row)->w);
  own->quads = first_quad_of(own, own->end_row - 1, bottom) + word_count(bottom) - own->first_quad;
}

// A block knows its own rows only once its tables have come. Meanwhile a small source is on its way
// to the cache.
RS_FUNCTION void prefetch_share(const frame_arrays* all) {
  const frame_args* args = all->args;
  const u32 begin = block_index() * args->prefetched_share;
  if (thread_index() == 0 && begin < args->prefetched_bytes)
    prefetch_run(all->source + args->prefetched_origin + begin,
                 min(args->prefetched_share, args->prefetched_bytes - begin));
}

RS_FUNCTION void resize_strip(const frame_arrays* all, RS_LOCAL u8* shared) {
  const frame_args* args = all->args;
  prefetch_share(all);
  // Seen as a constant, its address would be added again in every inner loop.
  strip own = find_strip(all, (RS_LOCAL u8*)smem_at(shared, computed_now(smem_base(shared))));
  finish_staging();
  block_barrier();
  if (!args->has_tables) work_out_weights(args, &own);
  block_barrier();
  find_source(args, &own);
  if (thread_index() < own.job->staged_planes) find_run(all, &own, thread_index());
  column_group mine = own_columns(all, &own);
  wait_for_earlier_kernels();

  // The first iteration has no chunk yet. It asks for one, and meanwhile fills any rows above.
  const u32 chunk_quads = 1 << args->quad_bits;
  u32 slot = 0;
  RS_NO_UNROLL
  for (u32 ready = 0; ready < own.quads + chunk_quads; ready += chunk_quads) {
    const bool has_quad = ready != 0 && ready - chunk_quads + own_quad(args) < own.quads;
    if (has_quad) split_chunk(all, &own);
    block_barrier();
    stage_chunk(args, &own, ready);
    if (has_quad) filter_rows(args, &own, slot);
    slot += chunk_quads;
    if (slot >= args->ring_quads) slot -= args->ring_quads;
    block_barrier();
    filter_columns(all, &own, &mine, ready, slot);
    finish_staging();
    block_barrier();
  }
}
