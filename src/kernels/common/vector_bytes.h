// Treats 16-byte vectors as runs of bytes, so that unaligned rows still move in aligned vectors.

// Bytes `skip` to `skip + 15` of `low` followed by `high`. Only its low 4 bits count.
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
  const u32 bits = skip * 8;
  return make_vector(funnel_right(b0, b1, bits), funnel_right(b1, b2, bits),
                     funnel_right(b2, b3, bits), funnel_right(b3, b4, bits));
}

// Only the low 2 bits of `count` count.
RS_FUNCTION u32 skip_bytes(u32 word, u32 count) {
  return funnel_right(word, word, count * 8);
}

// Stores the bytes of `value` after byte `split`, or else those before it, in the aligned vector at
// `to`. It halves the vector four times, stores the half on the wanted side if that is the half
// without `split`, and goes on with the other. Most warps of an unaligned tile come here, so it has
// no branches.
RS_FUNCTION void store_one_side(RS_GLOBAL u8* to, uint4 value, u32 split, bool after) {
  const u32 stored = after ? ~split : split;
  uint2 eight;
  eight.x = after ? value.z : value.x;
  eight.y = after ? value.w : value.y;
  if ((stored & 8) != 0) *(RS_GLOBAL uint2*)byte_of_vector(to, (split & 8) ^ 8) = eight;

  const u32 low = (split & 8) != 0 ? value.z : value.x;
  const u32 high = (split & 8) != 0 ? value.w : value.y;
  if ((stored & 4) != 0) *(RS_GLOBAL u32*)byte_of_vector(to, (split & 12) ^ 4) = after ? high : low;

  const u32 word = (split & 4) != 0 ? high : low;
  const u32 two_at = (split & 14) ^ 2;
  if ((stored & 2) != 0)
    *(RS_GLOBAL u16*)byte_of_vector(to, two_at) = (u16)skip_bytes(word, two_at);
  if ((stored & 1) != 0) *byte_of_vector(to, split ^ 1) = (u8)skip_bytes(word, split ^ 1);
}

// Stores bytes `begin` to `end - 1` of `value` in the aligned vector at `to`. Either may lie
// outside the vector.
RS_FUNCTION void store_bytes(RS_GLOBAL u8* to, uint4 value, i32 begin, i32 end) {
  const bool has_start = begin > 0;
  const bool has_end = end < VECTOR_BYTES;
  if (!has_start && !has_end) {
    store_vector(to, value);
  } else if (begin >= VECTOR_BYTES || end <= 0) {
    return;
  } else if (has_start && has_end) {
    RS_NO_UNROLL
    for (i32 i = begin; i < end; ++i) to[i] = (u8)shift_bytes(value, value, i).x;
  } else {
    store_one_side(to, value, has_start ? begin - 1 : end, has_start);
  }
}
