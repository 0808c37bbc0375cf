// What the host tells the batch and indexed kernels. Like copy_args.h, which comes before it, it is
// read as C++, CUDA and OpenCL C.

enum { MAX_PIECE_AXES = 12, PIECE_LANES = 4, BATCH_BUFFERS = 32 };

enum { PIECE_MOVE, PIECE_CONVERT, PIECE_FILL };

// A copy whose elements one launch can number. A move or a fill is in aligned units.
typedef struct {
  i64 source_origin;
  i64 destination_origin;
  element_args element;
  u64 channel_table;
  u64 fill[2];  // The value, repeated.
  u32 channel_origin;
  u32 action;
  u32 elements;
  u32 rank;
  u32 source_unaligned;
  u32 destination_unaligned;
  // The outermost axis may be cut into PIECE_LANES * rounds stripes. A thread then finds one place,
  // and takes the same one in every stripe.
  u32 stripe_elements;  // 0 if there are no stripes.
  u32 rounds;
  i64 stripe_source_step;
  i64 stripe_destination_step;
  walk_axis axes[MAX_PIECE_AXES];  // An `edge` of 1 marks the axis that walks the index list.
} piece_args;

// An index list, and what one step of an index adds to an element's place.
typedef struct {
  i64 origin;
  i64 stride;
  u64 limit;  // Indices are compared as unsigned, so this also rules out the negative ones.
  u64 wrap;   // Added to a negative index first.
  i64 source_step;
  i64 destination_step;
  u32 channel_step;
  u32 index_size;  // 0 if there is no list.
  u32 unaligned;
  u32 sign_shift;  // The bits above a signed index, which take its sign.
  u32 gathers;     // If so, a slice whose index is out of range becomes zeros.
  u32 is_checked;  // If so, every index is good, whatever its sign.
} list_args;

typedef struct {
  piece_args piece;
  list_args list;
} indexed_args;

typedef struct {
  u32 first_block;
  u32 end_block;
  u32 source_buffer;
  u32 destination_buffer;
  piece_args piece;
} batch_job;

// Tables are byte offsets in the buffer of values.
typedef struct {
  u64 job_table;
  u64 directory;  // For every 2^shift blocks, the job of the first.
  u32 shift;
  u32 unused;
} batch_args;

// For pairs that share one plan of tiles.
typedef struct {
  copy_args copy;
  u64 origin_table;  // Two multiples of 16 for each pair, to add to the kernel's pointers.
  u32 tiles;         // Of one pair.
  fast_divisor by_tiles;
  u32 unused;
} tile_batch_args;
