// The unit kernel, for mapped moves into a dense or a listed destination. A unit is the widest
// piece, of up to 16 bytes, that is aligned on both sides and that no rule cuts. Consecutive
// threads take consecutive units, so nothing is shifted, shared or staged, and a thread's chain of
// instructions is short. That is what counts in an array of a few megabytes. A thread
//
// 1. finds the sources of its ITERATIONS units;
// 2. loads them all;
// 3. stores them.
//
// Its units are a block's width apart. If the variant is STRIPED, they have the same place in equal
// parts of the last axis instead, and only the first has to be mapped. The last parts may be short
// or empty.
//
// The variant: UNIT, RULES, STRIPED and ITERATIONS.

enum { MAPPED_UNITS = STRIPED ? 1 : ITERATIONS };

#define EACH_MAPPED RS_UNROLL for (int m = 0; m < MAPPED_UNITS; ++m)
#define EACH_AXIS RS_UNROLL for (u32 k = 0; k < UNIT_AXES; ++k)
#define EACH_UNIT RS_UNROLL for (int u = 0; u < ITERATIONS; ++u)

typedef struct {
  u32 indices[UNIT_AXES];
  u32 source;
  bool is_constant;
  i64 listed;  // What a list adds to its offset.
} unit_place;

RS_FUNCTION void number_units(const unit_numbering all, u32 first, unit_place* places) {
  EACH_MAPPED {
    const unit_place start = {{min(first + m * all.number_step, all.numbered - 1)}, 0, false, 0};
    places[m] = start;
  }
  RS_UNROLL
  for (u32 k = 0; k + 1 < UNIT_AXES; ++k) {
    if (k + 1 >= all.rank) break;
    EACH_MAPPED {
      const two_digits digits = split(places[m].indices[k], all.extents[k]);
      places[m].indices[k] = digits.fast;
      places[m].indices[k + 1] = digits.slow;
    }
  }
}

RS_FUNCTION u32 chosen_index(u32 axis, const unit_place* place) {
  const u32* all = place->indices;
  return axis < 2 ? (axis == 0 ? all[0] : all[1]) : (axis == 2 ? all[2] : all[3]);
}

RS_FUNCTION void cross_margins_of(const margin_args margin, u32 k, unit_place* place) {
  const i32 from = (i32)place->indices[k] + margin.offset;
  const bool is_outside = (u32)from >= margin.reach;
  const i32 intercept = from < 0 ? margin.intercepts[0] : margin.intercepts[1];
  place->indices[k] = is_outside ? (u32)margin.slope * from + intercept : (u32)from;
  place->is_constant |= is_outside & (margin.slope == CONSTANT_SLOPE);
}

RS_FUNCTION i32 offset_of(const unit_place* place, const i32* strides) {
  u32 offset = 0;
  EACH_AXIS offset += place->indices[k] * strides[k];
  return (i32)offset;
}

RS_FUNCTION uint4 load_unit(RS_GLOBAL const u8* from) {
  if (UNIT == VECTOR_BYTES) return *(RS_GLOBAL const uint4*)from;
  const u64 bits = load_element(from, UNIT, false);
  return make_vector((u32)bits, (u32)(bits >> 32), 0, 0);
}

RS_FUNCTION void store_unit(RS_GLOBAL u8* to, uint4 value) {
  UNIT == VECTOR_BYTES ? store_vector(to, value)
                       : store_element(to, value.x | (u64)value.y << 32, UNIT, false);
}

// Each unit's entry of a list, whose indices have 4 or 8 bytes.
RS_FUNCTION void load_entries(const list_args list, RS_GLOBAL const u8* indices, u32 axis,
                              const unit_place* places, u64* bits) {
  RS_GLOBAL const u8* entries[MAPPED_UNITS];
  EACH_MAPPED entries[m] = indices + list.origin + chosen_index(axis, places + m) * list.stride;
  if (list.index_size == 8) {
    EACH_MAPPED bits[m] = *(RS_GLOBAL const u64*)entries[m];
  } else {
    EACH_MAPPED bits[m] = *(RS_GLOBAL const u32*)entries[m];
  }
}

RS_FUNCTION void move_units(RS_GLOBAL u8* destination, RS_GLOBAL const u8* source,
                            const unit_numbering all, u32 first, const unit_place* places,
                            const unit_source* sources, uint4 pattern) {
  RS_GLOBAL const u8* from[MAPPED_UNITS];
  EACH_MAPPED from[m] =
      source + (sources[m].origin + places[m].listed + offset_of(places + m, sources[m].strides));
  i32 last_stride = sources[0].strides[0];
  EACH_AXIS if (k + 1 == all.rank) last_stride = sources[0].strides[k];
  const i32 step = last_stride * all.stripe_width;

  uint4 values[ITERATIONS];
  EACH_UNIT {
    RS_GLOBAL const u8* at = STRIPED ? from[0] + (i64)u * step : from[u % MAPPED_UNITS];
    values[u] = pattern;
    if (first + u * all.number_step >= all.units || places[u % MAPPED_UNITS].is_constant) continue;
    values[u] = load_unit(at);
  }
  destination = summed_once(destination + all.destination_origin);
  EACH_UNIT {
    const u32 number = first + u * all.number_step;
    if (number < all.units) store_unit(destination + (u64)number * UNIT, values[u]);
  }
}

RS_FUNCTION u32 first_unit(void) {
  return block_index() * block_size() * MAPPED_UNITS + thread_index();
}

