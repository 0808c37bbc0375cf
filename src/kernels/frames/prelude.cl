// What the frame kernels need of OpenCL besides the common prelude. prelude.cuh describes each.

// clang-format off
RS_FUNCTION i32 dot_low(u32 halves, u32 bytes, i32 sum) { return (i32)((u32)sum + (halves & 0xffff) * (bytes & 0xff) + (halves >> 16) * (bytes >> 8 & 0xff)); }
RS_FUNCTION i32 dot_high(u32 halves, u32 bytes, i32 sum) { return dot_low(halves, bytes >> 16, sum); }
RS_FUNCTION i32 signed_dot_low(u32 halves, u32 bytes, i32 sum) { return sum + (i16)halves * (i32)(bytes & 0xff) + (i16)(halves >> 16) * (i32)(bytes >> 8 & 0xff); }
RS_FUNCTION i32 signed_dot_high(u32 halves, u32 bytes, i32 sum) { return signed_dot_low(halves, bytes >> 16, sum); }
RS_FUNCTION u32 limit_level(i32 level) { return (u32)min(max(level, 0), 255); }
// clang-format on

RS_FUNCTION i32 signed_dot(u32 weights, u32 bytes, i32 sum) {
  RS_UNROLL
  for (int bit = 0; bit < 32; bit += 8) sum += (i8)(weights >> bit) * (i32)(bytes >> bit & 0xff);
  return sum;
}

RS_FUNCTION u32 pack_levels(const i32* levels) {
  return limit_level(levels[0]) | limit_level(levels[1]) << 8 | limit_level(levels[2]) << 16 |
         limit_level(levels[3]) << 24;
}
