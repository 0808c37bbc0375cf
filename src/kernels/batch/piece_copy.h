// The batch kernel, for pairs of unlike layouts. A piece is a pair, or as much of one as 31 bits
// can number. After its block has looked its piece up (find_job.h), a thread
//
// 1. finds the places of LANES elements, a block's or a stripe's width apart;
// 2. loads them all;
// 3. converts and stores them.
//
// The variant: CONVERSION, whether a piece may convert; and LANES, which is PIECE_LANES.

#define FIRST_LANES(count) RS_UNROLL for (int i = 0; i < (count); ++i)

typedef struct {
  i64 source[LANES];
  i64 destination[LANES];
  u32 number[LANES];
  u32 channel[LANES];
  bool live[LANES];
} places;

// Turns the numbers of the first `lanes` lanes into places.
RS_FUNCTION void walk_axes(RS_GLOBAL const piece_args* piece, int lanes, places* at) {
  u32 number[LANES];
  FIRST_LANES(lanes) {
    number[i] = at->number[i];
    at->source[i] = piece->source_origin;
    at->destination[i] = piece->destination_origin;
    at->channel[i] = piece->channel_origin;
  }
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 level = 0; level < MAX_PIECE_AXES; ++level) {
    if (level >= piece->rank) break;
    const walk_axis axis = piece->axes[level];
    FIRST_LANES(lanes) {
      const u32 rest = divide(number[i], axis.multiplier, axis.shift);
      const u32 index = number[i] - rest * axis.count;
      at->source[i] += (i64)index * axis.source_step;
      at->destination[i] += (i64)index * axis.destination_step;
      at->channel[i] += index * axis.channel_step;
      number[i] = rest;
    }
  }
}

// Lane `to` goes one stripe further than lane `from`.
RS_FUNCTION void next_stripe(RS_GLOBAL const piece_args* piece, int from, int to, places* at) {
  at->source[to] = at->source[from] + piece->stripe_source_step;
  at->destination[to] = at->destination[from] + piece->stripe_destination_step;
  at->number[to] = at->number[from] + piece->stripe_elements;
  at->channel[to] = at->channel[from];
  at->live[to] = at->live[from] && at->number[to] < piece->elements;
}

RS_FUNCTION void move_vectors(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                              const places* at) {
  uint4 value[LANES];
  EACH_LANE {
    value[i] = make_vector(0, 0, 0, 0);
    if (at->live[i]) value[i] = load_vector(source + at->source[i]);
  }
  EACH_LANE {
    if (at->live[i]) store_vector(destination + at->destination[i], value[i]);
  }
}

RS_FUNCTION void load_lanes(RS_GLOBAL const u8* source, const places* at, u32 size, bool unaligned,
                            u64* bits) {
  EACH_LANE bits[i] = at->live[i] ? load_element(source + at->source[i], size, unaligned) : 0;
}

RS_FUNCTION void store_lanes(RS_GLOBAL u8* destination, const places* at, u32 size, bool unaligned,
                             const u64* bits) {
  EACH_LANE {
    if (at->live[i]) store_element(destination + at->destination[i], bits[i], size, unaligned);
  }
}

// Branching on the size once, outside the lanes, keeps their loads in flight together.
RS_FUNCTION void load_any(RS_GLOBAL const u8* source, const places* at, u32 size, bool unaligned,
                          u64* bits) {
  if (CONVERSION != CONVERSION_NONE && unaligned) {
    load_lanes(source, at, size, true, bits);
  } else if (size == 1) {
    load_lanes(source, at, 1, false, bits);
  } else if (size == 2) {
    load_lanes(source, at, 2, false, bits);
  } else if (size == 4) {
    load_lanes(source, at, 4, false, bits);
  } else {
    load_lanes(source, at, 8, false, bits);
  }
}

RS_FUNCTION void store_any(RS_GLOBAL u8* destination, const places* at, u32 size, bool unaligned,
                           const u64* bits) {
  if (CONVERSION != CONVERSION_NONE && unaligned) {
    store_lanes(destination, at, size, true, bits);
  } else if (size == 1) {
    store_lanes(destination, at, 1, false, bits);
  } else if (size == 2) {
    store_lanes(destination, at, 2, false, bits);
  } else if (size == 4) {
    store_lanes(destination, at, 4, false, bits);
  } else {
    store_lanes(destination, at, 8, false, bits);
  }
}

RS_FUNCTION void copy_places(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                             RS_GLOBAL const u8* values, RS_GLOBAL const piece_args* piece,
                             const places* at) {
  const element_args op = piece->element;
  if (op.source_size == VECTOR_BYTES) {
    move_vectors(source, destination, at);
    return;
  }

  u64 bits[LANES];
  load_any(source, at, op.source_size, piece->source_unaligned, bits);
  if (CONVERSION != CONVERSION_NONE && piece->converts) {
    channel_lookup lookup;
    lookup.table = values + piece->channel_table;
    EACH_LANE lookup.channel[i] = at->channel[i];
    convert_lanes(bits, &op, op.source_size, op.destination_size, &lookup);
  }
  const bool unaligned = piece->destination_unaligned;
  store_any(destination, at, min(op.destination_size, (u32)8), unaligned, bits);
  if (CONVERSION != CONVERSION_NONE && op.destination_size == 16) {
    EACH_LANE bits[i] = 0;  // The imaginary part.
    store_lanes(destination + 8, at, 8, unaligned, bits);
  }
}

RS_FUNCTION void copy_piece(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                            RS_GLOBAL const u8* values, RS_GLOBAL const piece_args* piece,
                            u32 block) {
  places at;
  if (piece->stripe_elements == 0) {
    EACH_LANE {
      at.number[i] = (block * LANES + i) * block_size() + thread_index();
      at.live[i] = at.number[i] < piece->elements;
    }
    walk_axes(piece, LANES, &at);
  } else {
    at.number[0] = block * block_size() + thread_index();
    at.live[0] = at.number[0] < piece->stripe_elements;
    walk_axes(piece, 1, &at);
    FIRST_LANES(LANES - 1) next_stripe(piece, i, i + 1, &at);
  }
  RS_NO_UNROLL
  for (u32 iteration = 1;; ++iteration) {
    copy_places(source, destination, values, piece, &at);
    if (iteration >= piece->iterations) break;
    EACH_LANE next_stripe(piece, (i + LANES - 1) % LANES, i, &at);
  }
}
