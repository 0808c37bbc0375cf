// The tile kernel. One block moves one box of the index space through shared memory, and tables
// say where everything goes, so the kernel knows no shape.
//
// Load: 16-byte windows cover the tile's source elements in address order, and are staged as they
// are. Store: each 16-byte slot of a destination row gathers its elements from their cells in
// shared memory, converts them and writes them. Where rows are unaligned, both sides still access
// aligned vectors, and shift the bytes between neighbours.
//
// The variant: SOURCE_SIZE and DESTINATION_SIZE in bytes; LANES, the elements in a destination
// slot; CONVERSION; and SHIFTS_LOADS, whether the source may be unaligned.

// A widening copy has fewer source slots than destination slots, and can spare the registers.
enum { LOADS_IN_FLIGHT = SOURCE_SIZE < DESTINATION_SIZE ? 2 : 4 };

RS_FUNCTION i64 slot_offset(u64 entry) {
  return (i64)entry >> SLOT_OFFSET_SHIFT;
}

RS_FUNCTION u32 slot_cell(u64 entry) {
  return ((u32)entry >> (SLOT_CELL_SHIFT - 2)) & 0xfffc;
}

// Cells are padded against bank conflicts, so a window is aligned only as its elements need.
RS_FUNCTION void stage_window(RS_LOCAL u8* cell, uint4 window) {
  if (SOURCE_SIZE == 16) {
    *(RS_LOCAL uint4*)cell = window;
  } else if (SOURCE_SIZE == 8) {
    ((RS_LOCAL u64*)cell)[0] = window.x | (u64)window.y << 32;
    ((RS_LOCAL u64*)cell)[1] = window.z | (u64)window.w << 32;
  } else {
    ((RS_LOCAL u32*)cell)[0] = window.x;
    ((RS_LOCAL u32*)cell)[1] = window.y;
    ((RS_LOCAL u32*)cell)[2] = window.z;
    ((RS_LOCAL u32*)cell)[3] = window.w;
  }
}

// For the few windows whose vectors would reach past the source's first or last byte.
RS_FUNCTION void stage_window_by_bytes(RS_LOCAL u8* cell, RS_GLOBAL const u8* source, i64 start,
                                       const copy_args* args) {
  RS_NO_UNROLL
  for (int i = 0; i < VECTOR_BYTES; ++i) {
    const i64 offset = start + i;
    if (offset >= args->source_begin && offset < args->source_end) cell[i] = source[offset];
  }
}

RS_FUNCTION void load_tile(RS_GLOBAL const u8* source, RS_GLOBAL const u8* tables,
                           const copy_args* args, position tile, RS_LOCAL u8* staging) {
  RS_GLOBAL const u64* entries = (RS_GLOBAL const u64*)(tables + args->source_table);
  const bool shifts = SHIFTS_LOADS && args->source_unaligned;
  const u32 threads = block_size();

  RS_NO_UNROLL
  for (u32 first = thread_index(); first < args->source_slots; first += LOADS_IN_FLIGHT * threads) {
    u64 entry[LOADS_IN_FLIGHT];
    RS_UNROLL
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const u32 slot = first + i * threads;
      entry[i] = slot < args->source_slots ? entries[slot] : 0;
    }

    // All loads are issued before the first is used.
    uint4 low[LOADS_IN_FLIGHT];
    uint4 high[LOADS_IN_FLIGHT];
    bool loaded[LOADS_IN_FLIGHT];
    u32 by_bytes = 0;
    RS_UNROLL
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      const i64 start = tile.source + slot_offset(entry[i]);
      const u32 skip = shifts ? (u32)start & 15 : 0;
      const bool straddles = shifts && skip + (((u32)entry[i] >> SLOT_LAST_BYTE_SHIFT) & 15) > 15;
      const i64 aligned = start - skip;
      const bool needed = (((u32)entry[i] >> tile.edge) & 1) != 0;
      const bool inside =
          aligned >= args->source_begin && aligned + (straddles ? 32 : 16) <= args->source_end;
      loaded[i] = needed && inside;
      if (needed && !inside) by_bytes |= 1 << i;
      low[i] = high[i] = make_vector(0, 0, 0, 0);
      if (loaded[i]) low[i] = load_vector(source + aligned);
      if (loaded[i] && straddles) high[i] = load_vector(source + aligned + VECTOR_BYTES);
    }

    RS_UNROLL
    for (int i = 0; i < LOADS_IN_FLIGHT; ++i) {
      if (shifts) {
        low[i] = shift_bytes(low[i], high[i], (u32)(tile.source + slot_offset(entry[i])) & 15);
      }
      if (loaded[i]) stage_window(staging + slot_cell(entry[i]), low[i]);
    }

    for (u32 slot = first; by_bytes != 0; by_bytes >>= 1, slot += threads) {
      if ((by_bytes & 1) == 0) continue;
      stage_window_by_bytes(staging + slot_cell(entries[slot]), source,
                            tile.source + slot_offset(entries[slot]), args);
    }
  }
}

