// The slot kernel, which can do any mapped copy. A thread owns ITERATIONS slots, which are aligned
// vectors of the destination, so each is written once, and whole.
//
// 1. Map the thread's first slot to its source (`find_slot`). That costs more than moving it, so
//    the others follow by a fixed step where they can.
// 2. Load the slots that lie within one run of a source: two aligned vectors and a shift for each.
//    A slot that straddles runs would hold up its warp, so it is only listed in shared memory.
// 3. Convert the loaded slots, and make those of constants.
// 4. All the block's threads share out the listed slots' elements, and map each by itself.
// 5. Store.
//
// The step is one of two kinds, here with the owner of each slot:
//
//   Along a run, by subgroups of 32:   | t0 .. t31 | t0 .. t31 | t0 .. t31 | t0 .. t31 | t32 ..
//   Across stripes, which are equal    stripe 0  | t0  t1  t2  ..
//   parts of the outermost axis:       stripe 1  | t0  t1  t2  ..
//
// The variant: CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, LANES and ITERATIONS. With one lane, a
// size of 8 stands for whatever the arguments say, and nothing straddles.

// From SLOT_STRADDLING up, a slot's kind also says which vector of shared memory it is made in.
enum { SLOT_UNUSED, SLOT_LOADED, SLOT_CONSTANT, SLOT_STRADDLING };

typedef struct {
  source_place source;
  i64 destination;
  i32 first;   // The element of the row in its first lane.
  u32 number;  // Of that element.
  bool is_used;
} slot_place;

typedef struct {
  i64 destination;
  i32 first;
  u32 number;
} straddling_slot;

// Shared memory holds the vectors of the straddling slots, then a list of those, then its length.
RS_FUNCTION RS_LOCAL straddling_slot* straddling_list(RS_LOCAL uint4* shared) {
  return (RS_LOCAL straddling_slot*)(shared + ITERATIONS * block_size());
}

RS_FUNCTION RS_LOCAL u32* straddling_count(RS_GLOBAL const mapped_args* args,
                                           RS_LOCAL uint4* shared) {
  return (RS_LOCAL u32*)(shared + args->slots.count_vector);
}

// An unused slot gets the source of one that exists.
RS_FUNCTION slot_place find_slot(const mapped_arrays* all, u32 column, bool is_hot) {
  RS_GLOBAL const mapped_args* args = all->args;
  RS_GLOBAL const slot_tiling* tiling = &args->slots;
  u32 row = 0;
  if (tiling->rows != 1) {
    const u32 line = column >> tiling->width_shift;
    const u32 tile = divide_by(line, tiling->by_height);
    const u32 strip = divide_by(tile, tiling->by_tiles_across);
    row = line + (strip - tile) * tiling->height;
    column += (tile - strip * tiling->tiles_across - line) << tiling->width_shift;
  }
  const destination_place start = locate_in_destination(all, args->row_rank, row);
  const u32 lead = LANES == 1 ? 0 : (u32)start.at % SLOT_BYTES / DESTINATION_SIZE;
  slot_place slot;
  slot.first = (i32)(column * LANES - lead);
  slot.destination = start.at + (i64)slot.first * destination_size_of(args);
  const bool exists = row < tiling->rows && slot.first < (i32)args->row_elements;
  slot.is_used = exists && !start.is_skipped;
  slot.number = exists ? row * args->row_elements + slot.first : 0;
  slot.source = locate_in_sources(all, max((i32)slot.number, 0), is_hot);
  slot.source.run =
      exists && slot.first >= 0 ? min(slot.source.run, args->row_elements - slot.first) : 0;
  return slot;
}

RS_FUNCTION i64 source_step_of(const mapped_arrays* all, u32 source) {
  return (i64)(i32)all->args->slots.steps * words_of(all, source)[all->args->slots.step_axis];
}

RS_FUNCTION u32 stripes_holding(RS_GLOBAL const mapped_args* args, u32 number) {
  return args->slots.stripes - ((i32)number < args->slots.last_stripe_elements ? 0 : 1);
}

// A slot that sticks out of its row, or of the last stripe, is stored an element at a time.
RS_FUNCTION bool is_whole(RS_GLOBAL const mapped_args* args, i32 first, u32 number) {
  const i32 left = args->slots.last_stripe_elements - (i32)number;
  return (u32)first <= args->row_elements - LANES && (left <= 0 || left >= LANES);
}

// Starts on `count` slots that follow from one, where that is at most `most`.
RS_FUNCTION void start_slots(const mapped_arrays* all, const slot_place* slot, int most, u32 count,
                             u32* kinds, slot_windows* windows, RS_LOCAL uint4* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  if (!slot->is_used) return;
  if (LANES > 1 && slot->source.run < LANES) {
    const u32 entry = add_atomically(straddling_count(args, shared), 1);
    const straddling_slot listed = {slot->destination, slot->first, slot->number};
    straddling_list(shared)[entry] = listed;
    if (!is_whole(args, slot->first, slot->number)) return;
    EACH_OF(most, count)
    kinds[iteration] = SLOT_STRADDLING + entry * args->slots.stripes + iteration;
    return;
  }
  EACH_OF(most, count) kinds[iteration] = slot->source.is_constant ? SLOT_CONSTANT : SLOT_LOADED;
  if (slot->source.is_constant) return;
  const i64 step = most == 1 ? 0 : source_step_of(all, slot->source.source);
  load_slots(all, &slot->source, step, most, count, windows);
}

