// What the host tells the packing kernel. copy_args.h says what such a file may hold.

enum { MOST_GROUP_BYTES = 5, MOST_GROUP_SAMPLES = 8, MOST_PACKING_AXES = 12 };

// See `sample_place`. The picks are for `pick_bytes`, from the start of the group.
typedef struct {
  u32 picks;
  u32 shifts[2];
  u32 masks[2];
  u32 inverse_picks[2];  // From a sample's word and 0, to each half of the group.
} sample_args;

// One digit of a tile's number. The steps lead from one tile to the next.
typedef struct {
  i64 byte_step;
  i64 number_step;
  fast_divisor by;
  u32 count;
  u32 channel_step;
} packing_digit;

// A tile's rows or its columns.
typedef struct {
  i64 byte_stride;  // Of the columns: from one byte to the next.
  i64 number_stride;
  u32 channel_stride;
  u32 smem_stride;  // In words to pack, and in bytes to unpack.
  u32 extent;
  u32 last_extent;  // Of the last tile.
} tile_side;

typedef struct {
  i64 first_vector;  // None may be loaded that starts outside these two.
  i64 last_vector;
  i64 number_step;  // These are along a track.
  u32 smem_step;
  u32 channel_step;
  fast_divisor by_step;
  u32 steps_down;  // From row to row.
  u32 tracks;
  known_count side_by_side;  // Tracks that start at neighbouring numbers.
  known_count run_vectors;
  u32 is_one_run;    // Otherwise each row is staged by itself.
  u32 sample_shift;  // A group has 2 to this power.
  u32 sign;          // The bit of a sample, or 0.
  u32 unused;
} unpacking_args;

typedef struct {
  i64 bytes_origin;
  i64 numbers_origin;
  element_args element;
  tile_side columns;
  tile_side rows;
  fast_divisor by_groups;  // Those in a row of a tile.
  fast_divisor by_fast;    // The extent of the side that the numbers run along.
  u32 groups;
  u32 transposes;
  u32 group_bytes;
  u32 samples;
  i32 lowest;
  i32 highest;
  u32 is_unaligned;
  u32 rank;
  unpacking_args unpacking;
  sample_args places[MOST_GROUP_SAMPLES];
  packing_digit digits[MOST_PACKING_AXES];
} packing_args;
