// Loads and stores one element of up to 8 bytes, in memory or in aligned in shared memory.

RS_FUNCTION u64 load_element(RS_GLOBAL const u8* from, u32 size, bool unaligned) {
  if (unaligned) {
    u64 bits = 0;
    RS_NO_UNROLL
    for (u32 i = 0; i < size; ++i) bits |= (u64)from[i] << (8 * i);
    return bits;
  }
  if (size == 1) return *from;
  if (size == 2) return *(RS_GLOBAL const u16*)from;
  if (size == 4) return *(RS_GLOBAL const u32*)from;
  return *(RS_GLOBAL const u64*)from;
}

RS_FUNCTION void store_element(RS_GLOBAL u8* to, u64 bits, u32 size, bool unaligned) {
  if (unaligned) {
    RS_NO_UNROLL
    for (u32 i = 0; i < size; ++i) to[i] = (u8)(bits >> (8 * i));
  } else if (size == 1) {
    *to = (u8)bits;
  } else if (size == 2) {
    *(RS_GLOBAL u16*)to = (u16)bits;
  } else if (size == 4) {
    *(RS_GLOBAL u32*)to = (u32)bits;
  } else {
    *(RS_GLOBAL u64*)to = bits;
  }
}

RS_FUNCTION u64 load_shared(RS_LOCAL const u8* smem, u32 size) {
  if (size == 1) return *smem;
  if (size == 2) return *(RS_LOCAL const u16*)smem;
  if (size == 4) return *(RS_LOCAL const u32*)smem;
  return *(RS_LOCAL const u64*)smem;
}

RS_FUNCTION void store_shared(RS_LOCAL u8* smem, u64 bits, u32 size) {
  if (size == 1) {
    *smem = (u8)bits;
  } else if (size == 2) {
    *(RS_LOCAL u16*)smem = (u16)bits;
  } else if (size == 4) {
    *(RS_LOCAL u32*)smem = (u32)bits;
  } else {
    *(RS_LOCAL u64*)smem = bits;
  }
}

#if RS_HAS_FLOAT64
// Truncates, and sets the last bit if any were lost, so that rounding again to fewer is correct.
// With 8 bits to spare, that holds for integers of up to 16 bits too.
RS_FUNCTION float round_to_odd_float32(double x) {
  const float nearest = (float)x;
  const u32 truncated = bits_of_float(nearest) - (fabs((double)nearest) > fabs(x) ? 1 : 0);
  return float_from_bits(truncated | ((double)nearest != x ? 1 : 0));
}
#endif
