// The slot kernel, which can do any mapped copy. A thread owns ROUNDS aligned slots of the
// destination, so each is written once, and whole. Mapping a slot costs more than moving it, so a
// thread's later slots follow from its first where they can: `slot_tiling` says how.
//
// Most slots lie within one run of a source, and take two aligned loads and a shift. The few that
// straddle runs would hold up their warps. They are listed in shared memory, and all the block's
// threads share out their elements.
//
// The variant: CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, LANES and ROUNDS. With one lane, a size
// of 8 stands for whatever the arguments say, and nothing straddles.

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
  return (RS_LOCAL straddling_slot*)(shared + ROUNDS * block_size());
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

RS_FUNCTION i64 source_step_of(RS_GLOBAL const mapped_args* args, u32 source) {
  return (i64)(i32)args->slots.steps * words_of(args, source)[args->slots.step_axis];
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
    EACH_OF(most, count) kinds[round] = SLOT_STRADDLING + entry * args->slots.stripes + round;
    return;
  }
  EACH_OF(most, count) kinds[round] = slot->source.is_constant ? SLOT_CONSTANT : SLOT_LOADED;
  if (slot->source.is_constant) return;
  const i64 step = most == 1 ? 0 : source_step_of(args, slot->source.source);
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
  u64 bits[LANES < ROUNDS ? ROUNDS : LANES] = {0};
  if (place.is_constant) {
    RS_UNROLL
    for (int round = 0; round < ROUNDS; round += LANES) {
      read_constants(all, true, number + round * args->slots.number_step, args->slots.number_step,
                     DESTINATION_SIZE, 0, bits + round);
    }
  } else {
    RS_GLOBAL const u8* const from = base_of(all, place.source) + place.at;
    const i64 step = source_step_of(args, place.source);
    EACH_OF(ROUNDS, count) bits[round] = load_element(from + round * step, SOURCE_SIZE, false);
    if (CONVERSION != CONVERSION_NONE) {
      convert_numbered(all, true, number, args->slots.number_step, SOURCE_SIZE, DESTINATION_SIZE,
                       bits);
    }
  }
  if (is_whole(args, slot.first, slot.number)) {
    RS_LOCAL u8* const cell =
        (RS_LOCAL u8*)(shared + entry * args->slots.stripes) + lane * DESTINATION_SIZE;
    EACH_OF(ROUNDS, count) store_cell(cell + round * VECTOR_BYTES, bits[round], DESTINATION_SIZE);
  } else {
    RS_GLOBAL u8* const to = all->destination + slot.destination + lane * DESTINATION_SIZE;
    EACH_OF(ROUNDS, count)
    store_element(to + round * args->slots.destination_step, bits[round], DESTINATION_SIZE, false);
  }
}

RS_FUNCTION void copy_slots(const mapped_arrays* all, RS_LOCAL uint4* shared) {
  RS_GLOBAL const mapped_args* args = all->args;
  RS_GLOBAL const slot_tiling* tiling = &args->slots;
  if (LANES > 1) {
    if (thread_index() == 0) *straddling_count(args, shared) = 0;
    block_barrier();
  }
  const u32 thread = block_index() * block_size() + thread_index();
  const u32 first_slot = thread + (thread & tiling->team_mask) * (ROUNDS - 1);
  if (args->list.index_size != 0) wait_for_inputs(args);
  slot_place slot = find_slot(all, first_slot, true);
  wait_for_inputs(args);

  u32 kinds[ROUNDS];
  u32 numbers[ROUNDS];
  i64 destinations[ROUNDS];
  uint4 made[ROUNDS];
  slot_windows windows[ROUNDS];
  EACH_ROUND {
    kinds[round] = SLOT_UNUSED;
    const slot_windows constant_windows = {pattern_of(args), make_vector(0, 0, 0, 0), 0};
    windows[round] = constant_windows;
  }
  if (slot.source.run >= tiling->covering_run) {
    const u32 count = tiling->stripes == 1 ? ROUNDS : stripes_holding(args, slot.number);
    start_slots(all, &slot, ROUNDS, count, kinds, windows, shared);
    EACH_ROUND {
      made[round] = shift_windows(&windows[round]);
      numbers[round] = slot.number + round * tiling->number_step;
      destinations[round] = slot.destination + round * tiling->destination_step;
    }
  } else {
    EACH_ROUND {
      if (round != 0) slot = find_slot(all, first_slot - round * tiling->team_mask, false);
      numbers[round] = slot.number;
      destinations[round] = slot.destination;
      start_slots(all, &slot, 1, 1, kinds + round, windows + round, shared);
      // Waiting for each load saves the registers of its second window.
      made[round] = shift_windows(&windows[round]);
    }
  }

  EACH_ROUND {
    if (CONVERSION == CONVERSION_NONE) break;
    made[round] = kinds[round] == SLOT_LOADED ? convert_slot(all, made[round], numbers[round])
                                              : pattern_of(args);
  }
  if (args->channels.has_constant_table) {
    EACH_ROUND {
      if (kinds[round] == SLOT_CONSTANT) made[round] = tabulated_slot(all, numbers[round]);
    }
  }
  if (LANES > 1) {
    block_barrier();
    const u32 lanes = *straddling_count(args, shared) * LANES;
    RS_NO_UNROLL
    for (u32 lane = thread_index(); lane < lanes; lane += block_size())
      make_straddling_lane(all, lane / LANES, lane % LANES, shared);
    block_barrier();
  }
  EACH_ROUND {
    if (LANES > 1 && kinds[round] >= SLOT_STRADDLING)
      made[round] = shared[kinds[round] - SLOT_STRADDLING];
    if (kinds[round] != SLOT_UNUSED) store_slot(all, destinations[round], made[round]);
  }
}
