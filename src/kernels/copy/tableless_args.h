// What the host tells the direct kernel and the transposing kernel. These hold the whole shape, so
// neither reads a table before its first byte. copy_args.h says what such a file may hold.

enum { GROUP_AXES = 8 };

enum { IN_SOURCE, IN_DESTINATION, IN_CHANNELS, KINDS_OF_OFFSET };
// A matrix's rows are consecutive in the destination, so they use that offset for shared memory.
enum { IN_STAGING = IN_DESTINATION };

// Bytes from a launch's two bases, and entries of its table of scales. Sums wrap around, so a
// negative step needs no sign.
typedef struct {
  u32 of[KINDS_OF_OFFSET];
} offsets;

// A step is the axis's stride, less the strides of all the indices of the axis before it. An offset
// is then a sum of quotients times steps, with no remainders, and no term waits for another.
typedef struct {
  fast_divisor by_earlier_axes;
  offsets step;
  u32 unused;  // Here and below, so that pairs of words can be read as one.
} group_axis;

// Axes that are numbered as one, the fastest first.
typedef struct {
  u32 rank;
  u32 unused;
  group_axis axes[GROUP_AXES];
} axis_group;

typedef struct {
  i64 source_base;  // From the kernel's pointers. Both are multiples of SECTOR_BYTES.
  i64 destination_base;
  element_args element;
  offsets first;  // Of the element at index zero.
  u32 unused;
} tableless_args;

// The destination is rows, cut into slots that are aligned to their size. A row has no gaps, unless
// a slot is one element.
typedef struct {
  tableless_args common;
  u32 slots;
  u32 slots_per_block;
  fast_divisor by_slots_per_row;
  u32 slots_per_row;
  u32 row_elements;
  u32 first_extent;  // Of the row's first axis.
  u32 loads_whole;   // Whether each slot's elements are together in the source, and aligned.
  u32 source_unaligned;
  u32 destination_unaligned;
  axis_group along;  // Within a row.
  axis_group rows;
} direct_args;

// The copy is many matrices. A row is contiguous in the source, and a column in the destination.
typedef struct {
  tableless_args common;
  fast_divisor by_tiles_per_strip;  // A strip runs down a matrix, or else across it.
  fast_divisor by_strips;
  u32 tiles_per_strip;
  u32 strips;
  u32 strips_run_across;
  u32 row_count;  // Of a matrix.
  u32 column_count;
  u32 height;  // Of a tile.
  u32 width;
  u32 rows_above;  // That a tile reads as well, so that its writes start at a sector boundary.
  u32 fetches_ahead;

  u32 source_begin;  // Nothing outside these two may be read.
  u32 source_end;
  u32 first_whole_vector;  // Between them.
  u32 whole_vector_bytes;
  u32 windows_per_row;     // Aligned vectors. 0 if a tile's rows are one run of the source.
  u32 windows_reciprocal;  // These are for `divide_small`.
  u32 rows_per_iteration;
  u32 margin;  // Bytes before the first row, for lanes that lie outside the matrix.

  // A line is the slots of one column. In each iteration, threads take a few slots of some lines in
  // turn, which spreads them over the banks of shared memory.
  u32 storing_threads;
  u32 lines;  // In one iteration.
  u32 lines_reciprocal;
  u32 side_by_side;  // Threads that take consecutive slots of a line.
  u32 side_by_side_reciprocal;
  u32 iterations;
  u32 lines_per_iteration;  // One of these two is 0.
  u32 bytes_per_iteration;
  // If not 0, the columns follow each other in the destination, and a slot may span several. Lines
  // are then parts of that one run, of so many slots.
  u32 wrapped_slots_per_line;
  // If not 0, a slot's elements are evenly spaced only between carries, which are so many apart. A
  // carry is the end of a column that wraps, or else of the rows' first axis.
  u32 carry_period;
  u32 carry_reciprocal;
  u32 carry_smem_step;  // What each adds to the even steps.
  u32 carry_channels;

  axis_group matrices;
  axis_group rows;  // Modulo 16, a row lies in shared memory as it does in the source.
  axis_group columns;
} transposing_args;