RS_FUNCTION void copy_with_margins(RS_GLOBAL u8* destination, RS_GLOBAL const u8* source,
                                   const margin_unit_args* args) {
  const u32 first = first_unit();
  if (first >= args->numbering.numbered) return;
  unit_place places[MAPPED_UNITS];
  unit_source sources[MAPPED_UNITS];
  number_units(args->numbering, first, places);
  EACH_AXIS {
    if (k >= args->numbering.rank) break;
    EACH_MAPPED cross_margins_of(args->margins[k], k, places + m);
  }
  EACH_MAPPED sources[m] = args->sources[0];
  wait_for_earlier_kernels();
  move_units(destination, source, args->numbering, first, places, sources,
             make_vector(args->pattern[0], args->pattern[1], args->pattern[2], args->pattern[3]));
}

RS_FUNCTION void copy_listed(RS_GLOBAL u8* destination, RS_GLOBAL const u8* source,
                             RS_GLOBAL const u8* list, RS_GLOBAL u32* fault,
                             const listed_unit_args* args) {
  const u32 first = first_unit();
  if (first >= args->numbering.numbered) return;
  unit_place places[MAPPED_UNITS];
  unit_source sources[MAPPED_UNITS];
  number_units(args->numbering, first, places);
  wait_for_earlier_kernels();
  u64 bits[MAPPED_UNITS];
  load_entries(args->list, list, args->numbering.chosen_axis, places, bits);
  u32 faults = 0;
  EACH_MAPPED {
    sources[m] = args->sources[0];
    places[m].listed =
        index_from_bits(args->list, bits[m], &faults, &places[m].is_constant) * args->listed_step;
  }
  move_units(destination, source, args->numbering, first, places, sources, make_vector(0, 0, 0, 0));
  if (faults != 0) report_fault(fault, faults);
}

// A search by quarters, whose three loads are in flight together.
#define FIND_SOURCES(args, step)                                               \
  EACH_MAPPED {                                                                \
    const u32 index = chosen_index((args)->numbering.chosen_axis, places + m); \
    const u32 known = places[m].source;                                        \
    RS_UNROLL                                                                  \
    for (u32 quarter = 1; quarter < 4; ++quarter) {                            \
      const u32 next = min(known + quarter * (step), (u32)MANY_UNIT_SOURCES);  \
      if (index >= (args)->starts[next]) places[m].source = next;              \
    }                                                                          \
  }

RS_FUNCTION void join_few(RS_GLOBAL u8* destination, RS_GLOBAL const u8* source,
                          const few_unit_args* args) {
  const u32 first = first_unit();
  if (first >= args->numbering.numbered) return;
  unit_place places[MAPPED_UNITS];
  unit_source sources[MAPPED_UNITS];
  number_units(args->numbering, first, places);
  FIND_SOURCES(args, 1)
  EACH_MAPPED sources[m] = args->sources[places[m].source];
  wait_for_earlier_kernels();
  move_units(destination, source, args->numbering, first, places, sources, make_vector(0, 0, 0, 0));
}

RS_FUNCTION void join_many(RS_GLOBAL u8* destination, RS_GLOBAL const u8* source,
                           RS_GLOBAL const many_unit_args* args) {
  const u32 first = first_unit();
  if (first >= args->numbering.numbered) return;
  unit_place places[MAPPED_UNITS];
  unit_source sources[MAPPED_UNITS];
  number_units(args->numbering, first, places);
  RS_NO_UNROLL
  for (u32 step = args->numbering.search_step; step != 0; step /= 4) FIND_SOURCES(args, step)
  EACH_MAPPED sources[m] = args->sources[places[m].source];
  wait_for_earlier_kernels();
  move_units(destination, source, args->numbering, first, places, sources, make_vector(0, 0, 0, 0));
}

// It is never STRIPED.
RS_FUNCTION void scatter_units(RS_GLOBAL u8* destination, RS_GLOBAL const u8* source,
                               RS_GLOBAL const u8* source_list,
                               RS_GLOBAL const u8* destination_list, RS_GLOBAL u32* fault,
                               RS_GLOBAL const scattered_unit_args* args) {
  const unit_numbering all = args->numbering;
  const u32 first = first_unit();
  if (first >= all.numbered) return;
  unit_place places[MAPPED_UNITS];
  number_units(all, first, places);
  if (block_index() >= args->first_waiting_block) wait_for_earlier_kernels();
  u64 read[MAPPED_UNITS] = {0};
  u64 written[MAPPED_UNITS];
  if (args->source_list.index_size != 0)
    load_entries(args->source_list, source_list, all.chosen_axis, places, read);
  load_entries(args->destination_list, destination_list, all.chosen_axis, places, written);

  i32 strides[2][UNIT_AXES];
  EACH_AXIS {
    strides[0][k] = args->source_strides[k];
    strides[1][k] = args->destination_strides[k];
  }
  u32 faults = 0;
  bool is_moved[MAPPED_UNITS];
  i64 destinations[MAPPED_UNITS];
  uint4 values[MAPPED_UNITS];
  EACH_MAPPED {
    const layer_origins layer =
        args->layers[args->layer_axis == UNIT_AXES ? 0
                                                   : chosen_index(args->layer_axis, places + m)];
    bool reads_nothing = false;
    bool writes_nothing;
    i64 from = layer.source + offset_of(places + m, strides[0]);
    if (args->source_list.index_size != 0)
      from += index_from_bits(args->source_list, read[m], &faults, &reads_nothing) *
              args->listed_source_step;
    destinations[m] =
        layer.destination + offset_of(places + m, strides[1]) +
        index_from_bits(args->destination_list, written[m], &faults, &writes_nothing) *
            args->listed_destination_step;
    is_moved[m] = first + m * all.number_step < all.units && !reads_nothing && !writes_nothing;
    values[m] = make_vector(0, 0, 0, 0);
    if (is_moved[m]) values[m] = load_unit(source + from);
  }
  EACH_MAPPED if (is_moved[m]) store_unit(destination + destinations[m], values[m]);
  if (faults != 0) report_fault(fault, faults);
}
