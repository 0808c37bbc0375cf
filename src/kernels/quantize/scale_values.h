// From a block's elements to its scale, and from that to what converts them.

RS_FUNCTION float float_from_wide(u32 bits, u32 size, u32 kind) {
  if (size == 4) return float_from_bits(bits);
  return kind == KIND_BFLOAT ? float_from_bits(bits << 16) : float_from_half((u16)bits);
}

// As integers, magnitudes are in order, and NaNs are beyond infinity.
RS_FUNCTION u32 magnitudes_of(u32 word) {
  return word & (SOURCE_SIZE == 4 ? 0x7fffffff : 0x7fff7fff);
}

// The signs of the result mean nothing.
RS_FUNCTION u32 larger(u32 a, u32 b) {
#if RS_HAS_FLOAT8
  return larger_magnitudes(a, b, SOURCE_SIZE);
#else
  if (SOURCE_SIZE == 4) return max(magnitudes_of(a), magnitudes_of(b));
  return max_of_halves(magnitudes_of(a), magnitudes_of(b));
#endif
}

RS_FUNCTION u32 largest_in_slot(uint4 slot) {
  const u32 word = magnitudes_of(larger(larger(slot.x, slot.y), larger(slot.z, slot.w)));
  return SOURCE_SIZE == 4 ? word : max(word >> 16, word & 0xffff);
}

// Of any real type.
RS_FUNCTION float number_from_bits(u64 bits, u32 kind, u32 size) {
  if (kind == KIND_FLOAT && size == 4) return float_from_bits((u32)bits);
  if (kind == KIND_FLOAT && size == 8) return (float)double_from_bits(bits);
  if (kind == KIND_FLOAT || kind == KIND_BFLOAT) return float_from_wide((u32)bits, size, kind);
  if (kind == KIND_E8M0) return float_from_e8m0((u32)bits);
  if (kind == KIND_E4M3) return float_from_e4m3((u32)bits);
  if (kind == KIND_E5M2) return float_from_e5m2((u32)bits);
  if (kind == KIND_BOOL) return bits != 0 ? 1.0f : 0.0f;
  const u32 spare = 64 - 8 * size;
  return kind == KIND_SIGNED ? (float)((i64)(bits << spare) >> spare) : (float)bits;
}

RS_FUNCTION u64 load_extra(extra_args which, RS_GLOBAL const u8* array, i64 offset,
                           bool unaligned) {
  return which.size == 0 ? which.number : load_element(array + offset, which.size, unaligned);
}

RS_FUNCTION float extra_from_bits(extra_args which, u64 bits) {
  return which.size == 0 ? float_from_bits((u32)bits)
                         : number_from_bits(bits, which.kind, which.size);
}

RS_FUNCTION float read_extra(arguments args, extra_args which, RS_GLOBAL const u8* array,
                             i64 offset) {
  return extra_from_bits(which, load_extra(which, array, offset, args->is_unaligned));
}

// The scale is one that its type holds.
RS_FUNCTION u32 stored_scale(arguments args, float scale) {
  if (args->scale_kind == KIND_E4M3) return e4m3_from_float(scale);
  if (args->scale_kind == KIND_FLOAT && args->scale_size == 2)
    return scale == scale ? half_from_float(scale) : 0x7e00;
  return bits_of_float(scale) >> (args->scale_size == 1 ? 23 : 32 - 8 * args->scale_size);
}

// Between these powers of two, no step of the quick division loses a bit that counts.
RS_FUNCTION bool is_quick(arguments args, float scale) {
  if (WIDENS) return fabs(scale) <= float_from_bits(args->largest_harmless_scale);
  return scale >= 0x1p-60f && scale <= 0x1p60f;
}

// Returns the scale to convert the block by.
RS_FUNCTION float make_scale(arguments args, u32 maximum, float zero, float tensor_scale,
                             bool stores, bool unaligned, RS_GLOBAL u8* place) {
  const float computed = computed_scale(
      args->rules, float_from_wide(maximum, SOURCE_SIZE, args->wide_kind), zero, tensor_scale);
  if (stores) store_element(place, stored_scale(args, computed), args->scale_size, unaligned);
  // Blocks of zeros are common, and any number serves them.
  return maximum != 0 || computed != computed || tensor_scale != 1.0f ? computed : 1.0f;
}

// An entry has the scale and its reciprocal, or see four_bits.h.
RS_FUNCTION uint2 entry_for(arguments args, float scale, float zero, float tensor_scale) {
  const float factor =
      WIDENS ? scale * tensor_scale : narrowing_factor(args->rules, scale, tensor_scale);
  uint2 entry;
  entry.x = bits_of_float(factor);
  entry.y = bits_of_float(FOUR_BITS || WIDENS ? zero : divide_exactly(1.0f, factor));
  return entry;
}
