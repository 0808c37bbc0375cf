// What the host tells the quantising kernel. It is read as C++, CUDA and OpenCL C.
//
// A block of threads stages a tile in shared memory, in the source's order and with aligned rows.
// It finds or reads the scales of the tile's blocks, and then converts slots: 16 bytes of the wide
// type. Shared memory holds the tile's layers, then any staged results, and then the scales.

enum { MOST_BLOCK_AXES = 10, MOST_QUANTIZE_THREADS = 512, TURNED_ROWS = 4 };

// Blocks that no tile holds take the last three passes, with their maxima in scratch memory.
enum { PASS_GIVEN, PASS_FUSED, PASS_CLEAR, PASS_MEASURE, PASS_APPLY };

// How a tile is loaded, or stored.
enum { MOVE_ALIGNED, MOVE_SHIFTED, MOVE_ELEMENTS };

typedef struct {
  u32 value;
  fast_divisor by;
} known_count;

// One digit of a layer's number.
typedef struct {
  fast_divisor below;
  known_count count;
} layer_digit;

// See `tiled_axis`.
typedef struct {
  i64 extent;
  i64 group;
  i64 source_stride;
  i64 destination_stride;
  i64 scale_stride;
  i64 maxima_stride;
  layer_digit which_group;
  layer_digit which_part;
  u32 part;
  u32 blocks_in_tile;
} tile_axis;

// Threads look for maxima in units: a block's slots, or if scales go by lane, one column of them.
typedef struct {
  known_count units;
  known_count units_across;
  known_count slots_across;  // Of a unit.
  u32 slots;
  u32 team;       // The threads that share a unit.
  u32 turn_mask;  // Neighbouring units start at different slots, and so in different banks.
} measure_args;

typedef struct {
  // Byte offsets from the kernel's pointers, which are aligned to 16 bytes.
  i64 source_origin;
  i64 destination_origin;
  i64 scales_origin;
  i64 maxima_origin;
  i64 source_begin;  // Nothing outside these two may be read.
  i64 source_end;
  i64 block_count;

  u32 pass;
  u32 rank;
  u32 layers;
  u32 last_tile;
  u32 wide_kind;
  u32 narrow_kind;
  u32 scale_kind;
  u32 scale_size;
  u32 is_float64;  // The wide side is, in memory. Its elements move one by one.
  u32 is_unaligned;
  u32 rounds_to_power;
  u32 leads;    // Whether this launch writes the scales that it computes.
  u32 highest;  // The bits of floats. See `quantize_problem`.
  u32 largest_harmless_scale;

  u32 load;
  u32 store;
  u32 transposes;
  known_count row_vectors;
  u32 row_padding;  // Bytes after each TURNED_ROWS.
  u32 layer_bytes;
  known_count line_vectors;  // Of a line of staged results, and one more.
  u32 results_cell;
  u32 result_layer_bytes;
  u32 scales_cell;

  known_count block_columns;  // Within a tile.
  known_count block_rows;
  known_count blocks_across;
  u32 blocks;

  // A thread converts a slot in each of a few rows.
  known_count fast_items;  // Slots across, or if it transposes, sets of rows.
  u32 items;
  u32 item_rows;

  measure_args measure;
  tile_axis axes[MOST_BLOCK_AXES];
} quantize_args;
