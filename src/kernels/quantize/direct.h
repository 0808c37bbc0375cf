// The quantising kernel's direct variant, for rows that are aligned on the narrow side. It keeps
// its slots in registers, and needs no table.
//
// A piece is part of such a row. Where scales are computed it is a whole block, unless the array is
// one block. A subgroup of threads takes a piece, here with the owner of each slot for a subgroup
// of four:
//
//   | t0 t1 t2 t3 t0 t1 t2 t3 | t4 t5 t6 t7 t4 t5 t6 t7 |
//
// If it TURNS, the wide side runs across those rows, and moves an element at a time. The next
// subgroup then takes the next row, so that a warp's elements are neighbours. Each thread's slots
// lie together, within one block:
//
//   | t0 t0 t0 t0 | t1 t1 t1 t1 |
//   | t2 t2 t2 t2 | t3 t3 t3 t3 |
//
// 1. Each thread loads its slots.
// 2. It reads the scales, or those that share a block agree on the largest magnitude.
// 3. It converts and stores its slots.
//
// An array that is one block takes two launches. The first leaves a maximum for each of its blocks
// of threads, and every block of the second reads them all.

enum { ROW_AXIS = TURNS ? 1 : 0 };

typedef struct {
  i64 source;  // Of the thread's first slot.
  i64 destination;
  i64 scales[DIRECT_ENTRIES];
  i64 zeros[DIRECT_ENTRIES];
  i32 slots_left;  // In the piece, from that one on.
  bool leads;
} piece_place;

RS_FUNCTION u32 slots_apart(arguments args) {
  return TURNS ? 1 : args->pieces.subgroup.value;
}

RS_FUNCTION piece_place find_piece(arguments args, u32 thread) {
  const two_digits seat = split(thread, args->pieces.subgroup);
  const two_digits first = split(seat.slow, args->pieces.counts[0]);
  const two_digits second = split(first.slow, args->pieces.counts[1]);
  u32 indices[PIECE_AXES] = {first.fast, second.fast, second.slow};
  const u32 start = indices[ROW_AXIS] * args->pieces.slots;
  const u32 own_start = seat.fast * (TURNS ? SLOTS : 1);
  indices[ROW_AXIS] = start + own_start;
  piece_place at;
  at.source = args->source_origin;
  at.destination = args->destination_origin;
  EACH_ENTRY {
    at.scales[e] = args->scales_origin;
    at.zeros[e] = FOUR_BITS ? args->zeros.origin : 0;
  }
  RS_UNROLL
  for (int k = 0; k < PIECE_AXES; ++k) {
    const piece_axis axis = args->pieces.axes[k];
    at.source += (i64)(i32)indices[k] * axis.source_step;
    at.destination += (i64)(i32)indices[k] * axis.destination_step;
    EACH_ENTRY {
      const u32 index = indices[k] + (k == ROW_AXIS ? e * slots_apart(args) : 0);
      const i32 block = (i32)divide_by(index, axis.by_block);
      at.scales[e] += (i64)block * axis.scale_step;
      if (FOUR_BITS) at.zeros[e] += (i64)block * axis.zero_step;
    }
  }
  const u32 slots = min(args->pieces.slots, args->pieces.row_slots - start);
  at.slots_left = thread < args->pieces.threads ? (i32)(slots - own_start) : 0;
  at.leads = (TURNS ? seat.fast & (args->pieces.sharers - 1) : seat.fast) == 0;
  return at;
}

RS_FUNCTION bool has_slot(arguments args, const piece_place* at, int slot) {
  return slot * (i32)slots_apart(args) < at->slots_left;
}

RS_FUNCTION i64 slot_offset(arguments args, int slot, bool is_wide, u32 slot_bytes) {
  if (!TURNS) return slot * slots_apart(args) * slot_bytes;
  return is_wide ? (i64)(slot * LANES) * args->pieces.lane_step
                 : (i64)slot * args->pieces.slot_step;
}

RS_FUNCTION uint4 gather_slot(arguments args, RS_GLOBAL const u8* from) {
  u32 bits[LANES];
  EACH_LANE bits[i] = (u32)load_element(from + (i64)i * args->pieces.lane_step, SOURCE_SIZE, false);
  u32 words[4];
  RS_UNROLL
  for (int i = 0; i < 4; ++i)
    words[i] = LANES == 4 ? bits[i] : join_halves(bits[2 * i % LANES], bits[(2 * i + 1) % LANES]);
  return make_vector(words[0], words[1], words[2], words[3]);
}

