// From the number of an element to its source, its place in the destination, and its channel.

// Each has an entry for each source.
typedef struct {
  RS_GLOBAL const i64* origins;
  RS_GLOBAL const whole_vectors* bounds;
  RS_GLOBAL const u32* starts;  // On the joined axis. They go on to a power of two, at its end.
  RS_GLOBAL const i32* words;   // `words_per_source` for each, which start with its strides.
} source_columns;

typedef struct {
  RS_GLOBAL u8* destination;
  RS_GLOBAL const u8* scales;
  RS_GLOBAL const u8* values;
  RS_GLOBAL const u8* source_list;
  RS_GLOBAL const u8* destination_list;
  RS_GLOBAL u32* fault;
#ifdef IN_MANY_BUFFERS
  RS_GLOBAL const u8* RS_LOCAL* buffers;
#else
  RS_GLOBAL const u8* source;  // All the origins count from this.
#endif
  source_columns sources;
  RS_GLOBAL const mapped_args* args;
} mapped_arrays;

RS_FUNCTION source_columns find_sources(RS_GLOBAL const mapped_args* args,
                                        RS_GLOBAL const u8* values, int variant) {
  source_columns found = {args->origins, args->bounds, args->starts, args->words};
  if ((variant & SOURCES_IN_TABLE) == 0) return found;
  RS_GLOBAL const u8* const table = values + args->address_tables;
  found.origins = (RS_GLOBAL const i64*)(table + args->source_columns.origins);
  found.bounds = (RS_GLOBAL const whole_vectors*)(table + args->source_columns.bounds);
  found.starts = (RS_GLOBAL const u32*)(table + args->source_columns.starts);
  found.words = (RS_GLOBAL const i32*)(table + args->source_columns.words);
  return found;
}

typedef struct {
  i64 at;
  u32 source;
  u32 run;  // The elements from here on that lie one first stride apart, or that are all constant.
  bool is_constant;
} source_place;

typedef struct {
  i64 at;
  bool is_skipped;  // For an index that leads nowhere, on either side of a scatter.
} destination_place;

RS_FUNCTION RS_GLOBAL const u8* base_of(const mapped_arrays* all, u32 source) {
#ifdef IN_MANY_BUFFERS
  return all->buffers[source];
#else
  return all->source;
#endif
}

RS_FUNCTION RS_GLOBAL const i32* words_of(const mapped_arrays* all, u32 source) {
  return all->sources.words + source * all->args->words_per_source;
}

// Whether so many aligned vectors may be read, from the one that holds a source's byte `at`.
RS_FUNCTION bool has_vectors(const mapped_arrays* all, u32 source, i64 at, u32 count) {
  const whole_vectors bounds = all->sources.bounds[source];
  return (u64)(at - all->sources.origins[source] - bounds.first) / VECTOR_BYTES + count <=
         bounds.count;
}

RS_FUNCTION u32 remainder_of(u32 number, fast_divisor by, u32 divisor) {
  return number - divide_by(number, by) * divisor;
}

RS_FUNCTION u32 digit_of(u32 number, RS_GLOBAL const digit_args* digit) {
  return digit->first +
         remainder_of(divide_by(number, digit->by_inner), digit->by_count, digit->count);
}

// Takes the index along one axis off a number.
RS_FUNCTION u32 take_index(RS_GLOBAL const axis_args* axis, u32* number) {
  const u32 outer = divide_by(*number, axis->by_extent);
  const u32 index = *number - outer * axis->extent;
  *number = outer;
  return index;
}

RS_FUNCTION i64 read_source_index(const mapped_arrays* all, u32 entry, bool* leads_nowhere) {
  return read_list(all->args->source_list, all->source_list, entry, all->fault, leads_nowhere);
}

RS_FUNCTION i64 read_destination_index(const mapped_arrays* all, u32 entry, bool* leads_nowhere) {
  return read_list(all->args->destination_list, all->destination_list, entry, all->fault,
                   leads_nowhere);
}

// The check for repeats starts only when all earlier kernels are done, and writes nothing that a
// scatter reads. So a scatter runs beside it, and waits only in its last block, to end after it.
RS_FUNCTION void wait_for_inputs(RS_GLOBAL const mapped_args* args) {
  if (block_index() >= args->first_waiting_block) wait_for_earlier_kernels();
}

