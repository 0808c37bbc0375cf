// What the host tells the batch kernels. Like copy_args.h, which comes before it, it is
// read as C++, CUDA and OpenCL C.

enum { MAX_PIECE_AXES = 12, PIECE_LANES = 4, BATCH_BUFFERS = 32 };

// A copy whose elements one launch can number. A move is in aligned units.
typedef struct {
  i64 source_origin;
  i64 destination_origin;
  element_args element;
  u64 channel_table;
  u32 channel_origin;
  u32 converts;
  u32 elements;
  u32 rank;
  u32 source_unaligned;
  u32 destination_unaligned;
  // The outermost axis may be cut into PIECE_LANES * iterations stripes. A thread then finds one
  // place, and takes the same one in every stripe.
  u32 stripe_elements;  // 0 if there are no stripes.
  u32 iterations;
  i64 stripe_source_step;
  i64 stripe_destination_step;
  walk_axis axes[MAX_PIECE_AXES];
} piece_args;

// Each job starts with this.
typedef struct {
  u32 first_block;
  u32 end_block;
  u32 source_buffer;
  u32 destination_buffer;
} job_head;

typedef struct {
  job_head head;
  piece_args piece;
} piece_job;

typedef struct {
  job_head head;
  u64 channel_table;
  transposing_args args;
} transposing_job;

// Tables are byte offsets in the buffer of values.
typedef struct {
  u64 job_table;
  u64 directory;  // For every 2^shift blocks, the job of the first.
  u32 shift;
  u32 job_bytes;
} batch_args;
