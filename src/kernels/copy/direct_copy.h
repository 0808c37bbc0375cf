// The direct kernel. It can do any copy, and is the fastest where both sides share their inner run.
// Consecutive threads own consecutive slots of the destination, so stores are coalesced. A thread
//
// 1. finds the sources of its ITERATIONS slots, which are a block's width apart;
// 2. loads them all, straight from the source;
// 3. converts and stores them.
//
// The variant: CONVERSION, SOURCE_SIZE, DESTINATION_SIZE, LANES and ITERATIONS. CONVERSION_WIDE has
// one lane, and takes its true sizes from the arguments.

enum {
  SLOT_BYTES = LANES * DESTINATION_SIZE,
  WHOLE_BYTES = LANES * SOURCE_SIZE,
  WORDS_PER_LANE = SOURCE_SIZE > 4 ? SOURCE_SIZE / 4 : 1
};

typedef struct {
  bool is_needed;
  bool is_full;   // Whether all its lanes lie within the row.
  bool is_whole;  // Whether one load brings them all.
  i32 first;      // The element of the row in its first lane.
  u32 destination;
  u32 channel;  // Its own with one lane, and otherwise the row's.
  u32 sources[LANES];
  u32 words[LANES * WORDS_PER_LANE];
} direct_slot;

// Lanes outside the row get its nearest element, which is safe to read.
RS_FUNCTION void locate_lanes(const direct_args* args, int kind, i32 first, u32 row, u32* found) {
  u32 numbers[LANES];
  EACH_LANE numbers[i] = min(max(first + i, 0), (i32)args->row_elements - 1);
  locate_each(&args->along, kind, LANES, numbers, row, found);
}

// Where the row's first axis ends at most once within a slot, its two ends lead to every lane.
RS_FUNCTION void locate_from_ends(const direct_args* args, u32 first, u32 row, u32* found) {
  const u32 numbers[2] = {first, first + LANES - 1};
  u32 ends[2];
  locate_each(&args->along, IN_SOURCE, 2, numbers, row, ends);
  const u32 step = args->along.axes[0].step.of[IN_SOURCE];
  const u32 before_end =
      (divide_by(first, args->along.axes[1].by_earlier_axes) + 1) * args->first_extent - first;
  const u32 back = ends[1] - (LANES - 1) * step;
  EACH_LANE found[i] = ((u32)i < before_end ? ends[0] : back) + i * step;
}

RS_FUNCTION void find_direct_slot(const direct_args* args, u32 number, direct_slot* slot) {
  offsets row = args->common.first;
  if (args->rows.rank != 0) {
    const u32 row_number = divide_by(number, args->by_slots_per_row);
    number -= row_number * args->slots_per_row;
    row = locate_in(&args->rows, row_number, row);
  }
  if (LANES == 1) {
    const offsets at = locate_in(&args->along, number, row);
    slot->sources[0] = at.of[IN_SOURCE];
    slot->destination = at.of[IN_DESTINATION];
    slot->channel = at.of[IN_CHANNELS];
    return;
  }
  const i32 first = (i32)(number * LANES - row.of[IN_DESTINATION] % SLOT_BYTES / DESTINATION_SIZE);
  slot->first = first;
  slot->destination = row.of[IN_DESTINATION] + (u32)first * DESTINATION_SIZE;
  slot->channel = row.of[IN_CHANNELS];
  slot->is_full = first >= 0 && first + LANES <= (i32)args->row_elements;
  slot->is_whole = CONVERSION != CONVERSION_NONE && args->loads_whole && slot->is_full;
  if (slot->is_whole) {
    slot->sources[0] = locate_in(&args->along, first, row).of[IN_SOURCE];
  } else if (LANES > 2 && slot->is_full && args->first_extent >= LANES) {
    locate_from_ends(args, first, row.of[IN_SOURCE], slot->sources);
  } else {
    locate_lanes(args, IN_SOURCE, first, row.of[IN_SOURCE], slot->sources);
  }
}

RS_FUNCTION void load_words(RS_GLOBAL const u8* from, u32 size, bool unaligned, int count,
                            u32* words) {
  if (count == 4) {
    const uint4 four = *(RS_GLOBAL const uint4*)from;
    words[0] = four.x;
    words[1] = four.y;
    words[2] = four.z;
    words[3] = four.w;
    return;
  }
  const u64 bits = load_element(from, size, unaligned);
  words[0] = (u32)bits;
  if (count == 2) words[1] = (u32)(bits >> 32);
}

