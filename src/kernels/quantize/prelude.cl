// What the quantising kernel needs of OpenCL C beyond the common prelude.

#define divided_unless_by_one(a, b) ((b) == 1.0f ? (a) : divide_exactly(a, b))

RS_FUNCTION void load_window(bool needed, __global const u8* from, u32* words) {
  from -= low_bits_of(from) % 4;
  for (int i = 0; i < 5; ++i) words[i] = needed ? ((__global const u32*)from)[i] : 0;
}

#define join_pairs(low, high) join_halves(low, high)
#define raise_atomically(word, value) atomic_max(word, value)
