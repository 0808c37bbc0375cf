// The quantising kernel's direct variant, for aligned rows that run the same way on both sides. It
// keeps its slots in registers, and needs no table.
//
// A piece is part of a row that has one scale. Where scales are computed it is a whole block,
// unless the array is one block. A subgroup of threads takes a piece, here with the owner of each
// slot for a subgroup of four:
//
//   | t0 t1 t2 t3 t0 t1 t2 t3 | t4 t5 t6 t7 t4 t5 t6 t7 |
//
// 1. Each thread loads its slots.
// 2. It reads the scale, or the subgroup agrees on the largest magnitude.
// 3. It converts and stores its slots.
//
// An array that is one block takes two launches. The first leaves a maximum for each of its blocks
// of threads, and every block of the second reads them all.

typedef struct {
  i64 source;  // Of the thread's first slot.
  i64 destination;
  i64 scale;
  i64 zero;
  i32 slots_left;  // In the piece, from that one on.
  bool leads;
} piece_place;

RS_FUNCTION piece_place find_piece(arguments args, u32 thread) {
  const two_digits seat = split(thread, args->pieces.subgroup);
  const two_digits along = split(seat.slow, args->pieces.counts[0]);
  const two_digits down = split(along.slow, args->pieces.counts[1]);
  const u32 indices[PIECE_AXES] = {along.fast, down.fast, down.slow};
  piece_place at;
  at.source = args->source_origin + seat.fast * source_bytes(LANES);
  at.destination = args->destination_origin + seat.fast * result_bytes(LANES);
  at.scale = args->scales_origin;
  at.zero = FOUR_BITS ? args->zeros.origin : 0;
  RS_UNROLL
  for (int k = 0; k < PIECE_AXES; ++k) {
    const piece_axis axis = args->pieces.axes[k];
    const i32 block = (i32)divide_by(indices[k], axis.by_block);
    at.source += (i64)(i32)indices[k] * axis.source_step;
    at.destination += (i64)(i32)indices[k] * axis.destination_step;
    at.scale += (i64)block * axis.scale_step;
    if (FOUR_BITS) at.zero += (i64)block * axis.zero_step;
  }
  const u32 slots =
      min(args->pieces.slots, args->pieces.row_slots - along.fast * args->pieces.slots);
  at.slots_left = thread < args->pieces.threads ? (i32)(slots - seat.fast) : 0;
  at.leads = seat.fast == 0;
  return at;
}

RS_FUNCTION bool has_slot(arguments args, const piece_place* at, int slot) {
  return slot * (i32)args->pieces.subgroup.value < at->slots_left;
}

// Slots that do not exist become zeros, which change no maximum.
RS_FUNCTION void load_piece(arguments args, const piece_place* at, RS_GLOBAL const u8* source,
                            item_values* item) {
  EACH_SLOT {
    RS_GLOBAL const u8* from =
        source + at->source + s * args->pieces.subgroup.value * source_bytes(LANES);
    uint4 slot = make_vector(0, 0, 0, 0);
    if (has_slot(args, at, s)) {
      slot = WIDENS ? narrow_slot(load_element(from, source_bytes(LANES), false))
                    : *(RS_GLOBAL const uint4*)from;
    }
    set_slot(item, s, slot);
  }
}

RS_FUNCTION void store_piece(arguments args, const piece_place* at, const item_values* item,
                             RS_GLOBAL u8* destination) {
  EACH_SLOT {
    RS_GLOBAL u8* to =
        destination + at->destination + s * args->pieces.subgroup.value * result_bytes(LANES);
    const u32* words = item->words[s];
    if (!has_slot(args, at, s)) continue;
    if (WIDENS) {
      store_vector(to, make_vector(words[0], words[1], words[2], words[3]));
    } else {
      store_element(to, words[0] | (u64)words[1] << 32, result_bytes(LANES), false);
    }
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
  const u32 pass = WIDENS ? (u32)PASS_GIVEN : args->pass;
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
  const u64 zero_bits = FOUR_BITS && has_work ? load_extra(args->zeros, zeros, at.zero, false) : 0;
  const u64 scale_bits =
      pass == PASS_GIVEN && has_work ? load_element(scales + at.scale, args->scale_size, false) : 0;
  const float of_tensor = extra_from_bits(args->tensor_scale, tensor_bits);
  const float zero = FOUR_BITS ? extra_from_bits(args->zeros, zero_bits) : 0.0f;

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

  const float scale =
      pass == PASS_GIVEN
          ? number_from_bits(scale_bits, args->scale_kind, args->scale_size)
          : make_scale(args, most, zero, of_tensor, pass == PASS_APPLY ? thread == 0 : at.leads,
                       false, scales + at.scale);
  item.entry = entry_for(args, scale, zero, of_tensor);
  convert_item(args, (RS_LOCAL u8*)shared, !is_quick(args, float_from_bits(item.entry.x)), &item);
  store_piece(args, &at, &item, destination);
}