// Nothing here uses what it loads, so the loads of all iterations are in flight together.
RS_FUNCTION void load_direct_slot(RS_GLOBAL const u8* source, const direct_args* args,
                                  direct_slot* slot) {
  if (CONVERSION == CONVERSION_WIDE) {
    load_words(source + slot->sources[0], args->common.element.source_size, args->source_unaligned,
               2, slot->words);
  } else if (CONVERSION != CONVERSION_NONE && slot->is_whole) {
    load_words(source + slot->sources[0], WHOLE_BYTES, false, WHOLE_BYTES / 4, slot->words);
  } else {
    EACH_LANE {
      load_words(source + slot->sources[i], SOURCE_SIZE, false, WORDS_PER_LANE,
                 slot->words + i * WORDS_PER_LANE);
    }
  }
}

RS_FUNCTION void unpack_lanes(const direct_slot* slot, u64* bits) {
  const u32* words = slot->words;
  if (SOURCE_SIZE == 8) {
    EACH_LANE bits[i] = words[2 * i] | (u64)words[2 * i + 1] << 32;
  } else if (CONVERSION != CONVERSION_NONE && SOURCE_SIZE < 4 && slot->is_whole) {
    EACH_LANE {
      const u32 word = skip_bytes(words[i * SOURCE_SIZE / 4], i * SOURCE_SIZE);
      bits[i] = SOURCE_SIZE == 1 ? (u8)word : (u16)word;
    }
  } else {
    EACH_LANE bits[i] = words[i];
  }
}

RS_FUNCTION void convert_direct_slot(RS_GLOBAL const u8* values, const direct_args* args,
                                     const direct_slot* slot, u64* bits) {
  const element_args* op = &args->common.element;
  channel_lookup lookup;
  lookup.table = values;
  lookup.channel[0] = slot->channel;
  if (CONVERSION == CONVERSION_WIDE) {
    convert_lanes(bits, op, op->source_size, op->destination_size, &lookup);
    return;
  }
  if (op->affine == AFFINE_PER_ELEMENT) {
    locate_lanes(args, IN_CHANNELS, slot->first, slot->channel, lookup.channel);
  } else if (op->affine == AFFINE_PER_SLOT) {
    const u32 number = min(max(slot->first, 0), (i32)args->row_elements - 1);
    locate_each(&args->along, IN_CHANNELS, 1, &number, slot->channel, lookup.channel);
  }
  convert_lanes(bits, op, SOURCE_SIZE, DESTINATION_SIZE, &lookup);
}

RS_FUNCTION void store_direct_slot(RS_GLOBAL u8* destination, RS_GLOBAL const u8* values,
                                   const direct_args* args, const direct_slot* slot) {
  RS_GLOBAL u8* const to = destination + slot->destination;
  if (SOURCE_SIZE == 16) {
    store_vector(to, make_vector(slot->words[0], slot->words[1], slot->words[2], slot->words[3]));
    return;
  }
  u64 bits[LANES];
  unpack_lanes(slot, bits);
  if (CONVERSION != CONVERSION_NONE) convert_direct_slot(values, args, slot, bits);
  if (CONVERSION == CONVERSION_WIDE) {
    const u32 size = args->common.element.destination_size;
    store_element(to, bits[0], min(size, (u32)8), args->destination_unaligned);
    if (size == 16) store_element(to + 8, 0, 8, args->destination_unaligned);
  } else if (LANES == 1) {
    store_element(to, bits[0], DESTINATION_SIZE, false);
  } else if (!slot->is_full) {
    EACH_LANE {
      if ((u32)(slot->first + i) < args->row_elements)
        store_element(to + i * DESTINATION_SIZE, bits[i], DESTINATION_SIZE, false);
    }
  } else if (SLOT_BYTES == VECTOR_BYTES) {
    store_vector(to, pack_lanes(bits));
  } else {
    const uint4 words = pack_lanes(bits);
    store_element(to, words.x | (u64)words.y << 32, SLOT_BYTES, false);
  }
}

RS_FUNCTION void copy_directly(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                               RS_GLOBAL const u8* values, const direct_args* args) {
  const u32 begin = block_index() * args->slots_per_block;
  const u32 end = min(begin + args->slots_per_block, args->slots);
  direct_slot slots[ITERATIONS];
  RS_UNROLL
  for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
    const u32 number = begin + iteration * block_size() + thread_index();
    slots[iteration].is_needed = number < end;
    if (slots[iteration].is_needed) find_direct_slot(args, number, &slots[iteration]);
  }
  source = summed_once(source + args->common.source_base);
  destination = summed_once(destination + args->common.destination_base);
  wait_for_earlier_kernels();
  RS_UNROLL
  for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
    if (slots[iteration].is_needed) load_direct_slot(source, args, &slots[iteration]);
  }
  RS_UNROLL
  for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
    if (slots[iteration].is_needed) store_direct_slot(destination, values, args, &slots[iteration]);
  }
}
