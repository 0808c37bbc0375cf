// The kernel that reads the source. A thread
//
// 1. finds its accumulator;
// 2. adds up its batches of vectors;
// 3. merges its sums with those of its subgroup, through shared memory;
// 4. writes either the results or this block's parts of them.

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

// A thread's place in the launch.
typedef struct {
  u64 group;   // Numbers the kept axes that are not along the run.
  u64 column;  // Which of the group's accumulators.
  i64 origin;
  u32 member;
  u32 split;
  bool has_work;
} seat;

RS_FUNCTION seat find_seat(const stats_args* args, RS_LOCAL const stats_axis* axes, u32 block,
                           u32 thread) {
  // Neighbouring threads and blocks read neighbouring vectors.
  const u32 fast = COLUMNS ? args->across : args->down;
  const u32 slow = divide_by(thread, args->by_fast);
  const u32 tile = divide_by(block, args->by_splits);
  const u64 accumulator = (u64)tile * args->across + (COLUMNS ? thread - slow * fast : slow);
  seat me;
  me.member = COLUMNS ? slow : thread - slow * fast;
  me.split = block - tile * args->splits;
  me.has_work = accumulator < args->accumulators && me.member < args->down;
  me.group = !COLUMNS     ? accumulator
             : args->huge ? accumulator / args->width
                          : divide_by((u32)accumulator, args->by_width);
  me.column = COLUMNS ? accumulator - me.group * args->width : 0;
  me.origin = args->origin + offset_of(args, axes + args->reduced_rank, args->kept_rank,
                                       me.has_work ? me.group : 0);
  return me;
}

RS_FUNCTION void add_steps(tally* lanes, RS_GLOBAL const u8* source, const stats_args* args,
                           RS_LOCAL const stats_axis* axes, const seat* me) {
  RS_UNROLL
  for (u32 lane = 0; lane < LANES; ++lane) lanes[lane] = no_tally();
  if (!me->has_work) return;
  const u32 subgroup_steps = args->down * LOADS;
  // Where `pace` is not `down`, it is a power of two.
  const u32 leader = args->pace == args->down ? 0 : me->member & ~(args->pace - 1);
  const u32 first = leader * LOADS + (me->member - leader);
  const u64 stride = (u64)args->splits * subgroup_steps;
  u64 step = (u64)me->split * subgroup_steps + first;
  trail last = {0, -1};
  RS_NO_UNROLL
  for (; step < args->steps; step += stride) {
    batch in;
    load_batch(&in, &last, source, args, axes, me->origin, me->column, step);
    add_batch(lanes, &in, args);
  }
}

// Registers cannot be indexed by a variable, so the lanes take turns in the first.
RS_FUNCTION share take_lane(tally* lanes, const stats_args* args) {
  const share first = share_of(lanes[0], args);
  RS_UNROLL
  for (u32 i = 1; i < LANES; ++i) lanes[i - 1] = lanes[i];
  return first;
}

RS_FUNCTION void write_lane(share all, u32 lane, RS_GLOBAL moments* parts, const destinations* to,
                            const stats_args* args, const seat* me) {
  if (!me->has_work) return;
  lane_place at = {me->group, me->split, true};
  if (COLUMNS) {
    const i64 position = (i64)(me->column * LANES + lane) - head_of(args, me->origin);
    at = place_column(args, me->group, position, me->split);
  }
  if (!at.exists) return;
  const u64 part = at.result * args->output.parts + at.part;
  if (args->output.parts == 1 && LANES < 8) {  // More lanes leave it no registers.
    write_share(to, &args->output, at.result, all);
  } else if (args->keeps_shares) {
    ((RS_GLOBAL share*)parts)[part] = all;
  } else {
    const moments m = moments_of(all, &args->output);
    if (args->output.parts == 1) {
      write_result(to, &args->output, at.result, m);
    } else {
      parts[part] = m;
    }
  }
}

RS_FUNCTION void reduce_block(RS_GLOBAL const u8* source, RS_GLOBAL moments* parts,
                              const destinations* to, const stats_args* args,
                              RS_LOCAL const stats_axis* axes, RS_LOCAL share* shares) {
  const seat me = find_seat(args, axes, block_index(), thread_index());
  tally lanes[LANES];
  if (args->output.parts != 1) let_next_kernel_start();  // The merge.
  add_steps(lanes, source, args, axes, &me);
  wait_for_earlier_kernels();  // If the thread has loaded nothing, it has not waited yet.
  // Writing a lane is a long chain of arithmetic, so members take one each and write them at once.
  share kept = no_share();
  u32 taker = 0;
  RS_NO_UNROLL
  for (u32 lane = 0; lane < LANES; ++lane) {
    const share all = merge_subgroup(take_lane(lanes, args), shares, me.member, args->down,
                                     COLUMNS ? args->across : 1, !COLUMNS);
    if (taker == 0) kept = all;
    if (LANES > 1) {
      if (taker != 0 && me.member == 0) shares[thread_index()] = all;
      block_barrier();
      if (taker != 0 && me.member == taker) kept = shares[thread_index() - taker * args->across];
    }
    if (++taker < args->down && lane + 1 < LANES) continue;
    if (me.member < taker) write_lane(kept, lane + 1 - taker + me.member, parts, to, args, &me);
    taker = 0;
  }
}
