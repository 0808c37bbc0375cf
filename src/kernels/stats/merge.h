// The kernel that merges the parts of each result, with a subgroup of threads for each.

RS_FUNCTION void merge_block(RS_GLOBAL const moments* parts, const destinations* to,
                             const merge_args* args, RS_LOCAL share* shares) {
  const u32 member = thread_index() % args->down;
  const u64 result = ((u64)block_index() * block_size() + thread_index()) / args->down;
  const u32 count = result < args->results ? args->output.parts : 0;

  moments mine = no_moments();
  moments next = no_moments();
  if (member < count) next = parts[result * count + member];
  RS_NO_UNROLL
  for (u32 part = member; part < count; part += args->down) {
    // The load of the next part overlaps the merge of this one.
    const moments current = next;
    if (part + args->down < count) next = parts[result * count + part + args->down];
    mine = merge_shares(mine, current);
  }
  mine = merge_subgroup(mine, shares, member, args->down, 1);
  if (member == 0 && count != 0) write_result(to, &args->output, result, mine);
}