// One lane of a straddling slot, in every stripe. The stripes are cast as the lanes of one slot.
RS_FUNCTION void make_straddling_lane(const mapped_arrays* all, u32 entry, u32 lane,
                                      RS_LOCAL uint4* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  const straddling_slot slot = straddling_list(shared)[entry];
  if (slot.first + lane >= args->row_elements) return;
  const u32 number = slot.number + lane;
  const u32 count = stripes_holding(args, number);
  const source_place place = locate_in_sources(all, number, true);
  u64 bits[LANES < ITERATIONS ? ITERATIONS : LANES] = {0};
  if (place.is_constant) {
    RS_UNROLL
    for (int iteration = 0; iteration < ITERATIONS; iteration += LANES) {
      read_constants(all, true, number + iteration * args->slots.number_step,
                     args->slots.number_step, DESTINATION_SIZE, 0, bits + iteration);
    }
  } else {
    RS_GLOBAL const u8* const from = base_of(all, place.source) + place.at;
    const i64 step = source_step_of(all, place.source);
    EACH_OF(ITERATIONS, count)
    bits[iteration] = load_element(from + iteration * step, SOURCE_SIZE, false);
    if (CONVERSION != CONVERSION_NONE) {
      convert_numbered(all, true, number, args->slots.number_step, SOURCE_SIZE, DESTINATION_SIZE,
                       bits);
    }
  }
  if (is_whole(args, slot.first, slot.number)) {
    RS_LOCAL u8* const smem =
        (RS_LOCAL u8*)(shared + entry * args->slots.stripes) + lane * DESTINATION_SIZE;
    EACH_OF(ITERATIONS, count)
    store_shared(smem + iteration * VECTOR_BYTES, bits[iteration], DESTINATION_SIZE);
  } else {
    RS_GLOBAL u8* const to = all->destination + slot.destination + lane * DESTINATION_SIZE;
    EACH_OF(ITERATIONS, count)
    store_element(to + iteration * args->slots.destination_step, bits[iteration], DESTINATION_SIZE,
                  false);
  }
}

// With few blocks, a thread has registers to spare and must keep all of its loads in flight.
RS_FUNCTION void copy_slots(const mapped_arrays* all, u32 block, bool overlaps_loads,
                            RS_LOCAL uint4* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  RS_GLOBAL const slot_tiling* tiling = &args->slots;
  const bool may_straddle = LANES > 1 && tiling->count_vector != 0;
  if (may_straddle) {
    if (thread_index() == 0) *straddling_count(args, shared) = 0;
    block_barrier();
  }
  const u32 thread = block * block_size() + thread_index();
  const u32 first_slot = thread + (thread & tiling->subgroup_mask) * (ITERATIONS - 1);
  if ((args->source_list.index_size | args->destination_list.index_size) != 0)
    wait_for_inputs(args);
  slot_place slot = find_slot(all, first_slot, true);
  wait_for_inputs(args);

  u32 kinds[ITERATIONS];
  u32 numbers[ITERATIONS];
  i64 destinations[ITERATIONS];
  uint4 made[ITERATIONS];
  slot_windows windows[ITERATIONS];
  EACH_ITERATION {
    kinds[iteration] = SLOT_UNUSED;
    const slot_windows constant_windows = {pattern_of(args), make_vector(0, 0, 0, 0), 0};
    windows[iteration] = constant_windows;
  }
  if (slot.source.run >= tiling->covering_run) {
    const u32 count = tiling->stripes == 1 ? ITERATIONS : stripes_holding(args, slot.number);
    start_slots(all, &slot, ITERATIONS, count, kinds, windows, shared);
    EACH_ITERATION {
      made[iteration] = shift_windows(&windows[iteration]);
      numbers[iteration] = slot.number + iteration * tiling->number_step;
      destinations[iteration] = slot.destination + iteration * tiling->destination_step;
    }
  } else {
    EACH_ITERATION {
      if (iteration != 0) slot = find_slot(all, first_slot + iteration * tiling->slot_step, false);
      numbers[iteration] = slot.number;
      destinations[iteration] = slot.destination;
      start_slots(all, &slot, 1, 1, kinds + iteration, windows + iteration, shared);
      // Waiting for each load saves the registers of its second window.
      if (!overlaps_loads) made[iteration] = shift_windows(&windows[iteration]);
    }
    EACH_ITERATION {
      if (overlaps_loads) made[iteration] = shift_windows(&windows[iteration]);
    }
  }

  EACH_ITERATION {
    if (CONVERSION == CONVERSION_NONE) break;
    made[iteration] = kinds[iteration] == SLOT_LOADED
                          ? convert_slot(all, made[iteration], numbers[iteration])
                          : pattern_of(args);
  }
  if (args->channels.has_constant_table) {
    EACH_ITERATION {
      if (kinds[iteration] == SLOT_CONSTANT)
        made[iteration] = tabulated_slot(all, numbers[iteration]);
    }
  }
  if (may_straddle) {
    block_barrier();
    const u32 lanes = *straddling_count(args, shared) * LANES;
    RS_NO_UNROLL
    for (u32 lane = thread_index(); lane < lanes; lane += block_size())
      make_straddling_lane(all, lane / LANES, lane % LANES, shared);
    block_barrier();
  }
  EACH_ITERATION {
    if (LANES > 1 && kinds[iteration] >= SLOT_STRADDLING)
      made[iteration] = shared[kinds[iteration] - SLOT_STRADDLING];
    if (kinds[iteration] != SLOT_UNUSED) store_slot(all, destinations[iteration], made[iteration]);
  }
}
