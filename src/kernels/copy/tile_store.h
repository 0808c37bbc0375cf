// The second half of the tile kernel. Each 16-byte slot of a destination run gathers its elements
// from shared memory, converts them and writes them. A thread takes the same slot of
// one run after another, so that it looks up its columns once.

// A 16-bit number for each lane of a slot, two to a word.
typedef struct {
  u32 words[(LANES + 1) / 2];
} lane_numbers;

// With 16 lanes, the second eight are in a second table after the first, so that each read is
// coalesced.
RS_FUNCTION lane_numbers read_lane_table(RS_GLOBAL const u8* table, u32 index, u32 slots) {
  lane_numbers numbers;
  u32* const words = numbers.words;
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
  return numbers;
}

RS_FUNCTION u32 add_lane(u32 base, const lane_numbers* numbers, int lane) {
  const u32 word = numbers->words[lane / 2];
  return lane % 2 == 0 ? add_low_half(base, word) : add_high_half(base, word);
}

// Lanes past an edge would name channels that do not exist, so they get the last one.
RS_FUNCTION void find_channels(RS_GLOBAL const u8* tables, RS_GLOBAL const u8* values,
                               const copy_args* args, position tile, slot at,
                               channel_lookup* lookup) {
  lookup->table = values;
  if (args->element.affine < AFFINE_PER_SLOT) return;
  RS_GLOBAL const u8* along = tables + args->channel_table;
  const u32 first =
      tile.channel + ((RS_GLOBAL const u16*)(tables + args->row_channel_table))[at.run];
  const u32 last = args->element.last_channel;
  if (CONVERSION != CONVERSION_LEAN && args->element.affine == AFFINE_PER_ELEMENT) {
    const lane_numbers steps = read_lane_table(along, at.index, args->destination.slots_per_run);
    EACH_LANE lookup->channel[i] = min(add_lane(first, &steps, i), last);
  } else {
    lookup->channel[0] = min(first + ((RS_GLOBAL const u16*)along)[at.index], last);
  }
}

