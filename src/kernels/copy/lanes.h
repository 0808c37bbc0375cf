// Makes the words of a destination slot of its LANES elements.

RS_FUNCTION u64 read_staged(RS_LOCAL const u8* smem) {
  return load_shared(smem, SOURCE_SIZE);
}

// Words past the last lane are zero.
RS_FUNCTION uint4 pack_lanes(const u64* bits) {
  u32 words[4];
  RS_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int lane = i * 4 / DESTINATION_SIZE;
    if (4 * (i + 1) > LANES * DESTINATION_SIZE) {
      words[i] = 0;
    } else if (DESTINATION_SIZE == 1) {
      words[i] = join_halves(join_bytes((u32)bits[lane], (u32)bits[lane + 1]),
                             join_bytes((u32)bits[lane + 2], (u32)bits[lane + 3]));
    } else if (DESTINATION_SIZE == 2) {
      words[i] = join_halves((u32)bits[lane], (u32)bits[lane + 1]);
    } else {
      words[i] = (u32)(DESTINATION_SIZE == 8 && i % 2 == 1 ? bits[lane] >> 32 : bits[lane]);
    }
  }
  return make_vector(words[0], words[1], words[2], words[3]);
}

// Undoes the swizzle of a slot whose first lanes were those of word `swizzle`.
RS_FUNCTION uint4 unswizzle(uint4 words, u32 swizzle) {
  const uint4 once = (swizzle & 1) != 0 ? make_vector(words.w, words.x, words.y, words.z) : words;
  return (swizzle & 2) != 0 ? make_vector(once.z, once.w, once.x, once.y) : once;
}
