// The kernel that merges the parts of each result, with a subgroup of threads for each.

RS_FUNCTION void merge_block(RS_GLOBAL const share* parts, const destinations* to,
                             const merge_args* args, RS_LOCAL share* shares) {
  const u32 member = thread_index() & (args->down - 1);
  const u64 result = ((u64)block_index() * block_size() + thread_index()) >> args->down_shift;
  const u32 count = computed_now(result < args->results ? args->output.parts : 0);
  parts += result * count;
  wait_for_earlier_kernels();

  share mine = no_share();
  share next = no_share();
  if (member < count) mine = parts[member];
  if (member + args->down < count) next = parts[member + args->down];
  RS_NO_UNROLL
  for (u32 part = member + args->down; part < count; part += args->down) {
    // The load of the next part overlaps the merge of this one.
    const share current = next;
    if (part + args->down < count) next = parts[part + args->down];
    mine = merge_shares(mine, current);
  }
  mine = merge_subgroup(mine, shares, member, args->down, 1, true);
  if (member == 0 && count != 0) write_share(to, &args->output, result, mine);
}
