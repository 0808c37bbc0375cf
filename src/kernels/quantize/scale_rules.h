// How a scale comes of a maximum, and four bits of a quotient. The host and every GPU run this same
// code. It chooses between values and does not branch, so that the host can vectorise it.

RS_FUNCTION float computed_scale(scale_args how, float maximum, float zero, float tensor_scale) {
  // Both signs must fit, unless the zero leaves room for only one.
  const float up = float_from_bits(how.highest) - zero;
  const float down = zero - float_from_bits(how.lowest);
  const float room = down <= 0 || (up > 0 && up < down) ? up : down;
  const float quotient = divided_unless_by_one(
      divide_exactly(maximum, how.follows_exponents ? 1.0f : room), tensor_scale);
  const u32 exact = bits_of_float(quotient);
  const u32 carried = (exact + (exact > 0x400000 ? how.carry : 0)) & how.kept_bits;
  const u32 bits =
      (u32)min(max((i32)(carried - how.exponent_shift), (i32)how.least), (i32)how.largest);
  const u32 lost = (1U << how.dropped_bits) - 1;
  const u32 normal = (bits + (lost >> 1) + (bits >> how.dropped_bits & lost & 1)) & ~lost;
  // The floats next to a half are as far apart as float16's subnormals.
  const float rounded =
      bits < how.least_normal ? float_from_bits(bits) + 0.5f - 0.5f : float_from_bits(normal);
  return maximum < INFINITY && tensor_scale > 0 && tensor_scale < INFINITY
             ? rounded
             : float_from_bits(0x7fc00000);
}

// What a block is divided by, or if the rules say so, multiplied by.
RS_FUNCTION float narrowing_factor(scale_args how, float scale, float tensor_scale) {
  const float own = bits_of_float(scale) == 0x400000 ? float_from_bits(how.least_divisor) : scale;
  return how.multiplies ? divide_exactly(divided_unless_by_one(1.0f, tensor_scale), own)
                        : own * tensor_scale;
}

enum { E2M1_ROUNDER = 0x4b000000 };  // 2^23, whose neighbours are 1 apart.

// The three bits of the magnitude, plus E2M1_ROUNDER. As a function of the magnitude they are the
// least of four straight lines, and each sum rounds one of those. The products are exact. `x` is no
// NaN.
RS_FUNCTION u32 rounded_e2m1(float x) {
  const u32 halves = bits_of_float(fused_multiply_add(fabs(x), 2.0f, 0x1p23f));
  const u32 ones = bits_of_float(fabs(x) + (0x1p23f + 2));
  const u32 twos = bits_of_float(fused_multiply_add(fabs(x), 0.5f, 0x1p23f + 4));
  return min(min(halves, ones), min(twos, (u32)E2M1_ROUNDER + 7));
}

RS_FUNCTION u32 e2m1_from_float(float x) {
  return (rounded_e2m1(x) & 7) | (bits_of_float(x) >> 28 & 8);
}

// Only the low four bits count, here and in the next.
RS_FUNCTION float float_from_e2m1(u32 bits) {
  const u32 size = bits & 7;
  return float_from_bits((size == 0 ? 0 : ((size == 1 ? 0 : size) << 22) + 0x3f000000) | (bits & 8)
                                                                                             << 28);
}

RS_FUNCTION float float_from_integer4(u32 bits, bool is_signed) {
  const u32 sign = is_signed ? 8 : 0;
  return (float)((i32)((bits & 15) ^ sign) - (i32)sign);
}

// A whole zero is added after the rounding, so that it does not change the ties. `x` is no NaN.
RS_FUNCTION u32 integer4_from_float(scale_args how, float x, float zero) {
  const float whole = rint(zero);
  const float sum = rint(x + (zero - whole)) + whole;
  const float low = sum > float_from_bits(how.lowest) ? sum : float_from_bits(how.lowest);
  return (u32)(i32)(low < float_from_bits(how.highest) ? low : float_from_bits(how.highest)) & 15;
}
