// What the host tells the kernel that folds late values. copy_args.h says what such a file may
// hold.

enum { FOLD_SCALE, FOLD_BIAS, FOLD_MEAN, FOLD_DEVIATION, FOLDED_VALUES };

// One for each pair of scale and bias that the kernel makes.
typedef struct {
  u64 on_host[FOLDED_VALUES];  // As float64, for those that are not on the device.
  u32 channel;
  u32 is_real;  // An imaginary part gets no bias.
} fold_entry;

typedef struct {
  i64 origin;
  i64 stride;
  u32 kind;
  u32 size;  // 0 if there is no array.
} fold_array;

typedef struct {
  u64 entries;  // In the table of values.
  u32 count;
  u32 in_float64;
  u32 has_bias;
  fold_array arrays[FOLDED_VALUES];
} fold_args;

// The rest is for the calibrating kernel.

enum { CALIBRATED_OPERANDS = 2 + FOLDED_VALUES, MOST_CALIBRATED_AXES = 10 };

typedef struct {
  i64 origin;
  i64 lane_step;
  u32 kind;
  u16 size;  // 0 if there is no array.
  u16 is_unaligned;
} calibrated_operand;

// One digit of a thread's number.
typedef struct {
  i64 steps[CALIBRATED_OPERANDS];
  known_count count;
  u32 unused;
} calibrated_axis;

typedef struct {
  u64 numbers[FOLDED_VALUES];  // As float64, for those that are no arrays.
  i64 source_frame_stride;
  i64 destination_frame_stride;
  element_args element;
  u32 items;
  u32 rank;
  u32 whole_stripes;
  u32 last_stripe_columns;  // Of the one after those.
  u32 frames_per_thread;
  u32 last_frames;
  u32 has_bias;
  u32 divides;
  // Neighbouring blocks take the same columns of other frames, whose values are then in the cache.
  known_count frame_groups;
  u32 blocks_in_group;
  calibrated_operand operands[CALIBRATED_OPERANDS];  // The source, the destination, and the values.
  calibrated_axis axes[MOST_CALIBRATED_AXES];        // The columns, the frames, and any others.
} calibration_args;
