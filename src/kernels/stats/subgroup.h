// Merges the shares of a subgroup's threads, in an order that never changes.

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
  if (!is_in_warps || member >= WARP_SIZE) return mine;
  RS_NO_UNROLL
  for (left /= 2; left != 0; left /= 2) {
    union {
      share whole;
      u32 words[sizeof(share) / 4];
    } other = {mine};
    RS_UNROLL
    for (u32 i = 0; i < sizeof(share) / 4; ++i)
      other.words[i] = word_of_partner(other.words[i], left);
    mine = merge_shares(mine, other.whole);
  }
#endif
  return mine;
}
