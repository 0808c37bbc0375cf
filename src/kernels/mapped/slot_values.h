// Loads, makes and stores the slots of the slot kernel.

#define EACH_ITERATION RS_UNROLL for (int iteration = 0; iteration < ITERATIONS; ++iteration)
// The first `count` iterations, where that is at least 1, and `most` is a constant.
#define EACH_OF(most, count) \
  EACH_ITERATION if (iteration < (most) && (iteration == 0 || (u32)iteration < (count)))

enum {
  SLOT_BYTES = LANES * DESTINATION_SIZE,
  WINDOW_BYTES = LANES * SOURCE_SIZE,
  HAS_ANY_SIZE = LANES == 1 && SOURCE_SIZE == 8
};

// The aligned windows that hold a slot's elements, from byte `skip` of the first on.
typedef struct {
  uint4 low;
  uint4 high;
  u32 skip;
} slot_windows;

RS_FUNCTION u32 destination_size_of(RS_GLOBAL const mapped_args* args) {
  return HAS_ANY_SIZE ? args->element.destination_size : DESTINATION_SIZE;
}

RS_FUNCTION uint4 vector_of(u64 low, u64 high) {
  return make_vector((u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32));
}

// Whole lines are fetched for the slots that straddle, if any can. A gather's short rows would
// waste them.
RS_FUNCTION uint4 load_window(RS_GLOBAL const u8* from) {
  if (LANES == 1) return *(RS_GLOBAL const uint4*)from;
  if (WINDOW_BYTES == VECTOR_BYTES) return load_tile_vector(from, false);
  return vector_of(load_element(from, WINDOW_BYTES, false), 0);
}

// The lanes side by side, as a window holds them.
RS_FUNCTION uint4 load_spaced(RS_GLOBAL const u8* from, i32 stride) {
  u64 halves[2] = {0, 0};
  EACH_LANE {
    halves[i * SOURCE_SIZE / 8] |= load_element(from + (i64)i * stride, SOURCE_SIZE, false)
                                   << (i * SOURCE_SIZE % 8 * 8);
  }
  return vector_of(halves[0], halves[1]);
}

// Loads `count` slots that lie `step` apart, where that is at most `most`. Only spaced lanes wait
// for their loads, so those of all iterations are in flight together.
RS_FUNCTION void load_slots(const mapped_arrays* all, const source_place* place, i64 step, int most,
                            u32 count, slot_windows* windows) {
  RS_GLOBAL const mapped_args* args = all->args;
  RS_GLOBAL const u8* const from = base_of(all, place->source) + place->at;
  const i32 stride = words_of(all, place->source)[0];
  if (HAS_ANY_SIZE) {
    EACH_OF(most, count) {
      const u64 bits =
          load_element(from + iteration * step, args->element.source_size, args->source_unaligned);
      windows[iteration].low = vector_of(bits, 0);
    }
  } else if (LANES == 1 ||
             (stride == SOURCE_SIZE &&
              (((u32)place->at | (u32)step) % WINDOW_BYTES == 0 ||
               (has_vectors(all, place->source, place->at, 2) &&
                has_vectors(all, place->source, place->at + (count - 1) * step, 2))))) {
    EACH_OF(most, count) {
      const u32 skip = LANES == 1 ? 0 : ((u32)place->at + iteration * (u32)step) % WINDOW_BYTES;
      RS_GLOBAL const u8* const window = from + iteration * step - skip;
      windows[iteration].skip = skip;
      windows[iteration].low = load_window(window);
      if (skip != 0) windows[iteration].high = load_window(window + WINDOW_BYTES);
    }
  } else {
    EACH_OF(most, count) windows[iteration].low = load_spaced(from + iteration * step, stride);
  }
}

RS_FUNCTION uint4 shift_windows(const slot_windows* windows) {
  const uint4 low = windows->low;
  const uint4 high = windows->high;
  if (LANES == 1) return low;
  if (WINDOW_BYTES == VECTOR_BYTES) return shift_bytes(low, high, windows->skip);
  const uint4 both = WINDOW_BYTES == 8 ? make_vector(low.x, low.y, high.x, high.y)
                                       : make_vector(low.x, high.x, 0, 0);
  return shift_bytes(both, make_vector(0, 0, 0, 0), windows->skip % WINDOW_BYTES);
}

RS_FUNCTION uint4 convert_slot(const mapped_arrays* all, uint4 window, u32 number) {
  u64 bits[LANES];
  if (HAS_ANY_SIZE) {
    bits[0] = window.x | (u64)window.y << 32;
    convert_numbered(all, false, number, 0, all->args->element.source_size,
                     destination_size_of(all->args), bits);
    return vector_of(bits[0], 0);
  }
  const u32 words[4] = {window.x, window.y, window.z, window.w};
  EACH_LANE {
    const u32 word = skip_bytes(words[i * SOURCE_SIZE / 4], i * SOURCE_SIZE);
    bits[i] = SOURCE_SIZE == 1 ? (u8)word : SOURCE_SIZE == 2 ? (u16)word : word;
  }
  convert_numbered(all, all->args->channels.vary_by_lane, number, 1, SOURCE_SIZE, DESTINATION_SIZE,
                   bits);
  return pack_lanes(bits);
}

RS_FUNCTION uint4 pattern_of(RS_GLOBAL const mapped_args* args) {
  RS_GLOBAL const u32* pattern = args->channels.pattern;
  return make_vector(pattern[0], pattern[1], pattern[2], pattern[3]);
}

RS_FUNCTION uint4 tabulated_slot(const mapped_arrays* all, u32 number) {
  const u32 size = destination_size_of(all->args);
  u64 bits[LANES];
  read_constants(all, LANES > 1 && all->args->channels.vary_by_lane, number, 1, size, 0, bits);
  if (LANES > 1) return pack_lanes(bits);
  const u64 low = bits[0];
  if (size == VECTOR_BYTES) read_constants(all, false, number, 0, size, 1, bits);
  return vector_of(low, bits[0]);
}

RS_FUNCTION void store_slot(const mapped_arrays* all, i64 at, uint4 value) {
  RS_GLOBAL u8* const to = all->destination + at;
  const u64 low = value.x | (u64)value.y << 32;
  if (HAS_ANY_SIZE) {
    const u32 size = destination_size_of(all->args);
    const bool unaligned = all->args->destination_unaligned;
    store_element(to, low, min(size, (u32)8), unaligned);
    if (size == 16) store_element(to + 8, value.z | (u64)value.w << 32, 8, unaligned);
  } else if (SLOT_BYTES == VECTOR_BYTES) {
    store_vector(to, value);
  } else {
    store_element(to, low, SLOT_BYTES, false);
  }
}
