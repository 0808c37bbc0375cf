// The first half of the tile kernel. Windows of 16 bytes cover each run of the source in address
// order, and are staged in shared memory as they are.
//
// Loaded directly, the windows are memory's own aligned vectors, and go to shared memory without
// passing through registers. Otherwise they start where their run does: one at an unaligned address
// is read as two aligned vectors and shifted into place.

// A widening copy has few source slots, and a shifted load takes twice the registers.
enum {
  LOADS_IN_FLIGHT = SOURCE_SIZE < DESTINATION_SIZE ? 2 : MAX_LOADS_IN_FLIGHT,
  SHIFTED_LOADS_IN_FLIGHT = SOURCE_SIZE < DESTINATION_SIZE ? 2 : 3,
  PADDING_BYTES = SOURCE_SIZE < 4 ? 4 : SOURCE_SIZE
};

typedef struct {
  i64 offset;  // From the tile's origin.
  u32 smem_offset;
  u32 last_byte;  // The last of its bytes that can hold an element.
  bool needed;
} window;

// What a direct load adds to every shared-memory offset of this tile.
RS_FUNCTION u32 skew_of(const copy_args* args, position tile) {
  return args->loads_directly ? ((u32)tile.source + args->run_origin) % VECTOR_BYTES : 0;
}

RS_FUNCTION window find_window(RS_GLOBAL const u8* tables, const copy_args* args, position tile,
                               const edge_limits* limits, bool directly, u32 number) {
  const slot at = find_slot(tables, &args->source, number);
  const u32 smem_offset = run_smem(at.entry) + (directly ? skew_of(args, tile) : 0);
  const i32 start = (i32)(at.index * VECTOR_BYTES - (directly ? smem_offset % VECTOR_BYTES : 0));
  window found;
  found.offset = run_offset(at.entry) + start;
  found.smem_offset = smem_offset + start;
  if (!directly)
    found.smem_offset += divide_small(at.index, args->padding_reciprocal) * PADDING_BYTES;
  found.last_byte = min(args->source_run_bytes - 1 - start, (u32)VECTOR_BYTES - 1);
  found.needed =
      ((u32)at.entry & edge_flag(tile.edge)) != 0 &&
      start + (VECTOR_BYTES - 1) - limits->first_byte < limits->run_bytes + (VECTOR_BYTES - 1);
  return found;
}

RS_FUNCTION void load_directly(RS_GLOBAL const u8* source, RS_GLOBAL const u8* tables,
                               const copy_args* args, position tile, const edge_limits* limits,
                               RS_LOCAL u8* staging) {
  const u32 threads = block_size();
  RS_GLOBAL const u8* const origin = summed_once(source + tile.source);
  RS_NO_UNROLL
  for (u32 first = thread_index(); first < args->source.count;
       first += MAX_LOADS_IN_FLIGHT * threads) {
    window windows[MAX_LOADS_IN_FLIGHT];
    RS_UNROLL
    for (int i = 0; i < MAX_LOADS_IN_FLIGHT; ++i) {
      windows[i] = find_window(tables, args, tile, limits, true, first + i * threads);
    }
    RS_UNROLL
    for (int i = 0; i < MAX_LOADS_IN_FLIGHT; ++i) {
      start_staging(windows[i].needed, staging + windows[i].smem_offset, origin + windows[i].offset,
                    args->fetches_ahead ? 2 : 1);
    }
  }
  finish_staging();
}

// Shared memory is padded against bank conflicts, so a window is aligned only as its elements need.
RS_FUNCTION void stage_window(RS_LOCAL u8* smem, uint4 bytes) {
  if (SOURCE_SIZE == 16) {
    *(RS_LOCAL uint4*)smem = bytes;
  } else if (SOURCE_SIZE == 8) {
    ((RS_LOCAL u64*)smem)[0] = bytes.x | (u64)bytes.y << 32;
    ((RS_LOCAL u64*)smem)[1] = bytes.z | (u64)bytes.w << 32;
  } else {
    ((RS_LOCAL u32*)smem)[0] = bytes.x;
    ((RS_LOCAL u32*)smem)[1] = bytes.y;
    ((RS_LOCAL u32*)smem)[2] = bytes.z;
    ((RS_LOCAL u32*)smem)[3] = bytes.w;
  }
}

