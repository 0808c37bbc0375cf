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
