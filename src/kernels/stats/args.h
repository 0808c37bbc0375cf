// What the host tells the statistics kernels. It is read as C++, CUDA and OpenCL C.
//
// The source is a set of runs: lines of elements along its innermost axis. A thread loads a batch
// of vectors from them at a time. Along a row, all of a vector's elements belong to one result.
// Down columns, each of its lanes belongs to another. An accumulator is one result, or one vector's
// worth of columns, and a subgroup of threads shares the accumulator's steps, each of which is one
// vector.

enum {
  STATS_THREADS = 256,
  STATS_MAX_AXES = 28,
  BATCH_WORDS = 16,
  ROW_VECTOR_BYTES = 16,
  COLUMN_VECTOR_BYTES = 8,  // Each lane needs registers for sums of its own.
  // On an H100 one more of either spills registers, which halves the speed of byte columns.
  ROW_BLOCKS_PER_SM = 3,
  COLUMN_BLOCKS_PER_SM = 2,
  MAX_BATCHES = 512,  // For one thread. It keeps 32-bit sums exact, and rounding errors small.
  READ_VECTORS = 4    // For one thread of the plain read.
};

enum {
  NUMBER_BOOL,
  NUMBER_SIGNED,
  NUMBER_UNSIGNED,
  NUMBER_FLOAT,
  NUMBER_E4M3,
  NUMBER_E5M2,
  NUMBER_E8M0
};

enum { FIELD_COUNT, FIELD_MEAN, FIELD_VAR, FIELD_STD, FIELD_MIN, FIELD_MAX, FIELDS };

// What a field is written as: one of these, plus its size shifted up. A size in the low bits would
// compile to a switch on four bits, which Oclgrind gets wrong.
enum {
  WRITTEN_FLOAT = 0,
  WRITTEN_SIGNED = 1,
  WRITTEN_UNSIGNED = 2,
  WRITTEN_BFLOAT = 4,
  WRITTEN_SIZE_SHIFT = 4
};

// The kinds of `share`, which name the variants of the merging kernel.
enum { SHARES_MOMENTS, SHARES_FLOATS, SHARES_INTEGERS };

// All that is kept of a set of numbers. The sums are of the numbers times `scale_for(low, high)`.
typedef struct {
  i64 count;
  double sum;
  double residual;  // What `sum` lost by rounding.
  double squares;   // Of the distances from the mean.
  double low;       // NaN if any number is.
  double high;
} moments;

// One digit of a step's or an accumulator's number. Below 2^31, division is by multiply and shift.
typedef struct {
  i64 stride;
  u64 count;
  u32 multiplier;
  u32 shift;
} stats_axis;

typedef struct {
  i64 offsets[FIELDS];  // In bytes, from each field's pointer.
  i64 ddof;
  i64 repeats;     // How many times each element counts, for axes with a stride of zero.
  u32 float_size;  // Of every field, if results may be written quickly. Otherwise 0.
  u32 wanted;      // A bit for each field. With none, whole `moments` go to the first.
  u32 parts;  // For each result. More than one go to scratch memory, and are merged from there.
  u32 bias;   // What was added to each integer.
  u8 types[FIELDS];
  u8 sums;       // The sum takes the place of the mean.
  u8 are_whole;  // The elements are integers, so their sum is rounded to one.
} output_args;

typedef struct {
  // Byte offsets from the source pointer, which is aligned to 16 bytes.
  i64 origin;
  i64 source_begin;  // Nothing outside these two may be read.
  i64 source_end;

  i64 run_length;
  i64 run_stride;
  stats_axis run_steps;
  u64 steps;
  u64 accumulators;
  u64 width;         // Accumulators side by side in a run.
  i64 channels;      // The extent of the kept axis that the columns lie along.
  u64 channel_step;  // Results from one channel to the next.
  u64 no_data;       // The bits of an element.

  fast_divisor by_width;
  fast_divisor by_fast;  // `across` down columns, and otherwise `down`.
  fast_divisor by_splits;
  u32 across;  // Accumulators in a block.
  u32 down;    // Threads in a subgroup.
  u32 splits;  // Blocks that share an accumulator.
  u32 reduced_rank;
  u32 kept_rank;
  u8 number;
  u8 skips_nan;
  u8 skips_no_data;
  u8 gathers;        // Vectors are put together from single elements,
  u8 misaligned;     // and those from single bytes.
  u8 wraps;          // A run holds many rows of channels, end to end.
  u8 reversed;       // The first channel in memory is the last in the results.
  u8 huge;           // Numbers reach 2^31.
  u32 keeps_shares;  // Parts are shares as they are, and not moments.
  // Steps between a thread's loads. If it is less than `down`, no batch crosses into another run.
  u32 pace;
  i64 ahead;  // Down columns, elements from a thread's batch to its next.

  output_args output;
  stats_axis axes[STATS_MAX_AXES];  // The reduced ones, then the kept ones, each fastest first.
} stats_args;

typedef struct {
  u64 results;
  u32 down;  // A power of two.
  u32 down_shift;
  output_args output;
} merge_args;

enum { SHALLOW_LANES = 4, SHALLOW_LOADS = 4, SHALLOW_AXES = 6, SHALLOW_DEPTH = 128 };

// As `group_axis`.
typedef struct {
  i64 step;
  fast_divisor by_earlier_axes;
} shallow_axis;

typedef struct {
  i64 origin;
  i64 destination_origin;
  u64 reciprocal;  // Of the divisor, as a float64.
  u32 divisor;     // 0 where the reciprocal is exact.
  u32 results;
  u32 depth;
  u32 rank;
  u32 field;
  u32 kind;
  element_args cast;  // From float64.
  shallow_axis axes[SHALLOW_AXES];
  i32 offsets[SHALLOW_DEPTH];  // From a result's first element.
} shallow_args;

typedef struct {
  i64 origin;
  u64 vectors;
  u64 never;  // 0.
} read_args;