// Turns an index of the destination into the source's, and shortens `run` to suit.
RS_FUNCTION u32 cross_margins(RS_GLOBAL const axis_args* axis, u32 index, u32* run,
                              bool* is_constant) {
  u32 from = index + axis->offset;
  if (axis->source_rule >= RULE_REFLECT) from = remainder_of(from, axis->by_period, axis->period);
  if (from < axis->reach) {
    *run = min(*run, axis->reach - from);
    return from;
  }
  if (axis->source_rule == RULE_CONSTANT) {
    *run = min(*run, 0 - from);
    *is_constant = true;
    return 0;
  }
  const u32 within = remainder_of(index, axis->by_group, axis->group);
  *run = min(*run, axis->group - within);
  if (axis->source_rule == RULE_REFLECT) return axis->period - from + 2 * within;
  return (i32)from < 0 ? within : axis->reach - axis->group + within;
}

RS_FUNCTION u32 source_of(const mapped_arrays* all, u32 number) {
  RS_GLOBAL const mapped_args* args = all->args;
  const u32 index = digit_of(number, &args->joined);
  if (args->sources_are_even) return divide_by(index, args->by_source_extent);
  u32 source = 0;
  RS_NO_UNROLL
  for (u32 step = args->search_step; step != 0; step /= 2) {
    if (index >= all->sources.starts[source + step]) source += step;
  }
  return source;
}

RS_FUNCTION void cross_axis(const mapped_arrays* all, u32 k, bool may_have_list, u32* number,
                            source_place* found) {
  RS_GLOBAL const mapped_args* args = all->args;
  RS_GLOBAL const axis_args* axis = &args->axes[k];
  u32 index = take_index(axis, number);
  u32 run = axis->extent - index;
  if (axis->source_rule == RULE_SAME) {
  } else if (axis->source_rule < RULE_JOINED) {
    index = cross_margins(axis, index, &run, &found->is_constant);
  } else if (!may_have_list || axis->source_rule == RULE_JOINED) {
    run = all->sources.starts[found->source + 1] - index;
    index -= all->sources.starts[found->source];
  } else {
    found->at += read_source_index(all, index, &found->is_constant) * args->listed_source_step;
    run = 1;
  }
  found->at += (i64)(i32)index * words_of(all, found->source)[k];
  if (k == 0) found->run = run;
}

// Unrolled, an axis takes half the instructions. That is worth their room only where `is_hot`.
RS_FUNCTION source_place locate_in_sources(const mapped_arrays* all, u32 number, bool is_hot) {
  RS_GLOBAL const mapped_args* args = all->args;
  source_place found;
  found.source = args->search_step == 0 ? 0 : source_of(all, number);
  found.at = all->sources.origins[found.source];
  found.run = args->elements;
  found.is_constant = args->sources == 0;
  if (is_hot) {
    RS_UNROLL_OVER_ARGUMENTS
    for (u32 k = 0; k < UNROLLED_AXES; ++k) {
      if (k >= args->unrolled_rank) break;
      cross_axis(all, k, false, &number, &found);
    }
  }
  RS_NO_UNROLL
  for (u32 k = is_hot ? args->unrolled_rank : 0; k < args->source_rank; ++k)
    cross_axis(all, k, true, &number, &found);
  return found;
}

// The number counts along the axes from `first_axis` on.
RS_FUNCTION destination_place locate_in_destination(const mapped_arrays* all, u32 first_axis,
                                                    u32 number) {
  RS_GLOBAL const mapped_args* args = all->args;
  destination_place found = {args->destination_origin, false};
  RS_NO_UNROLL
  for (u32 k = first_axis; k < args->rank; ++k) {
    RS_GLOBAL const axis_args* axis = &args->axes[k];
    const u32 index = take_index(axis, &number);
    if (axis->destination_rule == RULE_SAME) {
      found.at += (i64)index * axis->destination_stride;
    } else if (axis->destination_rule == RULE_JOINED) {
      found.at += ((RS_GLOBAL const i64*)(all->values + args->address_tables))[index];
    } else {
      bool reads_nothing = false;
      if (axis->source_rule == RULE_LISTED) read_source_index(all, index, &reads_nothing);
      found.at += read_destination_index(all, index, &found.is_skipped) * axis->destination_stride;
      found.is_skipped = found.is_skipped || reads_nothing;
    }
  }
  return found;
}