// A slot that does not exist becomes zeros or a repeat, which change no maximum.
RS_FUNCTION void load_piece(arguments args, const piece_place* at, RS_GLOBAL const u8* source,
                            item_values* item) {
  source = summed_once(source + at->source);
  EACH_SLOT {
    // With no branch among them, all the loads of elements are in flight together.
    const int slot = TURNS && !WIDENS && !has_slot(args, at, s) ? 0 : s;
    RS_GLOBAL const u8* from = source + slot_offset(args, slot, !WIDENS, source_bytes(LANES));
    uint4 words = make_vector(0, 0, 0, 0);
    if (has_slot(args, at, TURNS && !WIDENS ? 0 : s)) {
      words = WIDENS  ? narrow_slot(load_element(from, source_bytes(LANES), false))
              : TURNS ? gather_slot(args, from)
                      : *(RS_GLOBAL const uint4*)from;
    }
    set_slot(item, s, words);
  }
}

RS_FUNCTION void store_joined_slots(const item_values* item, RS_GLOBAL u8* to) {
  u32 words[4] = {0, 0, 0, 0};
  EACH_SLOT {
    const u32 own = LANES == 4 ? item->words[s][0] & 0xffff : item->words[s][0];
    words[s * LANES / 8] |= own << (s * LANES * 4 % 32);
  }
  if (result_bytes(SLOTS * LANES) == VECTOR_BYTES) {
    store_vector(to, make_vector(words[0], words[1], words[2], words[3]));
  } else {
    store_element(to, words[0] | (u64)words[1] << 32, result_bytes(SLOTS * LANES), false);
  }
}

RS_FUNCTION void store_piece(arguments args, const piece_place* at, const item_values* item,
                             RS_GLOBAL u8* destination) {
  destination = summed_once(destination + at->destination);
  if (TURNS && !WIDENS && args->pieces.joins_slots) {
    store_joined_slots(item, destination);
    return;
  }
  EACH_SLOT {
    RS_GLOBAL u8* to = destination + slot_offset(args, s, WIDENS, result_bytes(LANES));
    const u32* words = item->words[s];
    if (!has_slot(args, at, s)) continue;
    if (WIDENS && TURNS) {
      EACH_LANE store_element(to + (i64)i * args->pieces.lane_step,
                              words[i * DESTINATION_SIZE / 4] >> (i * DESTINATION_SIZE % 4 * 8),
                              DESTINATION_SIZE, false);
    } else if (WIDENS) {
      store_vector(to, make_vector(words[0], words[1], words[2], words[3]));
    } else {
      store_element(to, words[0] | (u64)words[1] << 32, result_bytes(LANES), false);
    }
  }
}

// The next two choose once for all entries, and try the usual types first.
RS_FUNCTION void load_entries(arguments args, const piece_place* at, RS_GLOBAL const u8* array,
                              const i64* offsets, u32 size, u64* bits) {
#define LOAD_ENTRIES(size) \
  EACH_ENTRY bits[e] = has_slot(args, at, e) ? load_element(array + offsets[e], size, false) : 0
  if (FOUR_BITS && size == 1) {
    LOAD_ENTRIES(1);
  } else if (FOUR_BITS && size == 2) {
    LOAD_ENTRIES(2);
  } else {
    LOAD_ENTRIES(size);
  }
#undef LOAD_ENTRIES
}

RS_FUNCTION void decode_entries(const u64* bits, u32 kind, u32 size, float* numbers) {
  if (FOUR_BITS && kind == KIND_E8M0) {
    EACH_ENTRY numbers[e] = float_from_e8m0((u32)bits[e]);
  } else if (FOUR_BITS && kind == KIND_E4M3) {
    EACH_ENTRY numbers[e] = float_from_e4m3((u32)bits[e]);
  } else {
    EACH_ENTRY numbers[e] = number_from_bits(bits[e], kind, size);
  }
}

RS_FUNCTION u32 largest_in_item(const item_values* item) {
  u32 most[4];
  RS_UNROLL
  for (int i = 0; i < 4; ++i) {
    most[i] = item->words[0][i];
    EACH_SLOT if (s != 0) most[i] = larger(most[i], item->words[s][i]);
  }
  return largest_in_slot(make_vector(most[0], most[1], most[2], most[3]));
}

