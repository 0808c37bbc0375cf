// Merges the shares of a subgroup's threads, in an order that never changes.

// All threads of the block call it, and member 0 gets the answer. Members are `apart` threads
// apart. A thread with no subgroup has a `member` of `down` or more.
RS_FUNCTION share merge_subgroup(share mine, RS_LOCAL share* shares, u32 member, u32 down,
                                 u32 apart) {
  RS_NO_UNROLL
  for (u32 left = down; left > 1; left = (left + 1) / 2) {
    const u32 stay = (left + 1) / 2;
    // Each thread writes once, as it leaves, so one barrier an iteration is enough.
    if (member >= stay && member < left) shares[thread_index()] = mine;
    block_barrier();
    if (member + stay < left) mine = merge_shares(mine, shares[thread_index() + stay * apart]);
  }
  return mine;
}
