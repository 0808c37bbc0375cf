// An element of the probe's patterns, in OpenCL C. probe_words.cuh and probe_words.hpp give CUDA
// and the CPU the same names.

#define RS_UNROLL_BY_4 _Pragma("unroll 4")
#define RS_PASTE(a, b) a##b
#define RS_JOIN(a, b) RS_PASTE(a, b)

#if WIDTH == 1
#define RS_WIDE(name) name
#define RS_PACK(lanes) (lanes)[0]
#define RS_UNPACK(value, lanes) (lanes)[0] = (value)
#else
#define RS_WIDE(name) RS_JOIN(name, WIDTH)
#define RS_PACK(lanes) RS_WIDE(vload)(0, lanes)
#define RS_UNPACK(value, lanes) RS_WIDE(vstore)(value, 0, lanes)
#endif

typedef RS_WIDE(uint) words;

// A uint3 in memory would be padded to four words.
// clang-format off
#if WIDTH == 3
RS_FUNCTION words load_words(__global const u32* from) { return vload3(0, from); }
RS_FUNCTION void store_words(__global u32* to, words value) { vstore3(value, 0, to); }
#else
RS_FUNCTION words load_words(__global const u32* from) { return *(__global const words*)from; }
RS_FUNCTION void store_words(__global u32* to, words value) { *(__global words*)to = value; }
#endif

RS_FUNCTION words splat_words(u32 word) { return (words)(word); }
RS_FUNCTION words add_words(words a, words b) { return a + b; }
// clang-format on

RS_FUNCTION words ramp_words(u32 first, u32 step) {
  u32 lanes[WIDTH];
  RS_UNROLL for (u32 i = 0; i < WIDTH; ++i) lanes[i] = first + i * step;
  return RS_PACK(lanes);
}

RS_FUNCTION u32 sum_of_words(words value) {
  u32 lanes[WIDTH];
  RS_UNPACK(value, lanes);
  u32 sum = 0;
  RS_UNROLL for (u32 i = 0; i < WIDTH; ++i) sum += lanes[i];
  return sum;
}

// a + b / 2, as floats.
RS_FUNCTION words add_half_of(words a, words b) {
  return RS_WIDE(as_uint)(RS_WIDE(as_float)(a) + 0.5f * RS_WIDE(as_float)(b));
}
