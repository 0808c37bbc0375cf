// Turns the number of a tile into its place in both arrays.

typedef struct {
  i64 source;
  i64 destination;
  u32 channel;
  u32 edge;
  u32 overlapped;  // Whether an earlier tile overlaps this one.
} position;

RS_FUNCTION position locate(const copy_args* args, u32 number) {
  position at;
  at.source = args->source_origin;
  at.destination = args->destination_origin;
  at.channel = 0;
  at.edge = 0;
  at.overlapped = 0;
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 i = 0; i < MAX_WALK_AXES; ++i) {
    if (i >= args->rank) break;
    const walk_axis axis = args->axes[i];
    const u32 rest = divide(number, axis.multiplier, axis.shift);
    const u32 index = number - rest * axis.count;
    at.source += (i64)index * axis.source_step;
    at.destination += (i64)index * axis.destination_step;
    at.channel += index * axis.channel_step;
    if (index + 1 == axis.count) at.edge |= axis.edge;
    if (index != 0) at.overlapped |= axis.overlaps;
    number = rest;
  }
  return at;
}
