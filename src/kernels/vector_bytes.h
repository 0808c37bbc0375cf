// Treats 16-byte vectors as runs of bytes, so that unaligned rows still move in aligned vectors.

// Bytes `skip` to `skip + 15` of `low` followed by `high`. `skip` is under 16.
RS_FUNCTION uint4 shift_bytes(uint4 low, uint4 high, u32 skip) {
  const bool two = (skip & 8) != 0;
  const u32 a0 = two ? low.z : low.x;
  const u32 a1 = two ? low.w : low.y;
  const u32 a2 = two ? high.x : low.z;
  const u32 a3 = two ? high.y : low.w;
  const u32 a4 = two ? high.z : high.x;
  const u32 a5 = two ? high.w : high.y;
  const bool one = (skip & 4) != 0;
  const u32 b0 = one ? a1 : a0;
  const u32 b1 = one ? a2 : a1;
  const u32 b2 = one ? a3 : a2;
  const u32 b3 = one ? a4 : a3;
  const u32 b4 = one ? a5 : a4;
  const u32 bits = (skip & 3) * 8;
  return make_vector(funnel_right(b0, b1, bits), funnel_right(b1, b2, bits),
                     funnel_right(b2, b3, bits), funnel_right(b3, b4, bits));
}

// Stores bytes `begin` to `end - 1` of `value`: at most three, all within one of its words.
RS_FUNCTION void store_part_of_word(RS_GLOBAL u8* to, uint4 value, u32 begin, u32 end) {
  const u32 pair_first = (begin & 8) != 0 ? value.z : value.x;
  const u32 pair_second = (begin & 8) != 0 ? value.w : value.y;
  u32 word = ((begin & 4) != 0 ? pair_second : pair_first) >> ((begin & 3) * 8);
  if ((begin & 1) != 0) {
    to[begin++] = (u8)word;
    word >>= 8;
  }
  if (begin + 2 <= end) {
    *(RS_GLOBAL u16*)(to + begin) = (u16)word;
    word >>= 16;
    begin += 2;
  }
  if (begin < end) to[begin] = (u8)word;
}

// Stores bytes `begin` to `end - 1` of `value`, if any, in the aligned vector at `to`.
RS_FUNCTION void store_bytes(RS_GLOBAL u8* to, uint4 value, i32 begin, i32 end) {
  if (begin == 0 && end >= VECTOR_BYTES) {
    store_vector(to, value);
    return;
  }
  end = min(end, (i32)VECTOR_BYTES);
  if (begin >= end) return;

  RS_GLOBAL u32* words = (RS_GLOBAL u32*)to;
  if (begin <= 0 && end >= 4) words[0] = value.x;
  if (begin <= 4 && end >= 8) words[1] = value.y;
  if (begin <= 8 && end >= 12) words[2] = value.z;
  if (begin <= 12 && end >= 16) words[3] = value.w;
  const i32 head_end = min((begin + 3) & ~3, end);
  const i32 tail_begin = max(end & ~3, head_end);
  if (begin < head_end) store_part_of_word(to, value, begin, head_end);
  if (tail_begin < end) store_part_of_word(to, value, tail_begin, end);
}
