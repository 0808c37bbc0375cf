// An element of the probe's patterns, on the CPU. It is included in a template that names WIDTH,
// and the types `word_part` and `float_part` of as much of an element as one register holds.

static constexpr u32 part_words = sizeof(word_part) / 4;
static constexpr u32 parts = WIDTH / part_words;

struct words {
  word_part part[parts];
};

RS_FUNCTION words load_words(const u32* from) {
  words value;
  RS_UNROLL for (u32 i = 0; i < parts; ++i) {
    std::memcpy(&value.part[i], from + i * part_words, sizeof(word_part));
  }
  return value;
}

RS_FUNCTION void store_words(u32* to, const words& value) {
  RS_UNROLL for (u32 i = 0; i < parts; ++i) {
    const word_part part = value.part[i];
    std::memcpy(to + i * part_words, &part, sizeof part);
  }
}

RS_FUNCTION words ramp_words(u32 first, u32 step) {
  u32 lanes[WIDTH];
  for (u32 i = 0; i < WIDTH; ++i) lanes[i] = first + i * step;
  return load_words(lanes);
}

RS_FUNCTION words splat_words(u32 word) {
  words value;
  RS_UNROLL for (u32 i = 0; i < parts; ++i) value.part[i] = word_part{} + word;
  return value;
}

RS_FUNCTION words add_words(const words& a, const words& b) {
  words sum;
  RS_UNROLL for (u32 i = 0; i < parts; ++i) sum.part[i] = a.part[i] + b.part[i];
  return sum;
}

RS_FUNCTION u32 sum_of_words(const words& value) {
  u32 lanes[WIDTH];
  store_words(lanes, value);
  u32 sum = 0;
  RS_UNROLL for (u32 i = 0; i < WIDTH; ++i) sum += lanes[i];
  return sum;
}

// a + b / 2, as floats.
RS_FUNCTION words add_half_of(const words& a, const words& b) {
  words sum;
  RS_UNROLL for (u32 i = 0; i < parts; ++i) {
    sum.part[i] =
        __builtin_bit_cast(word_part, __builtin_bit_cast(float_part, a.part[i]) +
                                          0.5F * __builtin_bit_cast(float_part, b.part[i]));
  }
  return sum;
}
