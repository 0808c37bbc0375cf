// What the host tells the quantising kernel. It is read as C++, CUDA and OpenCL C.
//
// A block of threads stages a tile in shared memory, in the source's order and with aligned rows.
// It finds or reads the scales of the tile's blocks, and then converts slots: 16 bytes of the wide
// type. Shared memory holds the tile's layers, then any staged results, and then the scales.
// direct.h describes the variant that does without.

enum { MOST_BLOCK_AXES = 10, PIECE_AXES = 3, MOST_QUANTIZE_THREADS = 512, ITEM_SLOTS = 4 };

// Blocks that no tile holds take the last three passes, with their maxima in scratch memory.
enum { PASS_GIVEN, PASS_FUSED, PASS_CLEAR, PASS_MEASURE, PASS_APPLY };

// How a tile is loaded, or stored.
enum { MOVE_ALIGNED, MOVE_SHIFTED, MOVE_ELEMENTS };

// The narrow kinds that are no type, after those of copy_args.h.
enum { KIND_E2M1 = 16, KIND_INT4, KIND_UINT4 };

// The numbers that scale_rules.h goes by. All but the flags and the count are the bits of floats.
typedef struct {
  u32 highest;  // Of the result's type.
  u32 lowest;
  u32 follows_exponents;
  u32 carry;
  u32 kept_bits;
  u32 exponent_shift;
  u32 least;  // Of the scales.
  u32 largest;
  u32 dropped_bits;  // Those of float32's fraction that the scales lack.
  u32 least_normal;
  u32 least_divisor;  // What stands in for a scale of 2^-127.
  u32 multiplies;     // By a reciprocal, which is exact, or else the format's own rule.
  u32 saturates;      // Whether a quotient may pass `highest`.
} scale_args;

// The zeros, or the tensor's scale.
typedef struct {
  i64 origin;
  u32 kind;
  u32 size;    // 0 if there is no array.
  u32 number;  // The bits of a float, for when there is none.
  u32 unused;
} extra_args;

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
  i64 zero_stride;
  i64 maxima_stride;
  layer_digit which_group;
  layer_digit which_part;
  u32 part;
  u32 blocks_in_tile;
  u32 is_packed;
  u32 unused;
} tile_axis;

// Threads go through a tile on tracks: down a column of vectors, or else along a row.
typedef struct {
  known_count width;  // The tracks that start in one row.
  u32 count;
  u32 row_step;
  u32 vector_step;
  fast_divisor by_step;  // The one of those two that is not 0.
} track_args;

// A line lies within one row of blocks, or one block. A subgroup of threads looks for its maximum.
typedef struct {
  known_count lines;
  known_count lines_across;
  u32 line_rows;
  u32 line_slots;  // One of these two is 1.
  u32 subgroup;
  u32 swizzle_mask;  // Neighbouring lines start at different slots, and so in different banks.
} measure_args;

// Along the rows of the narrow side, an index counts slots.
typedef struct {
  fast_divisor by_block;
  i32 source_step;
  i32 destination_step;
  i32 scale_step;
  i32 zero_step;
} piece_axis;

// For the direct variant.
typedef struct {
  known_count subgroup;
  known_count counts[PIECE_AXES - 1];
  u32 slots;  // Of a piece.
  u32 row_slots;
  u32 threads;
  u32 sharers;  // The threads that agree on a maximum.
  u32 maxima;   // That the first of two launches leaves. Otherwise 0.
  piece_axis axes[PIECE_AXES];
  i32 lane_step;    // If it turns, on the wide side,
  i32 slot_step;    // and on the narrow side.
  u32 joins_slots;  // A thread's results are then one aligned run.
  u32 unused;
} piece_tiling;

// What the direct variant reads comes first and together, since a thread waits for each 64 bytes.
typedef struct {
  // Byte offsets from the kernel's pointers, which are aligned to 16 bytes.
  i64 source_origin;
  i64 destination_origin;
  i64 scales_origin;
  u32 pass;
  u32 last_tile;
  piece_tiling pieces;
  extra_args zeros;
  extra_args tensor_scale;
  u32 wide_kind;
  u32 narrow_kind;
  u32 scale_kind;
  u32 scale_size;
  u32 largest_harmless_scale;  // The bits of a float. See `quantize_problem`.
  scale_args rules;

  i64 maxima_origin;
  i64 first_window;  // The words around a vector that starts outside these two may not be read.
  i64 last_window;
  i64 block_count;
  u32 rank;
  u32 layers;
  u32 is_float64;  // The wide side is, in memory. Its elements move one by one.
  u32 is_unaligned;
  u32 leads;  // Whether this launch writes the scales that it computes.

  u32 load;
  u32 store;
  u32 transposes;
  known_count row_vectors;
  u32 row_padding;  // Bytes after every ITEM_SLOTS rows.
  u32 layer_bytes;
  known_count line_vectors;  // Of a line of staged results.
  u32 results_smem;
  u32 result_layer_bytes;
  u32 scales_smem;  // The word before it says whether any scale needs care.

  known_count block_columns;  // Within a tile.
  known_count block_rows;
  known_count blocks_across;
  u32 blocks;

  // A thread converts an item at a time: a few slots, one below another or else along a row.
  known_count fast_items;  // Those of a row, or if it transposes, of a column.
  u32 items;
  u32 item_row_step;
  u32 item_column_step;
  u32 item_shares_scales;

  track_args tracks;
  measure_args measure;
  tile_axis axes[MOST_BLOCK_AXES];
} quantize_args;
