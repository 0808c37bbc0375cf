// The arguments of the kernels that resize frames, and the jobs that their blocks look up.

// Each is its filter's radius.
#define FILTER_NEAREST 0
#define FILTER_BILINEAR 1
#define FILTER_BICUBIC 2
#define FILTER_LANCZOS 3

#define WEIGHT_BITS 22  // After the point, as in Pillow.
#define COLOUR_BITS 13  // After the point. The largest coefficient, 2.14, then fits 16 bits.
#define MOST_CHANNELS 4
#define LEVELS 256
#define STAGING_SUBGROUP 8  // The threads that stage one row: a line at a time.
#define STAGED_RUN_BYTES 48

// How a source's bytes lie. All but the first are staged in shared memory, as they are.
#define PACKING_ANY 0
#define PACKING_PIXELS 1  // Three or four channels side by side.
#define PACKING_PLANES 2
#define PACKING_NV12 3
#define PACKING_I420 4

// What a thread's four pixels are in the destination.
#define STORE_BYTES 0  // Elements that are misaligned, or wider than four bytes.
#define STORE_ELEMENTS 1
#define STORE_PLANES 2  // An aligned run in each channel.
#define STORE_PIXELS 3  // One aligned run.

// One axis of one image. The destination has a margin, `count` resized pixels, and another margin.
typedef struct {
  u64 start;    // A double: the box's edge, or for the nearest filter the first pixel's position.
  u64 scale;    // A double: source pixels for each resized one.
  u32 extent;   // Of the source.
  u32 skipped;  // Resized pixels that a crop leaves out at the start.
  u32 before;
  u32 count;
  u32 filter;
  u32 is_widened;
  u32 most_taps;
  u32 skips_pixels;  // Only rows do. Some are no tap, so the walk lists each pixel's own taps.
} axis_rule;

// Red, green or blue is (luma * y + low half of chroma * u + high half * v + offset), shifted.
typedef struct {
  u32 luma;
  u32 chroma[3];
  i32 offset[3];
} colour_matrix;

// In bytes.
typedef struct {
  i64 origin;
  i64 image_stride;
  i64 row_stride;
  i64 column_stride;
  i64 begin;  // What may be read, from the origin.
  i64 end;
} frame_plane;

// One image, or all those of a batch.
typedef struct {
  frame_plane planes[MOST_CHANNELS];  // The channels, or y, u and v.
  axis_rule rows;
  axis_rule columns;
  colour_matrix colour;
  u32 is_yuv;
  u32 packing;
  u32 is_reversed;  // The last channel of a packed pixel or pair comes first in memory.
  u32 staged_planes;
  u32 staged_pitch;
  u32 image;  // The first in the destination.
  u32 unused[3];
} frame_job;

// The pixel kernel's shared memory. A weight for each thread follows.
typedef struct {
  frame_job job;
  u64 row_total;  // A double: what the weights are divided by.
  u64 column_total;
  u32 sums[MOST_CHANNELS];
} pixel_memory;

// Where the parts of the strip kernel's shared memory start, in bytes. The job comes first.
typedef struct {
  u32 runs;
  u32 row_starts;
  u32 levels;
  u32 column_weights;
  u32 row_weights;
  u32 ring;
  u32 planes;
  u32 staging;
} strip_memory;

typedef struct {
  i64 source_origins[3];
  i64 destination_origin;
  i64 image_stride;
  i64 row_stride;
  i64 column_stride;
  i64 channel_stride;
  u64 jobs;               // In the table of values, which starts with each channel's levels.
  u64 first_item;         // Of this launch: an image, or for the pixel kernel a pixel.
  u64 row_weights;        // In the plan's tables, which start with the columns' weights.
  i64 prefetched_origin;  // In the first source. All three are whole vectors.
  u32 prefetched_bytes;
  u32 prefetched_share;  // Of each block.
  u32 has_tables;        // Otherwise each block works out its own weights.
  u32 images_per_job;
  u32 height;
  u32 width;
  u32 channels;
  u32 element_size;
  u32 store;
  u32 fill;  // A byte for each channel.
  // The rest is for the strip kernel.
  u32 strip_columns;
  u32 band_rows;
  u32 strips;
  u32 bands;
  u32 quad_bits;     // A chunk has 2 to this power of quads.
  u32 column_words;  // The room for the weights of one column, and of one row.
  u32 row_words;
  u32 ring_quads;
  u32 ring_pitch;
  strip_memory memory;
} frame_args;
