// An element of the probe's patterns, in CUDA. It is included in a template that names WIDTH.

#define RS_UNROLL_BY_4 _Pragma("unroll 4")

struct alignas(WIDTH == 3 ? 4 : WIDTH * 4) words {
  u32 lanes[WIDTH];
};

// The alignment alone does not stop the compiler from splitting an access into words.
RS_FUNCTION words load_words(const u32* from) {
  words value;
  if constexpr (WIDTH % 4 == 0) {
    RS_UNROLL for (int i = 0; i < WIDTH / 4; ++i) {
      reinterpret_cast<uint4*>(value.lanes)[i] = __ldg(reinterpret_cast<const uint4*>(from) + i);
    }
  } else if constexpr (WIDTH == 2) {
    *reinterpret_cast<uint2*>(value.lanes) = __ldg(reinterpret_cast<const uint2*>(from));
  } else {
    RS_UNROLL for (int i = 0; i < WIDTH; ++i) value.lanes[i] = __ldg(from + i);
  }
  return value;
}

RS_FUNCTION void store_words(u32* to, words value) {
  *reinterpret_cast<words*>(to) = value;
}

RS_FUNCTION words ramp_words(u32 first, u32 step) {
  words value;
  RS_UNROLL for (u32 i = 0; i < WIDTH; ++i) value.lanes[i] = first + i * step;
  return value;
}

RS_FUNCTION words splat_words(u32 word) {
  return ramp_words(word, 0);
}

RS_FUNCTION words add_words(words a, words b) {
  RS_UNROLL for (int i = 0; i < WIDTH; ++i) a.lanes[i] += b.lanes[i];
  return a;
}

RS_FUNCTION u32 sum_of_words(words value) {
  u32 sum = 0;
  RS_UNROLL for (int i = 0; i < WIDTH; ++i) sum += value.lanes[i];
  return sum;
}

// a + b / 2, as floats.
RS_FUNCTION words add_half_of(words a, words b) {
  RS_UNROLL for (int i = 0; i < WIDTH; ++i) {
    a.lanes[i] = __float_as_uint(__uint_as_float(a.lanes[i]) + 0.5f * __uint_as_float(b.lanes[i]));
  }
  return a;
}
