// The second half of the tile kernel. Each 16-byte slot of a destination run gathers its elements
// from their cells in shared memory, converts them and writes them.

// Reads a slot's LANES numbers from a table of 16-bit ones, and adds `base` to each. With 16 lanes,
// the second eight are in a second table after the first, so that each read is coalesced.
RS_FUNCTION void read_lane_table(RS_GLOBAL const u8* table, u32 index, u32 slots, u32 base,
                                 u32* numbers) {
  u32 words[8];
  if (LANES == 1) {
    words[0] = ((RS_GLOBAL const u16*)table)[index];
  } else if (LANES == 2) {
    words[0] = ((RS_GLOBAL const u32*)table)[index];
  } else if (LANES == 4) {
    const uint2 pair = ((RS_GLOBAL const uint2*)table)[index];
    words[0] = pair.x;
    words[1] = pair.y;
  } else {
    RS_UNROLL
    for (int part = 0; part < LANES / 8; ++part) {
      const uint4 four = ((RS_GLOBAL const uint4*)table)[index + part * slots];
      words[4 * part] = four.x;
      words[4 * part + 1] = four.y;
      words[4 * part + 2] = four.z;
      words[4 * part + 3] = four.w;
    }
  }
  EACH_LANE numbers[i] =
      i % 2 == 0 ? add_low_half(base, words[i / 2]) : add_high_half(base, words[i / 2]);
}

// Lanes past an edge would name channels that do not exist, so they get the last one.
RS_FUNCTION void find_channels(RS_GLOBAL const u8* tables, const copy_args* args, position tile,
                               slot at, channel_lookup* lookup) {
  lookup->table = tables;
  if (args->element.affine < AFFINE_PER_SLOT) return;
  RS_GLOBAL const u8* along = tables + args->channel_table;
  const u32 first =
      tile.channel + ((RS_GLOBAL const u16*)(tables + args->row_channel_table))[at.run];
  const u32 last = args->element.last_channel;
  if (args->element.affine == AFFINE_PER_ELEMENT) {
    read_lane_table(along, at.index, args->destination.slots_per_run, first, lookup->channel);
    EACH_LANE lookup->channel[i] = min(lookup->channel[i], last);
  } else {
    lookup->channel[0] = min(first + ((RS_GLOBAL const u16*)along)[at.index], last);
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
                              const copy_args* args, position tile, slot at) {
  u32 cells[LANES];
  read_lane_table(tables + args->cell_table, at.index, args->destination.slots_per_run,
                  run_cell(at.entry), cells);
  if (SOURCE_SIZE == 16) return *(RS_LOCAL const uint4*)(staging + cells[0]);

  u64 bits[LANES];
  EACH_LANE bits[i] = read_cell(staging + cells[i]);
  if (CONVERSION != CONVERSION_NONE) {
    channel_lookup lookup;
    find_channels(tables, args, tile, at, &lookup);
    convert_lanes(bits, &args->element, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
  }
  return pack_lanes(bits);
}

// Where runs are unaligned, a slot writes the aligned vector that starts within it, and the rest of
// that vector is the next lane's. So each run begins with an extra slot that lies just before it,
// and a warp's last lane only supplies its neighbour: the next warp takes that slot again. Tiles
// may overlap along such runs, and then hand over at a sector boundary, since part of a sector is
// slow to write.
RS_FUNCTION void store_tile(RS_GLOBAL u8* destination, RS_GLOBAL const u8* tables,
                            const copy_args* args, position tile, const edge_limits* limits,
                            RS_LOCAL u8* staging) {
  const bool shifts = shifts_stores(args->destination_unaligned);
  // Lanes that meet at a barrier must all go round as often.
  const u32 ahead = exchanges_at_barriers() ? thread_index() : 0;
  const bool only_supplies = shifts && thread_index() % WARP_LANES == WARP_LANES - 1;
  const i32 row_bytes = only_supplies ? -VECTOR_BYTES : (i32)limits->row_bytes;
  const u32 head_mask = tile.overlapped != 0 ? SECTOR_BYTES - 1 : 0;
  const u32 tail_mask = only_supplies ? 0 : limits->tail_mask;
  const i32 lead = shifts ? VECTOR_BYTES : 0;
  u32 number = thread_index() - (shifts ? thread_index() / WARP_LANES : 0);
  const u32 step = block_size() - (shifts ? block_size() / WARP_LANES : 0);

  RS_NO_UNROLL
  for (u32 turn = thread_index() - ahead; turn < args->destination.turns; turn += block_size()) {
    const slot at = find_slot(tables, &args->destination, number);
    number += step;
    uint4 value = gather_slot(staging, tables, args, tile, at);

    RS_GLOBAL u8* const row = destination + (tile.destination + run_offset(at.entry));
    i32 start = (i32)at.index * VECTOR_BYTES - lead;
    i32 begin = 0;
    i32 end = row_bytes;
    if (shifts) {
      const u32 to_boundary = 0 - low_bits_of(row);
      value = shift_bytes(value, next_lane(value, staging + args->exchange_cell), to_boundary);
      start += to_boundary & (VECTOR_BYTES - 1);
      begin = to_boundary & head_mask;
      end += (to_boundary - row_bytes) & tail_mask;
    }
    if (is_needed(at.entry, tile.edge) && begin - start < VECTOR_BYTES && end > start) {
      store_bytes(row + start, value, begin - start, end - start);
    }
  }
}
