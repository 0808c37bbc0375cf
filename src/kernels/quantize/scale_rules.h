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

// Adding a power of two whose neighbours are one of the type's steps away does the rounding. The 6
// makes up for that power's exponent. `x` is no NaN.
RS_FUNCTION u32 e2m1_from_float(float x) {
  const float size = fabs(x) < 6.0f ? fabs(x) : 6.0f;
  const u32 rounder = max(bits_of_float(size) & 0x7f800000, 0x3f800000U) + (22U << 23 | 6);
  const u32 sum = bits_of_float(size + float_from_bits(rounder));
  return ((sum + (sum >> 22)) & 7) | (bits_of_float(x) >> 28 & 8);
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
