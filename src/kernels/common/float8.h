// The float8 types, one byte or two at a time. It is part of each prelude. A NaN becomes 0x7f.

enum { E4M3_HIGHEST = 448, E5M2_HIGHEST = 57344, E5M2_OVERFLOW = 61440 };

RS_FUNCTION float float_from_e4m3(u32 bits) {
#if RS_HAS_FLOAT8
  return float_from_half((u16)halves_from_e4m3(bits));
#else
  const u32 half_bits = (bits & 0x80) << 8 | ((bits & 0x7f) == 0x7f ? 0x7fff : (bits & 0x7f) << 7);
  return float_from_half((u16)half_bits) * 256.0f;
#endif
}

RS_FUNCTION void floats_from_e4m3_pair(u32 bits, float* x) {
#if RS_HAS_FLOAT8
  const u32 halves = halves_from_e4m3(bits);
  x[0] = float_from_half((u16)halves);
  x[1] = float_from_half((u16)(halves >> 16));
#else
  x[0] = float_from_e4m3(bits);
  x[1] = float_from_e4m3(bits >> 8);
#endif
}

RS_FUNCTION float float_from_e5m2(u32 bits) {
  return float_from_half((u16)(bits << 8));
}

RS_FUNCTION float float_from_e8m0(u32 bits) {
  const u32 byte = bits & 0xff;
  return float_from_bits(byte << 23 | (byte == 0 || byte == 0xff ? 0x400000 : 0));
}

// Adding a power of two whose neighbours are one of the type's steps away does the rounding.
RS_FUNCTION u32 saturate_to_float8(float x, bool is_e4m3) {
  const u32 fraction_bits = is_e4m3 ? 3 : 2;
  const u32 lowest_exponent = is_e4m3 ? 127 - 6 : 127 - 14;
  const float size = fmin(fabs(x), is_e4m3 ? (float)E4M3_HIGHEST : (float)E5M2_HIGHEST);
  const u32 exponent = max(bits_of_float(size) >> 23, lowest_exponent);
  const u32 rounder = (exponent + 23 - fraction_bits) << 23;
  const u32 steps = bits_of_float(size + float_from_bits(rounder)) - rounder;
  const u32 magnitude = ((exponent - lowest_exponent) << fraction_bits) + steps;
  return x == x ? magnitude | (bits_of_float(x) >> 24 & 0x80) : 0x7f;
}

RS_FUNCTION u32 saturate_to_float8_pair(float low, float high, bool is_e4m3) {
#if RS_HAS_FLOAT8
  return is_e4m3 ? e4m3_pair(low, high) : e5m2_pair(low, high);
#else
  return saturate_to_float8(low, is_e4m3) | saturate_to_float8(high, is_e4m3) << 8;
#endif
}

RS_FUNCTION u32 e4m3_from_float(float x) {
  return saturate_to_float8_pair(x, 0.0f, true);
}

// Infinity follows the highest number.
RS_FUNCTION u32 e5m2_from_float(float x) {
  return saturate_to_float8_pair(x, 0.0f, false) + (fabs(x) >= (float)E5M2_OVERFLOW ? 1 : 0);
}

RS_FUNCTION u32 e8m0_from_float(float x) {
  const u32 bits = bits_of_float(x);
  if (bits - 1 >= 0x7f800000) return 0xff;
  return bits < 0x600000 ? 0 : (bits + 0x400000) >> 23;
}