RS_FUNCTION uint4 gather_slot(RS_LOCAL const u8* staging, RS_GLOBAL const u8* tables,
                              RS_GLOBAL const u8* values, const copy_args* args, position tile,
                              slot at, u32 origin, const lane_numbers* columns) {
  const u32 row = origin + run_smem(at.entry);
  if (SOURCE_SIZE == 16) return *(RS_LOCAL const uint4*)smem_at(staging, add_lane(row, columns, 0));

  u64 bits[LANES];
  EACH_LANE bits[i] = read_staged(smem_at(staging, add_lane(row, columns, i)));
  if (CONVERSION != CONVERSION_NONE) {
    channel_lookup lookup;
    find_channels(tables, values, args, tile, at, &lookup);
    convert_lanes(bits, &args->element, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
  }
  const uint4 words = pack_lanes(bits);
  if (SOURCE_SIZE + DESTINATION_SIZE > WIDEST_SWIZZLED_PAIR || !args->swizzles) return words;
  return unswizzle(words, at.index / SLOTS_PER_SWIZZLE_STEP);
}

// The value of the run's next slot, which the next thread holds. Without shuffles it is gathered
// again: passing it through shared memory takes barriers in a loop, on which PoCL 5 crashes.
RS_FUNCTION uint4 next_slot(uint4 value, RS_LOCAL const u8* staging, RS_GLOBAL const u8* tables,
                            RS_GLOBAL const u8* values, const copy_args* args, position tile,
                            slot at, u32 origin) {
#if RS_HAS_SHUFFLES
  value.x = word_of_next_thread(value.x);
  value.y = word_of_next_thread(value.y);
  value.z = word_of_next_thread(value.z);
  value.w = word_of_next_thread(value.w);
  return value;
#else
  const u32 slots = args->destination.slots_per_run;
  at.index = min(at.index + 1, slots - 1);
  const lane_numbers columns = read_lane_table(tables + args->column_offset_table, at.index, slots);
  return gather_slot(staging, tables, values, args, tile, at, origin, &columns);
#endif
}

// Where runs are unaligned, a slot writes the aligned vector that starts within it, and the rest of
// that vector is the next slot's. So each run begins with an extra slot that lies just before it.
// Tiles may overlap along such runs, and then hand over at a sector boundary, since part of a
// sector is slow to write.
//
// `place` lacks only the run's offset, and is `start` bytes into the run. Nothing is written unless
// the run is needed at one of `edges`.
RS_FUNCTION void store_slot(RS_GLOBAL u8* place, uint4 value, uint4 next, u64 entry, i32 start,
                            u32 edges, u32 head_mask, const edge_limits* limits, bool shifts) {
  place += run_offset(entry);
  i32 begin = 0;
  i32 end = (i32)limits->row_bytes - start;
  if (shifts) {
    const u32 to_boundary = start - low_bits_of(place);
    const u32 skip = to_boundary % VECTOR_BYTES;
    value = shift_bytes(value, next, to_boundary);
    place += skip;
    begin = (i32)((to_boundary & head_mask) - skip) - start;
    end += (i32)(((to_boundary - limits->row_bytes) & limits->tail_mask) - skip);
  }
  if (((u32)entry & edges) != 0) store_bytes(place, value, begin, end);
}

// The threads cover as many whole runs at a time as they can, or else one run in several parts.
// With shifts, a warp's last thread only supplies its neighbour, and the next warp takes that slot
// again.
RS_FUNCTION void store_tile(RS_GLOBAL u8* destination, RS_GLOBAL const u8* tables,
                            RS_GLOBAL const u8* values, const copy_args* args, position tile,
                            const edge_limits* limits, RS_LOCAL u8* staging) {
  const side_args* const side = &args->destination;
  const bool shifts = args->destination_unaligned != 0;
  const u32 in_warp = thread_index() % WARP_SIZE;
  const u32 number = thread_index() - (shifts ? thread_index() / WARP_SIZE : 0);
  const u32 slots = block_size() - (shifts ? block_size() / WARP_SIZE : 0);
  const bool takes_parts = slots < side->slots_per_run;
  const u32 reciprocal = takes_parts ? 0 : side->reciprocal;
  const u32 runs = max(divide_small(slots, reciprocal), (u32)1);
  const u32 first_run = divide_small(number, reciprocal);
  const bool writes = first_run < runs && !(shifts && in_warp == WARP_SIZE - 1);

  // Threads that exchange values must all loop as often, so they follow the first of them.
  const u32 leader = number - in_warp;
  const u32 leaders_run = divide_small(leader, reciprocal);
  if (leaders_run >= runs) return;
  const u32 origin = smem_base(staging) + skew_of(args, tile);
  const u32 head_mask = tile.overlapped != 0 ? SECTOR_BYTES - 1 : 0;
  RS_NO_UNROLL
  for (u32 part = 0; part + (takes_parts ? leader : 0) < side->slots_per_run; part += slots) {
    const u32 index = part + number - first_run * side->slots_per_run;
    slot at;
    at.index = min(index, side->slots_per_run - 1);
    const lane_numbers columns =
        read_lane_table(tables + args->column_offset_table, at.index, side->slots_per_run);
    const u32 edges = writes && index == at.index ? edge_flag(tile.edge) : 0;
    const i32 start = ((i32)index - (shifts ? 1 : 0)) * VECTOR_BYTES;
    RS_GLOBAL u8* const place = summed_once(destination + (tile.destination + start));
    RS_GLOBAL const u64* entry = (RS_GLOBAL const u64*)(tables + side->table) + first_run;
    at.run = first_run;
    RS_NO_UNROLL
    for (i32 left = side->count - leaders_run; left > 0;
         left -= runs, entry += runs, at.run += runs) {
      at.entry = *entry;
      const uint4 value = gather_slot(staging, tables, values, args, tile, at, origin, &columns);
      const uint4 next =
          shifts ? next_slot(value, staging, tables, values, args, tile, at, origin) : value;
      store_slot(place, value, next, at.entry, start, edges, head_mask, limits, shifts);
    }
  }
}
