// What a thread converts at a time, in every variant.

enum {
  WIDENS = SOURCE_SIZE == 1,
  LANES = VECTOR_BYTES / (WIDENS ? DESTINATION_SIZE : SOURCE_SIZE),
  SLOTS = DIRECT_SLOTS != 0 ? DIRECT_SLOTS : (int)ITEM_SLOTS,
  // With FINE_SCALES, each lane of a tile has its own scale, and each slot of the direct variant.
  DIRECT_ENTRIES = FINE_SCALES && DIRECT_SLOTS != 0 ? SLOTS : 1
};

typedef RS_GLOBAL const quantize_args* arguments;

// The bytes of so many elements of a line. With four bits there is an even number of them.
RS_FUNCTION u32 source_bytes(u32 count) {
  return FOUR_BITS && WIDENS ? count / 2 : count * SOURCE_SIZE;
}

RS_FUNCTION u32 result_bytes(u32 count) {
  return FOUR_BITS && !WIDENS ? count / 2 : count * DESTINATION_SIZE;
}

#define EACH_SLOT RS_UNROLL for (int s = 0; s < SLOTS; ++s)
#define EACH_ENTRY RS_UNROLL for (int e = 0; e < DIRECT_ENTRIES; ++e)
#define EACH_LANE RS_UNROLL for (int i = 0; i < LANES; ++i)
#define EACH_PAIR RS_UNROLL for (int i = 0; i < LANES; i += 2)
#define EACH_FOUR RS_UNROLL for (int i = 0; i < LANES; i += 4)

typedef struct {
  u32 row;  // Of its first slot.
  u32 column;
  float x[ITEM_SLOTS][LANES];
  u32 words[ITEM_SLOTS][4];  // Of the source, and then of the result.
  uint2 entries[DIRECT_ENTRIES];
} item_values;

RS_FUNCTION uint4 narrow_slot(u64 bytes) {
  return make_vector((u32)bytes, (u32)(bytes >> 32), 0, 0);
}

RS_FUNCTION void set_slot(item_values* item, int slot, uint4 words) {
  item->words[slot][0] = words.x;
  item->words[slot][1] = words.y;
  item->words[slot][2] = words.z;
  item->words[slot][3] = words.w;
}
