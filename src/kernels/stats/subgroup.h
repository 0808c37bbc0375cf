// Merges the shares of a subgroup's threads, in an order that never changes, and writes the result.

#if RS_HAS_SHUFFLES
// Of each `size` neighbours. The whole warp calls it.
RS_FUNCTION share merge_in_warp(share mine, u32 size) {
#if HAS_PIVOT && RS_HAS_VOTES
  // Once they all have one member's pivot, the rest is sums. A NaN's pivot must win.
  const u32 members = ~0U >> (WARP_SIZE - size) << (thread_index() % WARP_SIZE & (0 - size));
  const u32 with_nan = threads_for_which(mine.pivot != mine.pivot) & members;
  const u32 with_numbers = threads_for_which(mine.count != 0) & members;
  const u32 lender = highest_bit(with_nan != 0 ? with_nan : with_numbers);
  const float pivot = float_from_bits(word_of_thread(bits_of_float(mine.pivot), lender));
  mine = moved_to(mine, with_numbers != 0 ? pivot : 0.0f);
#endif
  RS_NO_UNROLL
  for (u32 apart = size / 2; apart != 0; apart /= 2) {
    union {
      share whole;
      u32 words[sizeof(share) / 4];
    } other = {mine};
    RS_UNROLL
    for (u32 i = 0; i < sizeof(share) / 4; ++i)
      other.words[i] = word_of_partner(other.words[i], apart);
#if HAS_PIVOT && RS_HAS_VOTES
    mine = add_shares(mine, other.whole);
#else
    mine = merge_shares(mine, other.whole);
#endif
  }
  return mine;
}
#endif

// All threads of the block call it, and member 0 gets the answer. Members are `apart` threads
// apart. A thread with no subgroup has a `member` of `down` or more. If they `are_neighbours`,
// `down` is a power of two.
RS_FUNCTION share merge_subgroup(share mine, RS_LOCAL share* shares, u32 member, u32 down,
                                 u32 apart, bool are_neighbours) {
  const bool is_in_warps = RS_HAS_SHUFFLES && are_neighbours;
  u32 left = down;
  RS_NO_UNROLL
  for (; left > (is_in_warps ? (u32)WARP_SIZE : 1); left = (left + 1) / 2) {
    const u32 stay = (left + 1) / 2;
    // Each thread writes once, as it leaves, so one barrier an iteration is enough.
    if (member >= stay && member < left) shares[thread_index()] = mine;
    block_barrier();
    if (member + stay < left) mine = merge_shares(mine, shares[thread_index() + stay * apart]);
  }
#if RS_HAS_SHUFFLES
  if (is_in_warps && member < WARP_SIZE && left > 1) return merge_in_warp(mine, left);
#endif
  return mine;
}

RS_FUNCTION void write_share(const destinations* to, const output_args* args, u64 result, share s) {
#if HAS_PIVOT
  if (args->float_size != 0 && s.count > args->ddof && s.squares < INFINITY) {
    write_quickly(to, args, result, s.pivot, s.count, s.sum, s.squares, s.low, s.high);
    return;
  }
#endif
  write_result(to, args, result, moments_of(s, args));
}
