// The kernel that reads the source: find the slot, add up its batches, merge the team, and write
// either the results or this block's parts of them.

typedef struct {
  u64 result;
  u32 part;
  bool exists;
} lane_place;

// `position` counts elements from the start of the run.
RS_FUNCTION lane_place place_column(const stats_args* args, u64 group, i64 position, u32 split) {
  lane_place at;
  at.part = split;
  if (args->wraps) {
    if (position < 0) position += (i64)args->width * LOAD_ELEMENTS;
    for (; position >= args->channels; position -= args->channels) at.part += args->splits;
  }
  at.exists = position >= 0 && position < args->channels;
  if (args->reversed) position = args->channels - 1 - position;
  const u64 outer = args->channel_step == 1 ? group : group / args->channel_step;
  at.result = group + (outer * (u64)(args->channels - 1) + (u64)position) * args->channel_step;
  return at;
}

RS_FUNCTION void reduce_block(RS_GLOBAL const u8* source, RS_GLOBAL moments* parts,
                              const destinations* to, const stats_args* args,
                              RS_LOCAL const stats_axis* axes, RS_LOCAL share* shares) {
  // Neighbouring threads and blocks read neighbouring vectors.
  const u32 fast = COLUMNS ? args->across : args->down;
  const u32 member = COLUMNS ? thread_index() / fast : thread_index() % fast;
  const u32 split = block_index() % args->splits;
  const u64 slot = (u64)(block_index() / args->splits) * args->across +
                   (COLUMNS ? thread_index() % fast : thread_index() / fast);
  const bool has_work = slot < args->slots && member < args->down;
  const u64 group = COLUMNS ? slot / args->width : slot;
  const u64 column = COLUMNS ? slot - group * args->width : 0;
  const i64 origin = args->origin + offset_of(args, axes + args->reduced_rank, args->kept_rank,
                                              has_work ? group : 0);

  tally lanes[LANES];
  RS_UNROLL
  for (u32 lane = 0; lane < LANES; ++lane) lanes[lane] = no_tally();
  if (has_work) {
    const u32 team_steps = args->down * LOADS;
    RS_NO_UNROLL
    for (u64 step = (u64)split * team_steps + member; step < args->steps;
         step += (u64)args->splits * team_steps) {
      batch in;
      load_batch(&in, source, args, axes, origin, column, step);
      add_batch(lanes, &in, args);
    }
  }

  RS_NO_UNROLL
  for (u32 lane = 0; lane < LANES; ++lane) {
    if (LANES > 1) block_barrier();
    const share all =
        merge_team(share_of(lanes[0], args), shares, member, args->down, COLUMNS ? fast : 1);
    // Registers cannot be indexed by a variable, so the lanes take turns in the first.
    RS_UNROLL
    for (u32 i = 1; i < LANES; ++i) lanes[i - 1] = lanes[i];
    if (has_work && member == 0) {
      lane_place at = {slot, split, true};
      if (COLUMNS) {
        at = place_column(args, group, (i64)(column * LANES + lane) - head_of(args, origin), split);
      }
      const moments m = moments_of(all, args);
      if (at.exists && args->output.parts == 1) write_result(to, &args->output, at.result, m);
      if (at.exists && args->output.parts > 1) parts[at.result * args->output.parts + at.part] = m;
    }
  }
}
