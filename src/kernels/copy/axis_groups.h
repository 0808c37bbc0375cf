// Turns a number within a group of axes into offsets. tableless_args.h explains the steps.

RS_FUNCTION offsets advance(offsets at, offsets step, u32 count) {
  at.of[IN_SOURCE] += count * step.of[IN_SOURCE];
  at.of[IN_DESTINATION] += count * step.of[IN_DESTINATION];
  at.of[IN_CHANNELS] += count * step.of[IN_CHANNELS];
  return at;
}

RS_FUNCTION offsets locate_in(const axis_group* group, u32 number, offsets at) {
  at = advance(at, group->axes[0].step, number);
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 k = 1; k < GROUP_AXES; ++k) {
    if (k >= group->rank) break;
    at = advance(at, group->axes[k].step, divide_by(number, group->axes[k].by_earlier_axes));
  }
  return at;
}

// One kind of offset for several numbers, which share the branches on the rank.
RS_FUNCTION void locate_each(const axis_group* group, int kind, int count, const u32* numbers,
                             u32 start, u32* found) {
  RS_UNROLL
  for (int i = 0; i < count; ++i) found[i] = start + numbers[i] * group->axes[0].step.of[kind];
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 k = 1; k < GROUP_AXES; ++k) {
    if (k >= group->rank) break;
    RS_UNROLL
    for (int i = 0; i < count; ++i) {
      found[i] +=
          divide_by(numbers[i], group->axes[k].by_earlier_axes) * group->axes[k].step.of[kind];
    }
  }
}