// Every thread of the block calls it. `size` is a power of two up to a warp, or else the block's.
RS_FUNCTION u32 largest_in_subgroup(u32 most, u32 size, RS_LOCAL u32* words) {
#if RS_HAS_SHUFFLES
  RS_UNROLL
  for (u32 apart = 1; apart < WARP_SIZE; apart *= 2) {
    if (apart >= size) return most;
    most = max(most, word_of_partner(most, apart));
  }
  if (size == WARP_SIZE) return most;
  if (thread_index() % WARP_SIZE == 0) words[thread_index() / WARP_SIZE] = most;
  block_barrier();
  most = words[min(thread_index() % WARP_SIZE, size / WARP_SIZE - 1)];
  RS_UNROLL
  for (u32 apart = 1; apart < WARP_SIZE; apart *= 2) most = max(most, word_of_partner(most, apart));
  return most;
#else
  words[thread_index()] = 0;
  block_barrier();
  raise_atomically(words + thread_index() / size, most);
  block_barrier();
  return words[thread_index() / size];
#endif
}

RS_FUNCTION void quantize_directly(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                                   RS_GLOBAL u8* scales, RS_GLOBAL u32* maxima,
                                   RS_GLOBAL const u8* zeros, RS_GLOBAL const u8* tensor_scale,
                                   arguments args, RS_LOCAL u32* shared) {
  const u32 pass = WIDENS ? (u32)PASS_GIVEN : TURNS ? min(args->pass, (u32)PASS_FUSED) : args->pass;
  // What was measured last is still in the cache.
  const u32 block = pass == PASS_APPLY ? args->last_tile - block_index() : block_index();
  u32 thread = block * block_size() + thread_index();
  piece_place at = find_piece(args, thread);
  const bool has_work = at.slots_left > 0;
  // The first launch lets the second start only when the kernels before both have ended.
  if (pass != PASS_APPLY) wait_for_earlier_kernels();
  if (pass == PASS_MEASURE) let_next_kernel_start();
  item_values item;
  load_piece(args, &at, source, &item);

  // These loads are in flight together with the slots'.
  const u64 tensor_bits =
      load_extra(args->tensor_scale, tensor_scale, args->tensor_scale.origin, false);
  const bool has_zeros = FOUR_BITS && args->zeros.size != 0;
  u64 zero_bits[DIRECT_ENTRIES];
  u64 scale_bits[DIRECT_ENTRIES];
  if (has_zeros) load_entries(args, &at, zeros, at.zeros, args->zeros.size, zero_bits);
  if (pass == PASS_GIVEN) load_entries(args, &at, scales, at.scales, args->scale_size, scale_bits);
  const float of_tensor = extra_from_bits(args->tensor_scale, tensor_bits);

  u32 most = 0;
  if (pass == PASS_APPLY) {
    wait_for_earlier_kernels();
    RS_NO_UNROLL
    for (u32 i = thread_index(); i < args->pieces.maxima; i += 2 * block_size())
      most = max(most, max(maxima[i], maxima[min(i + block_size(), args->pieces.maxima - 1)]));
  } else if (pass != PASS_GIVEN) {
    most = largest_in_item(&item);
    RS_NO_UNROLL
    while (pass == PASS_MEASURE &&
           (thread += args->pieces.maxima * block_size()) < args->pieces.threads) {
      const piece_place next = find_piece(args, thread);
      load_piece(args, &next, source, &item);
      most = max(most, largest_in_item(&item));
    }
  }
  if (!WIDENS) most = largest_in_subgroup(most, args->pieces.sharers, shared);
  if (pass == PASS_MEASURE && thread_index() == 0) maxima[block] = most;
  if (pass == PASS_MEASURE || !has_work) return;

  float own_zeros[DIRECT_ENTRIES];
  float own_scales[DIRECT_ENTRIES];
  EACH_ENTRY own_zeros[e] = FOUR_BITS ? float_from_bits(args->zeros.number) : 0.0f;
  if (has_zeros) decode_entries(zero_bits, args->zeros.kind, args->zeros.size, own_zeros);
  if (pass == PASS_GIVEN) {
    decode_entries(scale_bits, args->scale_kind, args->scale_size, own_scales);
  } else {
    own_scales[0] =
        make_scale(args, most, own_zeros[0], of_tensor, pass == PASS_APPLY ? thread == 0 : at.leads,
                   false, scales + at.scales[0]);
  }
  bool with_care = false;
  EACH_ENTRY {
    item.entries[e] = entry_for(args, own_scales[e], own_zeros[e], of_tensor);
    with_care = with_care || !is_quick(args, float_from_bits(item.entries[e].x));
  }
  convert_item(args, (RS_LOCAL u8*)shared, with_care, &item);
  store_piece(args, &at, &item, destination);
}
