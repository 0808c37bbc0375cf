// What the host tells the slot kernel and the row kernel: all the shapes, and where each source is.
// copy_args.h says what such a file may hold, but this one fills the 4 KiB that CUDA allows, and so
// reaches OpenCL in a buffer.

enum { MAPPED_AXES = 8, UNROLLED_AXES = 3, MOST_SOURCES = 64, SOURCE_WORDS = 6 * MOST_SOURCES };

// As `index_rule`.
enum { RULE_SAME, RULE_CONSTANT, RULE_EDGE, RULE_REFLECT, RULE_WRAP, RULE_JOINED, RULE_LISTED };

// The bits of the variant SOURCES. With neither, they are described in the arguments, and one
// pointer reaches them all.
enum { SOURCES_IN_TABLE = 1, SOURCES_IN_BUFFERS = 2 };

// A number divided by one figure, modulo another.
typedef struct {
  fast_divisor by_inner;
  fast_divisor by_count;
  u32 count;
  u32 first;  // To add.
} digit_args;

typedef struct {
  fast_divisor by_extent;
  u32 extent;
  u32 source_rule;
  u32 destination_rule;
  u32 offset;  // Added to an index. It is negative only where there is no period.
  u32 reach;
  fast_divisor by_period;
  u32 period;
  u32 group;  // An edge repeats so many indices, and a reflection keeps them in order.
  fast_divisor by_group;
  i64 destination_stride;
} axis_args;

typedef struct {
  i64 origin;
  i64 stride;
  u64 limit;    // Indices are compared as unsigned, so this also rules out the negative ones.
  u64 wrap;     // Added to a negative index first.
  i64 ignored;  // An entry that leads nowhere, and is no fault.
  u32 has_ignored;
  u32 index_size;  // 0 if there is no list.
  u32 unaligned;
  u32 sign_shift;  // The bits above a signed index, which take its sign.
  u32 is_checked;  // If so, every index is good, whatever its sign.
} list_args;

// As `index_fault`.
enum { FAULT_OUT_OF_RANGE = 1, FAULT_REPEATED, FAULT_READ_AND_WRITTEN };

enum { REPEATS_CLEAR = 1, REPEATS_ENTER = 2, REPEATS_COMPARE = 4 };

// For the kernel that finds repeated indices.
typedef struct {
  list_args source_list;
  list_args destination_list;
  u64 entries;
  u64 table;  // In scratch memory.
  u64 table_words;
  u32 hash_shift;  // 0 if the table is a bitmap.
  u32 phases;
  u32 is_last;  // Of its launches.
  u32 blocks;
} repeats_args;

// Tables of scales and of constants have an entry for each part of each channel.
typedef struct {
  digit_args channel;
  fast_divisor by_parts;
  u32 parts;
  u32 follow_list;   // Whether that digit is an entry of a scatter's list, which holds the channel.
  u32 vary_by_lane;  // Whether that digit does.
  u32 scale_step;    // From one channel to the next: `parts`, or 0.
  u32 constant_step;
  u32 has_constant_table;
  u64 constant_table;  // In the table of values, after the scales. A copy with one has no list.
  u32 pattern[4];      // Otherwise this, repeated to fill a vector.
} channel_args;

// The aligned vectors that lie wholly in a source. Both may say too little.
typedef struct {
  i32 first;  // From its origin.
  u32 count;
} whole_vectors;

// Slots are numbered in tiles, so that a warp's loads are close together in a transposed source.
//
// If the last axis has no rule, it is cut into stripes, only the first is numbered, and a thread
// takes the same slot of each. Otherwise a subgroup of threads takes its slots in turn, and a
// thread's slots follow from its first only if they lie in one run.
typedef struct {
  fast_divisor by_height;
  fast_divisor by_tiles_across;
  u32 height;
  u32 tiles_across;
  u32 width_shift;  // A tile is a power of two of slots wide.
  u32 rows;
  u32 slot_step;  // From one of a thread's slots to the next: a subgroup's size, or 0 in stripes.
  u32 stripes;
  i32 last_stripe_elements;
  u32 subgroup_mask;  // Clears the bits that number a thread within its subgroup. 0 in stripes.
  // From one of a thread's slots to the next.
  u32 step_axis;
  u32 steps;
  u32 number_step;
  i64 destination_step;
  u32 covering_run;  // One so long holds all a thread's slots.
  u32 blocks;  // To number. With SOURCES_IN_TABLE, CUDA's grid may have fewer, which take several.
  u32 count_vector;  // In shared memory, or 0 if no slot straddles.
} slot_tiling;

// After its strides, each source's words say where a row's bytes begin, how many there are, and
// where the source is staged.
enum { ROW_BEGIN, ROW_BYTES, FIRST_SMEM, STAGING_WORDS };

typedef struct {
  fast_divisor by_tiles;  // Along the axis after the row's.
  fast_divisor by_row_elements;
  fast_divisor by_rows_together;
  u32 tiles;
  u32 height;
  u32 rows_together;   // Each thread takes one element of so many rows, and of as many again.
  u32 subgroup_shift;  // A power of two of threads stages each source.
  u32 composes;        // Whether a tile is made in shared memory, as one run of the destination.
  u32 is_in_order;     // Whether its elements follow each other in the destination.
  u32 has_gaps;        // In every sector.
  u32 result_smem;
  u32 mark_smem;   // A bit for each element of a row, and then a word that says if any is missed.
  u32 mark_words;  // Only a scatter with an unchecked list has bits.
} row_tiling;

typedef struct {
  u64 origins;
  u64 bounds;
  u64 starts;
  u64 words;
} column_offsets;

// Elements are numbered along the axes. The first `row_rank` of those make a row.
typedef struct {
  i64 destination_origin;
  element_args element;
  list_args source_list;
  list_args destination_list;
  i64 listed_source_step;
  // In the table of values: the offset of each joined destination, and then any columns of sources.
  u64 address_tables;
  column_offsets source_columns;  // From there.
  channel_args channels;
  slot_tiling slots;
  row_tiling rows;
  digit_args joined;
  u32 elements;
  u32 row_elements;
  u32 rank;
  u32 row_rank;
  u32 source_rank;    // 0 with no source.
  u32 unrolled_rank;  // None of these axes has a list.
  u32 source_unaligned;
  u32 destination_unaligned;
  u32 sources;
  u32 search_step;       // Half the power of two that holds them.
  u32 sources_are_even;  // If so, dividing finds an index's source.
  fast_divisor by_source_extent;
  u32 first_waiting_block;  // See `wait_for_inputs`.
  axis_args axes[MAPPED_AXES];

  // As in `source_columns`.
  i64 origins[MOST_SOURCES];
  whole_vectors bounds[MOST_SOURCES];
  u32 starts[MOST_SOURCES + 1];
  u32 words_per_source;
  i32 words[SOURCE_WORDS];
} mapped_args;
