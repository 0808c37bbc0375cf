// What the host tells the copy kernels. It is read as C++, CUDA and OpenCL C, so it holds only
// integers of fixed width, and stays under the 1,024 bytes of arguments that OpenCL guarantees.

enum {
  VECTOR_BYTES = 16,
  WARP_LANES = 32,
  MAX_WALK_AXES = 24,
  MAX_TILE_THREADS = 256,
  MAX_LOADS_IN_FLIGHT = 4
};

// How much conversion code a variant holds. NARROW is for types that float32 holds exactly, and
// leaves out the 64-bit arithmetic that would cost it registers.
enum { CONVERSION_NONE, CONVERSION_NARROW, CONVERSION_WIDE };

enum { KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT, KIND_BFLOAT, KIND_COMPLEX };

// The type that an element passes through.
enum { VIA_FLOAT32, VIA_INTEGER, VIA_FLOAT64 };

// Where scale and bias come from.
enum { AFFINE_NONE, AFFINE_UNIFORM, AFFINE_PER_SLOT, AFFINE_PER_ELEMENT };

// A slot is 16 bytes of a tile. Its 64-bit table entry holds a signed byte offset from the tile's
// origin, above these fields. A tile is cut short along at most two axes, which makes four kinds of
// edge, and a field that depends on the edge is there four times.
enum {
  EDGE_KINDS = 4,
  SLOT_OFFSET_SHIFT = 22,

  // Source slots. Bits 0 to 3 say at which edges the slot is needed.
  SLOT_LAST_BYTE_SHIFT = 4,  // 4 bits: the last of its bytes that is ever needed.
  SLOT_CELL_SHIFT = 8,       // 14 bits: its place in shared memory, in 4-byte words.

  // Destination slots. Four fields give the bytes from the slot's start to the end of its row.
  SLOT_REMAINING_BITS = 5,
  SLOT_MAX_REMAINING = 31,
  SLOT_LEADS_ROW_SHIFT = 20  // 1 bit: it lies just before a row, to write the row's unaligned head.
};

// One digit of a block's or a thread's number. Division is by multiply and shift.
typedef struct {
  i64 source_step;
  i64 destination_step;
  u32 count;
  u32 multiplier;
  u32 channel_step;
  u16 shift;
  u16 edge;  // The bit that marks a tile at the last index as cut short, or 0.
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
  u32 channel_origin;
  u32 rank;
  u32 source_unaligned;
  u32 destination_unaligned;
  u32 elements;  // The plain kernel's, in this launch.

  // The tile kernel's. Its tables of slots are padded with dead ones, to whole rounds of a block.
  u32 source_slots;            // Before padding.
  u32 live_destination_slots;  // Padded to whole warps only.
  u32 destination_slots;
  // Byte offsets in the one buffer of tables, which starts with each channel's scale and bias.
  u32 reach_table;  // For each edge, the offsets of its first window and just past its last.
  u32 source_table;
  u32 destination_table;
  u32 cell_table;
  u32 channel_table;
  u32 exchange_cell;  // Shared memory for `next_lane`, on devices whose lanes have no faster way.

  walk_axis axes[MAX_WALK_AXES];
} copy_args;
