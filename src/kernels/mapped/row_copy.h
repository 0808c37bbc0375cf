// The row kernel, for mapped copies whose runs are too short for slots. A row holds all the axes
// that have a rule, so every row is made in the same way. One block makes a tile of rows:
//
// 1. Each source's part of the tile goes to shared memory, in aligned vectors.
// 2. A thread maps one element of a row, once, and moves that element of row after row.
// 3. Where the warps' stores would be short or would split sectors, they went to shared memory
//    instead, and the tile now goes out in aligned vectors.
//
// The variant: CONVERSION, LANES, and the UNIT of a move. A conversion's sizes are arguments, and
// only CONVERSION_WIDE has 8. Elements are aligned.

typedef struct {
  u32 outer;  // Its number along the axes after the one that it divides.
  u32 first_row;
  u32 height;
  u32 first_number;
  i64 destination;
} row_tile;

// Shared memory starts with a word for each source, which turns its offsets into shared memory's.
RS_FUNCTION RS_LOCAL u32* smem_shifts(RS_LOCAL u8* shared) {
  return (RS_LOCAL u32*)shared;
}

RS_FUNCTION RS_LOCAL u32* marks_of(RS_GLOBAL const mapped_args* args, RS_LOCAL u8* shared) {
  return (RS_LOCAL u32*)(shared + args->rows.mark_smem);
}

RS_FUNCTION row_tile find_tile(const mapped_arrays* all) {
  RS_GLOBAL const mapped_args* args = all->args;
  const u32 extent = args->axes[args->row_rank].extent;
  row_tile tile;
  tile.outer = divide_by(block_index(), args->rows.by_tiles);
  tile.first_row = (block_index() - tile.outer * args->rows.tiles) * args->rows.height;
  tile.height = min(args->rows.height, extent - tile.first_row);
  const u32 row = tile.outer * extent + tile.first_row;
  tile.first_number = row * args->row_elements;
  tile.destination = locate_in_destination(all, args->row_rank, row).at;
  return tile;
}

RS_FUNCTION void stage_source(const mapped_arrays* all, const row_tile* tile, u32 source,
                              u32 member, u32 subgroup, RS_LOCAL u8* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  const i32 stride = words_of(all, source)[args->row_rank];
  const i32 span = (i32)(tile->height - 1) * stride;
  i64 begin = all->sources.origins[source] + (i64)tile->first_row * stride + min(span, 0) +
              words_of(all, source)[args->rank + ROW_BEGIN];
  RS_NO_UNROLL
  for (u32 k = args->row_rank + 1, rest = tile->outer; k < args->rank; ++k)
    begin += (i64)(i32)take_index(&args->axes[k], &rest) * words_of(all, source)[k];
  const u32 lead = (u32)begin % VECTOR_BYTES;
  const u32 end = lead + max(span, -span) + words_of(all, source)[args->rank + ROW_BYTES];
  const u32 smem_offset = words_of(all, source)[args->rank + FIRST_SMEM];
  if (member == 0)
    smem_shifts(shared)[source] = smem_base(shared) + smem_offset + lead - (u32)begin;

  RS_GLOBAL const u8* const from = base_of(all, source) + (begin - lead);
  const bool is_inside = has_vectors(all, source, begin, (end + VECTOR_BYTES - 1) / VECTOR_BYTES);
  RS_NO_UNROLL
  for (u32 at = member * VECTOR_BYTES; at < end; at += subgroup * VECTOR_BYTES) {
    if (is_inside || (at >= lead && at + VECTOR_BYTES <= end)) {
      start_staging(true, shared + smem_offset + at, from + at, 1);
      continue;
    }
    RS_NO_UNROLL
    for (u32 byte = max(at, lead); byte < min(at + VECTOR_BYTES, end); ++byte)
      shared[smem_offset + byte] = from[byte];
  }
}

// One element of several rows. Branching on a size once, outside the lanes, keeps their loads in
// flight together.
#define BY_SIZE(size, EACH)                                  \
  if ((size) == 1) {                                         \
    EACH_LANE EACH(1);                                       \
  } else if ((size) == 2) {                                  \
    EACH_LANE EACH(2);                                       \
  } else if ((size) == 4 || CONVERSION != CONVERSION_WIDE) { \
    EACH_LANE EACH(4);                                       \
  } else {                                                   \
    EACH_LANE EACH(8);                                       \
  }

typedef struct {
  u32 number;
  u32 smem_offset;
  i32 smem_step;
  i64 destination;  // In shared memory, where the tile is composed.
  i32 destination_step;
  bool is_constant;
} column;

RS_FUNCTION void move_lanes(const mapped_arrays* all, const column* at, u32 count, u32 spacing,
                            bool composes, RS_LOCAL u8* shared) {
  const u32 from_size = CONVERSION == CONVERSION_NONE ? UNIT : all->args->element.source_size;
  const u32 to_size = CONVERSION == CONVERSION_NONE ? UNIT : all->args->element.destination_size;
  const bool may_vary = all->args->channels.vary_by_lane;
  u64 bits[LANES];
  if (at->is_constant) {
    read_constants(all, may_vary, at->number, spacing, to_size, 0, bits);
  } else {
#define READ(size) \
  bits[i] =        \
      (u32)i < count ? load_shared(smem_at(shared, at->smem_offset + i * at->smem_step), size) : 0
    BY_SIZE(from_size, READ)
#undef READ
    if (CONVERSION != CONVERSION_NONE)
      convert_numbered(all, may_vary, at->number, spacing, from_size, to_size, bits);
  }
  if (composes) {
#define COMPOSE(size)                                                                          \
  if ((u32)i < count)                                                                          \
  store_shared((RS_LOCAL u8*)smem_at(shared, (u32)at->destination + i * at->destination_step), \
               bits[i], size)
    BY_SIZE(to_size, COMPOSE)
#undef COMPOSE
  } else {
#define STORE(size)                                                                                \
  if ((u32)i < count)                                                                              \
  store_element(all->destination + at->destination + (i64)i * at->destination_step, bits[i], size, \
                false)
    BY_SIZE(to_size, STORE)
#undef STORE
  }
}

