// What the host tells the copy kernels. It is read as C++, CUDA and OpenCL C, so it holds only
// integers of fixed width, and stays under the 1,024 bytes of arguments that OpenCL guarantees.

enum {
  VECTOR_BYTES = 16,
  SECTOR_BYTES = 32,
  WARP_SIZE = 32,
  MAX_WALK_AXES = 24,
  MAX_TILE_THREADS = 256,
  MAX_LOADS_IN_FLIGHT = 4
};

// How much conversion code a variant holds. NARROW is for types that float32 holds exactly, and
// leaves out the 64-bit arithmetic that would cost it registers. LEAN also leaves out
// AFFINE_PER_ELEMENT, which does the same to a slot of 16 elements.
enum { CONVERSION_NONE, CONVERSION_LEAN, CONVERSION_NARROW, CONVERSION_WIDE };

enum {
  KIND_BOOL,
  KIND_SIGNED,
  KIND_UNSIGNED,
  KIND_FLOAT,
  KIND_BFLOAT,
  KIND_COMPLEX,
  KIND_E4M3,
  KIND_E5M2,
  KIND_E8M0
};

// The type that an element passes through.
enum { VIA_FLOAT32, VIA_INTEGER, VIA_FLOAT64 };

// Where scale and bias come from.
enum { AFFINE_NONE, AFFINE_UNIFORM, AFFINE_PER_SLOT, AFFINE_PER_ELEMENT };

// Each side of a tile is a number of runs of equal length, cut into slots of 16 bytes. A run's
// 64-bit table entry holds, from the lowest bit: its offset in shared memory, one bit for each kind
// of edge at which it is needed, and its signed byte offset from the tile's origin. A tile is cut
// short along at most two axes, which makes four kinds of edge.
enum { EDGE_KINDS = 4, RUN_EDGES_SHIFT = 16, RUN_OFFSET_SHIFT = 20 };

// Threads that gather the same byte of different vectors would use a quarter of the banks. So the
// tables may start a destination slot one word later for every so many slots of its run, if the two
// element sizes add up to little enough for that to matter.
enum { SLOTS_PER_SWIZZLE_STEP = 8, WIDEST_SWIZZLED_PAIR = 4 };

// What is left of a tile at one kind of edge.
typedef struct {
  i64 source_begin;  // From the tile's origin to its lowest window, and to the end of its highest.
  i64 source_end;
  u32 first_byte;  // Of each source run.
  u32 run_bytes;
  u32 row_bytes;  // Of each destination run.
  u32 tail_mask;  // SECTOR_BYTES - 1 if it goes on to the next sector boundary, and otherwise 0.
} edge_limits;

typedef struct {
  u32 table;  // Of runs. It ends with dead ones, enough for the last iteration of a block.
  u32 count;  // Of the source's slots, or of the destination's runs.
  u32 slots_per_run;
  u32 reciprocal;  // Of `slots_per_run`, for `divide_small`.
} side_args;

// Divides numbers below 2^31 by multiply and shift.
typedef struct {
  u32 multiplier;
  u32 shift;
} fast_divisor;

typedef struct {
  u32 value;
  fast_divisor by;
} known_count;

// One digit of a block's or a thread's number. Division is by multiply and shift.
typedef struct {
  i64 source_step;
  i64 destination_step;
  u32 count;
  u32 multiplier;
  u32 channel_step;
  u16 shift;
  u8 edge;      // The bit that marks a tile at the last index as cut short, or 0.
  u8 overlaps;  // Whether tiles overlap along this axis.
} walk_axis;

typedef struct {
  u64 scale;  // The bits of a number of the working type.
  u64 bias;
  u32 source_kind;
  u32 source_size;
  u32 destination_kind;
  u32 destination_size;
  u32 via;
  u32 truncate;
  u32 affine;
  u32 last_channel;
} element_args;

typedef struct {
  // Byte offsets from the kernel's two pointers, which are aligned to 16 bytes.
  i64 source_origin;
  i64 destination_origin;
  i64 source_begin;  // Nothing outside these two may be read.
  i64 source_end;

  element_args element;
  u32 rank;
  u32 source_unaligned;
  u32 destination_unaligned;

  // A table is a byte offset in one buffer.
  side_args source;
  side_args destination;
  u32 loads_directly;  // Whether staged elements lie in their vectors as they do in memory.
  i32 run_origin;      // From the tile's origin to the start of its first source run.
  u32 fetches_ahead;   // Whether the next line of the source is worth caching too.
  u32 swizzles;        // See SLOTS_PER_SWIZZLE_STEP.
  u32 source_run_bytes;
  u32 padding_reciprocal;  // Of the number of windows between paddings within a run; 0 for none.
  u32 edge_table;
  u32 column_offset_table;  // For each element of a destination run, to add to the run's own
                            // offset.
  u32 channel_table;        // Likewise, or for each slot.
  u32 row_channel_table;

  walk_axis axes[MAX_WALK_AXES];
} copy_args;