// The usual way, where every vector that a window touches lies within the source.
RS_FUNCTION void load_windows(RS_GLOBAL const u8* source, RS_GLOBAL const u8* tables,
                              const copy_args* args, position tile, const edge_limits* limits,
                              bool shifts, RS_LOCAL u8* staging) {
  const u32 threads = block_size();
  const int count = shifts ? SHIFTED_LOADS_IN_FLIGHT : LOADS_IN_FLIGHT;
  RS_NO_UNROLL
  for (u32 first = thread_index(); first < args->source.count; first += count * threads) {
    window windows[LOADS_IN_FLIGHT];
    RS_UNROLL
    for (int i = 0; i < count; ++i) {
      windows[i] = find_window(tables, args, tile, limits, false, first + i * threads);
    }

    // All loads are issued before the first is used.
    uint4 low[LOADS_IN_FLIGHT];
    uint4 high[LOADS_IN_FLIGHT];
    u32 skip[LOADS_IN_FLIGHT];
    RS_UNROLL
    for (int i = 0; i < count; ++i) {
      // Loading some other window costs less than a branch.
      const i64 offset = windows[i].needed ? windows[i].offset : limits->source_begin;
      RS_GLOBAL const u8* start = source + (tile.source + offset);
      if (shifts) {
        skip[i] = low_bits_of(start);
        low[i] = load_tile_vector(vector_around(start), args->fetches_ahead);
        high[i] = load_tile_vector(vector_around(start + windows[i].last_byte), 0);
      } else {
        low[i] = load_tile_vector(start, args->fetches_ahead);
      }
    }

    RS_UNROLL
    for (int i = 0; i < count; ++i) {
      if (shifts) low[i] = shift_bytes(low[i], high[i], skip[i]);
      if (windows[i].needed) stage_window(staging + windows[i].smem_offset, low[i]);
    }
  }
}

// For the few tiles whose vectors would reach past the source's first or last byte.
RS_FUNCTION void load_windows_with_care(RS_GLOBAL const u8* source, RS_GLOBAL const u8* tables,
                                        const copy_args* args, position tile,
                                        const edge_limits* limits, RS_LOCAL u8* staging) {
  RS_NO_UNROLL
  for (u32 number = thread_index(); number < args->source.count; number += block_size()) {
    const window next = find_window(tables, args, tile, limits, args->loads_directly, number);
    if (!next.needed) continue;
    RS_LOCAL u8* smem = staging + next.smem_offset;
    const i64 start = tile.source + next.offset;
    const i64 aligned = start & ~(i64)(VECTOR_BYTES - 1);
    if (aligned >= args->source_begin && aligned + 2 * VECTOR_BYTES <= args->source_end) {
      stage_window(smem,
                   shift_bytes(load_tile_vector(source + aligned, 0),
                               load_tile_vector(source + aligned + VECTOR_BYTES, 0), (u32)start));
      continue;
    }
    RS_NO_UNROLL
    for (int i = 0; i < VECTOR_BYTES; ++i) {
      const i64 offset = start + i;
      if (offset >= args->source_begin && offset < args->source_end) smem[i] = source[offset];
    }
  }
}

RS_FUNCTION void load_tile(RS_GLOBAL const u8* source, RS_GLOBAL const u8* tables,
                           const copy_args* args, position tile, const edge_limits* limits,
                           RS_LOCAL u8* staging) {
  const bool shifts = SHIFTS_LOADS && args->source_unaligned;
  const i64 margin = args->source_unaligned ? VECTOR_BYTES - 1 : 0;
  if (tile.source + limits->source_begin - margin < args->source_begin ||
      tile.source + limits->source_end + margin > args->source_end) {
    load_windows_with_care(source, tables, args, tile, limits, staging);
  } else if (args->loads_directly) {
    load_directly(source, tables, args, tile, limits, staging);
  } else if (shifts) {
    load_windows(source, tables, args, tile, limits, true, staging);
  } else {
    load_windows(source, tables, args, tile, limits, false, staging);
  }
}