// A bad index or a repeated one leaves part of a composed row unwritten.
RS_FUNCTION void mark_written(RS_GLOBAL const mapped_args* args, bool is_skipped, u32 byte,
                              RS_LOCAL u8* shared) {
  const u32 element = byte / args->element.destination_size;
  const u32 bit = 1u << element % 32;
  RS_LOCAL u32* const marks = marks_of(args, shared);
  if (is_skipped || (add_atomically(marks + element / 32, bit) & bit) != 0)
    add_atomically(marks + args->rows.mark_words, 1);
}

RS_FUNCTION void move_columns(const mapped_arrays* all, const row_tile* tile, bool composes,
                              RS_LOCAL u8* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  const u32 together = args->rows.rows_together;
  const u32 spacing = together * args->row_elements;
  const u32 size = args->element.destination_size;
  RS_NO_UNROLL
  for (u32 element = thread_index(); element < min(together, tile->height) * args->row_elements;
       element += block_size()) {
    const u32 row = divide_by(element, args->rows.by_row_elements);
    column at;
    at.number = tile->first_number + element;
    const source_place place = locate_in_sources(all, at.number, true);
    at.is_constant = place.is_constant;
    at.smem_offset = place.is_constant ? 0 : (u32)place.at + smem_shifts(shared)[place.source];
    at.smem_step = (i32)computed_now(together * words_of(all, place.source)[args->row_rank]);
    at.destination = tile->destination + element * size;
    at.destination_step =
        (i32)computed_now(together * (u32)args->axes[args->row_rank].destination_stride);
    if (!args->rows.is_in_order) {
      const destination_place to = locate_in_destination(all, 0, at.number);
      at.destination = to.at;
      if (composes && args->rows.mark_words != 0 && row == 0)
        mark_written(args, to.is_skipped, (u32)(at.destination - tile->destination), shared);
      if (to.is_skipped) continue;
    }
    if (composes)
      at.destination +=
          smem_base(shared) + args->rows.result_smem - (tile->destination & -VECTOR_BYTES);

    RS_NO_UNROLL
    for (i32 left = (i32)divide_by(tile->height - row + together - 1, args->rows.by_rows_together);
         left > 0; left -= LANES) {
      if (CONVERSION != CONVERSION_WIDE && left >= LANES) {
        move_lanes(all, &at, LANES, spacing, composes, shared);
      } else {
        move_lanes(all, &at, left, spacing, composes, shared);
      }
      at.number += LANES * spacing;
      at.smem_offset += LANES * at.smem_step;
      at.destination += LANES * at.destination_step;
    }
  }
}

// The cache has to read a sector that is written in part, and is slow to do so by itself.
RS_FUNCTION void prefetch_tile(const mapped_arrays* all, const row_tile* tile) {
  RS_GLOBAL const mapped_args* args = all->args;
  const u32 bytes = (tile->height - 1) * (u32)args->axes[args->row_rank].destination_stride;
  RS_NO_UNROLL
  for (u32 at = thread_index() * SECTOR_BYTES; at < bytes; at += block_size() * SECTOR_BYTES)
    prefetch_sector(all->destination + tile->destination + at);
}

RS_FUNCTION void store_tile(const mapped_arrays* all, const row_tile* tile, RS_LOCAL u8* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  const i32 lead = (i32)((u32)tile->destination % VECTOR_BYTES);
  const i32 end = lead + (i32)(tile->height * args->row_elements * args->element.destination_size);
  RS_GLOBAL u8* const to = all->destination + (tile->destination - lead);
  RS_NO_UNROLL
  for (i32 at = thread_index() * VECTOR_BYTES; at < end; at += block_size() * VECTOR_BYTES) {
    store_bytes(to + at, *(RS_LOCAL const uint4*)(shared + args->rows.result_smem + at), lead - at,
                end - at);
  }
}

RS_FUNCTION void copy_rows(const mapped_arrays* all, RS_LOCAL u8* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  const row_tile tile = find_tile(all);
  RS_NO_UNROLL
  for (u32 word = thread_index(); word <= args->rows.mark_words; word += block_size())
    marks_of(args, shared)[word] = 0;
  wait_for_inputs(args);
  const u32 subgroup = 1u << args->rows.subgroup_shift;
  const u32 subgroups = block_size() >> args->rows.subgroup_shift;
  RS_NO_UNROLL
  for (u32 source = thread_index() >> args->rows.subgroup_shift;
       thread_index() < subgroups * subgroup && source < args->sources; source += subgroups)
    stage_source(all, &tile, source, thread_index() & (subgroup - 1), subgroup, shared);
  if (args->rows.has_gaps) prefetch_tile(all, &tile);
  finish_staging();
  block_barrier();
  if (args->rows.composes) move_columns(all, &tile, true, shared);
  block_barrier();
  if (args->rows.composes && marks_of(args, shared)[args->rows.mark_words] == 0) {
    store_tile(all, &tile, shared);
  } else {
    move_columns(all, &tile, false, shared);
  }
}
