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

// A widening copy has few source slots, and a shifted load takes twice the registers.
enum {
  LOADS_IN_FLIGHT = SOURCE_SIZE < DESTINATION_SIZE ? 2 : MAX_LOADS_IN_FLIGHT,
  SHIFTED_LOADS_IN_FLIGHT = SOURCE_SIZE < DESTINATION_SIZE ? 2 : 3
};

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

RS_FUNCTION bool is_needed(u64 entry, u32 edge) { return ((u32)entry & (1 << edge)) != 0; }

// The usual way. Every vector that a window touches lies within the source. A slot that is not
// needed loads the window at `any_window` instead, which costs less than a branch.
RS_FUNCTION void load_windows(RS_GLOBAL const u8* source, RS_GLOBAL const u64* entries, u32 slots,
                              position tile, i64 any_window, bool shifts, RS_LOCAL u8* staging) {
  const u32 threads = block_size();
  const int count = shifts ? SHIFTED_LOADS_IN_FLIGHT : LOADS_IN_FLIGHT;
  RS_NO_UNROLL
  for (u32 first = thread_index(); first < slots; first += count * threads) {
    // The table ends with enough dead slots for a whole round.
    u64 entry[LOADS_IN_FLIGHT];
    RS_UNROLL
    for (int i = 0; i < count; ++i) entry[i] = entries[first + i * threads];

    // All loads are issued before the first is used.
    uint4 low[LOADS_IN_FLIGHT];
    uint4 high[LOADS_IN_FLIGHT];
    u32 skip[LOADS_IN_FLIGHT];
    RS_UNROLL
    for (int i = 0; i < count; ++i) {
      const i64 offset = is_needed(entry[i], tile.edge) ? slot_offset(entry[i]) : any_window;
      RS_GLOBAL const u8* window = source + (tile.source + offset);
      if (shifts) {
        const u32 last_byte = ((u32)entry[i] >> SLOT_LAST_BYTE_SHIFT) & 15;
        skip[i] = low_bits_of(window);
        low[i] = load_vector(vector_around(window));
        high[i] = load_vector(vector_around(window + last_byte));
      } else {
        low[i] = load_vector(window);
      }
    }

    RS_UNROLL
    for (int i = 0; i < count; ++i) {
      if (shifts) low[i] = shift_bytes(low[i], high[i], skip[i]);
      if (is_needed(entry[i], tile.edge)) stage_window(staging + slot_cell(entry[i]), low[i]);
    }
  }
}

// For the few tiles whose vectors would reach past the source's first or last byte.
RS_FUNCTION void load_windows_with_care(RS_GLOBAL const u8* source, RS_GLOBAL const u64* entries,
                                        const copy_args* args, position tile,
                                        RS_LOCAL u8* staging) {
  RS_NO_UNROLL
  for (u32 slot = thread_index(); slot < args->source_slots; slot += block_size()) {
    const u64 entry = entries[slot];
    if (!is_needed(entry, tile.edge)) continue;
    RS_LOCAL u8* cell = staging + slot_cell(entry);
    const i64 start = tile.source + slot_offset(entry);
    const i64 aligned = start & ~(i64)15;
    if (aligned >= args->source_begin && aligned + 2 * VECTOR_BYTES <= args->source_end) {
      stage_window(cell, shift_bytes(load_vector(source + aligned),
                                     load_vector(source + aligned + VECTOR_BYTES), (u32)start));
      continue;
    }
    RS_NO_UNROLL
    for (int i = 0; i < VECTOR_BYTES; ++i) {
      const i64 offset = start + i;
      if (offset >= args->source_begin && offset < args->source_end) cell[i] = source[offset];
    }
  }
}

RS_FUNCTION void load_tile(RS_GLOBAL const u8* source, RS_GLOBAL const u8* tables,
                           const copy_args* args, position tile, RS_LOCAL u8* staging) {
  RS_GLOBAL const u64* entries = (RS_GLOBAL const u64*)(tables + args->source_table);
  RS_GLOBAL const i64* reach = (RS_GLOBAL const i64*)(tables + args->reach_table) + 2 * tile.edge;
  const bool shifts = SHIFTS_LOADS && args->source_unaligned;
  const i64 margin = shifts ? VECTOR_BYTES - 1 : 0;
  const i64 first = reach[0];
  const i64 end = reach[1];
  if ((tile.source + first - margin < args->source_begin) | (tile.source + end + margin > args->source_end)) {
    load_windows_with_care(source, entries, args, tile, staging);
  } else if (shifts) {
    load_windows(source, entries, args->source_slots, tile, first, true, staging);
  } else {
    load_windows(source, entries, args->source_slots, tile, first, false, staging);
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

RS_FUNCTION uint4 gather_slot(RS_LOCAL const u8* staging, const u32* cells, RS_GLOBAL const u8* tables,
                              const copy_args* args, position tile, u32 slot) {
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


  // Lanes that meet at a barrier must all go round as often.
  const u32 ahead = exchanges_at_barriers() ? thread_index() : 0;
  RS_NO_UNROLL
  for (u32 turn = thread_index() - ahead; turn < args->live_destination_slots; turn += block_size()) {
    const u32 slot = turn + ahead;
    const u64 entry = entries[slot];
    u32 cells[LANES];
    read_lane_table(tables + args->cell_table, slot, args->destination_slots, cells);
    uint4 value = gather_slot(staging, cells, tables, args, tile, slot);

    RS_GLOBAL u8* start = destination + (tile.destination + slot_offset(entry));
    i32 begin = 0;
    i32 end = ((u32)entry >> (tile.edge * SLOT_REMAINING_BITS)) & SLOT_MAX_REMAINING;
    if (shifts_stores(args->destination_unaligned)) {
      // In an unaligned row, a slot writes the aligned vector that starts within it. The rest of
      // that vector is the next lane's.
      const i32 skip = (0 - low_bits_of(start)) & 15;
      value = shift_bytes(value, next_lane(value, staging + args->exchange_cell), skip);
      if ((((u32)entry >> SLOT_LEADS_ROW_SHIFT) & 1) != 0) begin = VECTOR_BYTES - skip;
      start += skip;
      end -= skip;
    }
    store_bytes(start, value, begin, end);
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