// Reads a slot's LANES numbers from a table of 16-bit ones. With 16 lanes, the second eight are in
// a second table after the first, so that each read is coalesced.
RS_FUNCTION void read_lane_table(RS_GLOBAL const u8* table, u32 slot, u32 slots, u32* numbers) {
  u32 words[8];
  if (LANES == 1) {
    words[0] = ((RS_GLOBAL const u16*)table)[slot];
  } else if (LANES == 2) {
    words[0] = ((RS_GLOBAL const u32*)table)[slot];
  } else if (LANES == 4) {
    const uint2 pair = ((RS_GLOBAL const uint2*)table)[slot];
    words[0] = pair.x;
    words[1] = pair.y;
  } else {
    RS_UNROLL
    for (int part = 0; part < LANES / 8; ++part) {
      const uint4 four = ((RS_GLOBAL const uint4*)table)[slot + part * slots];
      words[4 * part] = four.x;
      words[4 * part + 1] = four.y;
      words[4 * part + 2] = four.z;
      words[4 * part + 3] = four.w;
    }
  }
  EACH_LANE numbers[i] = i % 2 == 0 ? words[i / 2] & 0xffff : words[i / 2] >> 16;
}

// Lanes past an edge would name channels that do not exist, so they get the last one.
RS_FUNCTION void find_channels(RS_GLOBAL const u8* tables, const copy_args* args, position tile,
                               u32 slot, channel_lookup* lookup) {
  RS_GLOBAL const u8* offsets = tables + args->channel_table;
  const u32 last = args->element.last_channel;
  lookup->table = tables;
  if (args->element.affine == AFFINE_PER_ELEMENT) {
    read_lane_table(offsets, slot, args->destination_slots, lookup->channel);
    EACH_LANE lookup->channel[i] = min(tile.channel + lookup->channel[i], last);
  } else if (args->element.affine == AFFINE_PER_SLOT) {
    lookup->channel[0] = min(tile.channel + ((RS_GLOBAL const u16*)offsets)[slot], last);
  }
}

RS_FUNCTION u64 read_cell(RS_LOCAL const u8* cell) {
  if (SOURCE_SIZE == 1) return *cell;
  if (SOURCE_SIZE == 2) return *(RS_LOCAL const u16*)cell;
  if (SOURCE_SIZE == 4) return *(RS_LOCAL const u32*)cell;
  return *(RS_LOCAL const u64*)cell;
}

RS_FUNCTION uint4 pack_lanes(const u64* bits) {
  u32 words[4];
  RS_UNROLL
  for (int i = 0; i < 4; ++i) {
    const u64* lane = bits + i * LANES / 4;
    if (DESTINATION_SIZE == 1) {
      words[i] = join_halves(join_bytes((u32)lane[0], (u32)lane[1]),
                             join_bytes((u32)lane[2], (u32)lane[3]));
    } else if (DESTINATION_SIZE == 2) {
      words[i] = join_halves((u32)lane[0], (u32)lane[1]);
    } else {
      words[i] = (u32)(DESTINATION_SIZE == 8 && i % 2 == 1 ? lane[0] >> 32 : lane[0]);
    }
  }
  return make_vector(words[0], words[1], words[2], words[3]);
}

RS_FUNCTION uint4 gather_slot(RS_LOCAL const u8* staging, RS_GLOBAL const u8* tables,
                              const copy_args* args, position tile, u32 slot) {
  u32 cells[LANES];
  read_lane_table(tables + args->cell_table, slot, args->destination_slots, cells);
  if (SOURCE_SIZE == 16) return *(RS_LOCAL const uint4*)(staging + cells[0]);

  u64 bits[LANES];
  EACH_LANE bits[i] = read_cell(staging + cells[i]);
  if (CONVERSION != CONVERSION_NONE) {
    channel_lookup lookup;
    find_channels(tables, args, tile, slot, &lookup);
    convert_lanes(bits, &args->element, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
  }
  return pack_lanes(bits);
}

RS_FUNCTION void store_tile(RS_GLOBAL u8* destination, RS_GLOBAL const u8* tables,
                            const copy_args* args, position tile, RS_LOCAL u8* staging) {
  RS_GLOBAL const u64* entries = (RS_GLOBAL const u64*)(tables + args->destination_table);

  RS_NO_UNROLL
  for (u32 first = 0; first < args->destination_slots; first += block_size()) {
    const u32 slot = first + thread_index();
    const u64 entry = entries[slot];
    const i64 start = tile.destination + slot_offset(entry);
    const i32 remaining = ((u32)entry >> (tile.edge * SLOT_REMAINING_BITS)) & SLOT_MAX_REMAINING;
    uint4 value = gather_slot(staging, tables, args, tile, slot);

    // In an unaligned row, a slot writes the aligned vector that starts within it. The rest of
    // that vector is the next lane's.
    i32 skip = 0;
    i32 begin = 0;
    if (shifts_stores(args->destination_unaligned)) {
      skip = (0 - (u32)start) & 15;
      if ((((u32)entry >> SLOT_LEADS_ROW_SHIFT) & 1) != 0) begin = VECTOR_BYTES - skip;
      value = shift_bytes(value, next_lane(value, staging + args->exchange_cell), skip);
    }
    store_bytes(destination + (start + skip), value, begin, remaining - skip);
  }
}

RS_FUNCTION void copy_tile(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                           RS_GLOBAL const u8* tables, const copy_args* args,
                           RS_LOCAL u8* staging) {
  const position tile = locate(args, block_index());
  load_tile(source, tables, args, tile, staging);
  block_barrier();
  store_tile(destination, tables, args, tile, staging);
}
