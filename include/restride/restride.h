#ifndef RESTRIDE_RESTRIDE_H
#define RESTRIDE_RESTRIDE_H

/// @file
/// The C99 interface, in librestride-c.so.1, whose binary interface is stable.
///
/// Each operation has the rules of its C++ namesake, and returns the status that is named after
/// what that throws. Besides, a null pointer, a handle that is of another kind or was destroyed, an
/// unknown constant and an option struct that is too short give `RESTRIDE_ARGUMENT_ERROR`. A call
/// that is refused has written nothing. Any thread may use any handle.
///
/// An option struct starts with its own size, and zero is the default of every other field:
/// `restride_copy_options options = {.size = sizeof options};`. A null pointer means all defaults.
/// A list in one is a pointer and a count, and either without the other is refused.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// @name Errors
/// @{

/// `RESTRIDE_OK`, or why a call failed.
typedef int32_t restride_status;

enum {
  RESTRIDE_OK = 0,
  RESTRIDE_ARGUMENT_ERROR = 1,     ///< Any bad argument that has no status of its own.
  RESTRIDE_SHAPE_ERROR = 2,        ///< Shapes differ, an axis is repeated, or a size overflows.
  RESTRIDE_RANGE_ERROR = 3,        ///< An axis, an index or a slice is out of range.
  RESTRIDE_TYPE_ERROR = 4,         ///< A type is unknown, or a conversion does not exist.
  RESTRIDE_OVERLAP_ERROR = 5,      ///< A destination overlaps what it may not.
  RESTRIDE_DEVICE_ERROR = 6,       ///< A device is absent, is the wrong one, or has failed.
  RESTRIDE_UNSUPPORTED_ERROR = 7,  ///< The device, or a graph capture, cannot do it.
  RESTRIDE_MEMORY_ERROR = 8,       ///< An allocation failed.
  RESTRIDE_INTERNAL_ERROR = 9      ///< A fault in restride.
};

/// The message of this thread's last failure, or "". It lasts until the thread's next failure.
const char* restride_last_error(void);

/// The library's version, as "major.minor.patch".
const char* restride_version(void);

/// @}
/// @name Devices and streams
/// @{

/// The kinds of device.
enum { RESTRIDE_CPU = 0, RESTRIDE_CUDA = 1, RESTRIDE_OPENCL = 2 };

/// Names a device. All zeros is the CPU.
typedef struct restride_device {
  int32_t kind;
  int32_t index;
} restride_device;

/// What a device is. The texts last as long as the process.
typedef struct restride_device_info {
  size_t size;  ///< Set it before the call.
  const char* name;
  const char* platform;
  const char* why_unusable;  ///< Empty unless this build can do no work on the device.
  int64_t memory_bytes;
  int64_t max_allocation_bytes;
  int64_t row_alignment;
  int32_t compute_units;
  int32_t is_gpu;
} restride_device_info;

/// Reads "cpu", "cuda:N", "opencl:N", or "auto" for the best one present.
restride_status restride_device_parse(const char* name, restride_device* result);
/// How many devices are present.
restride_status restride_device_count(int32_t* result);
/// One of them. The CPU is the first.
restride_status restride_device_at(int32_t position, restride_device* result);
restride_status restride_device_describe(restride_device device, restride_device_info* result);

/// How many threads a call on the CPU may use. 0 restores the default, which is every core.
restride_status restride_set_cpu_threads(int32_t count);

/// An ordered queue of work on one device. On the CPU each call finishes before it returns.
typedef struct restride_stream restride_stream;

restride_status restride_stream_create(restride_device device, restride_stream** result);
/// A stream on your `cudaStream_t`, which must outlive it. Null is CUDA's default stream.
restride_status restride_stream_borrow_cuda(restride_device device, void* cuda_stream,
                                            restride_stream** result);
/// The `cudaStream_t` behind a stream on CUDA.
restride_status restride_stream_cuda_handle(const restride_stream* stream, void** result);
/// Waits for all that is queued. A bad index in a list on the GPU is reported here, once.
restride_status restride_stream_synchronize(const restride_stream* stream);
/// Holds later work back until what `other` has queued so far is done.
restride_status restride_stream_wait(const restride_stream* stream, const restride_stream* other);
/// Queued work still finishes. As with `free`, destroying a null handle does nothing.
restride_status restride_stream_destroy(restride_stream* stream);

/// @}
/// @name Views and arrays
/// @{

/// The types of element. `-n` is an opaque one of `n` bytes, which is moved and never converted.
enum {
  RESTRIDE_BOOL = 1,
  RESTRIDE_INT8 = 2,
  RESTRIDE_INT16 = 3,
  RESTRIDE_INT32 = 4,
  RESTRIDE_INT64 = 5,
  RESTRIDE_UINT8 = 6,
  RESTRIDE_UINT16 = 7,
  RESTRIDE_UINT32 = 8,
  RESTRIDE_UINT64 = 9,
  RESTRIDE_FLOAT16 = 10,
  RESTRIDE_BFLOAT16 = 11,
  RESTRIDE_FLOAT32 = 12,
  RESTRIDE_FLOAT64 = 13,
  RESTRIDE_COMPLEX64 = 14,
  RESTRIDE_COMPLEX128 = 15,
  RESTRIDE_FLOAT8_E4M3FN = 16,
  RESTRIDE_FLOAT8_E5M2 = 17,
  RESTRIDE_FLOAT8_E8M0FNU = 18
};

enum { RESTRIDE_MAX_RANK = 64 };

/// Owns memory on a device.
typedef struct restride_array restride_array;

/// Borrowed elements, in any layout. Fill it in yourself, or with the functions below. The element
/// at an index lies `offset + index[0] * strides[0] + ...` bytes from `data`.
typedef struct restride_view {
  void* data;                   ///< A host or CUDA address. Null on OpenCL, which has none.
  int64_t offset;               ///< restride leaves it at 0, except on OpenCL.
  const restride_array* array;  ///< Whose memory it is, which bounds the view; null for yours.
  restride_device device;
  int32_t dtype;
  int32_t rank;
  int64_t shape[RESTRIDE_MAX_RANK];
  int64_t strides[RESTRIDE_MAX_RANK];  ///< In bytes. They may be negative, and zero in a source.
} restride_view;

/// A view of your own host or CUDA memory, which is dense and has its last axis fastest, as in C.
restride_status restride_view_row_major(restride_device device, const void* data, int32_t dtype,
                                        int32_t rank, const int64_t* shape, restride_view* result);
/// The same with the first axis fastest, as in Fortran.
restride_status restride_view_column_major(restride_device device, const void* data, int32_t dtype,
                                           int32_t rank, const int64_t* shape,
                                           restride_view* result);

/// Keeps the indices from `begin` short of `end`. This and the next five change the view in place,
/// and touch no element. Axes and indices count from 0, and a negative axis from the last.
restride_status restride_view_slice(restride_view* view, int32_t axis, int64_t begin, int64_t end,
                                    int64_t step);
/// Keeps one index, and drops the axis.
restride_status restride_view_select(restride_view* view, int32_t axis, int64_t index);
restride_status restride_view_flip(restride_view* view, int32_t axis);
/// Axis `i` becomes what was axis `axes[i]`. There is an entry for each axis.
restride_status restride_view_permute(restride_view* view, const int64_t* axes);
/// The same elements in row-major order. One extent may be -1.
restride_status restride_view_reshape(restride_view* view, int32_t rank, const int64_t* shape);
/// Repeats axes of extent 1, and adds leading ones.
restride_status restride_view_broadcast(restride_view* view, int32_t rank, const int64_t* shape);

/// The flags of an array, joined with `|`.
enum {
  RESTRIDE_PITCHED = 1,        ///< Each row starts at a multiple of the device's `row_alignment`.
  RESTRIDE_UNINITIALIZED = 2,  ///< The elements are not zeroed.
  RESTRIDE_PINNED = 4          ///< Host memory that the stream's device reaches asynchronously.
};

/// A row-major array of zeros on the stream's device.
restride_status restride_array_create(const restride_stream* stream, int32_t dtype, int32_t rank,
                                      const int64_t* shape, int32_t flags, restride_array** result);
restride_status restride_array_view(const restride_array* array, restride_view* result);
/// The memory is freed after restride's queued work on it. Its views are refused from now on.
restride_status restride_array_destroy(restride_array* array);

/// @}
/// @name Copies and plans
/// @{

/// How a fraction becomes an integer.
enum { RESTRIDE_ROUND_NEAREST = 0, RESTRIDE_ROUND_ZERO = 1 };

/// Each element becomes `(x * scale + bias - mean) / deviation` before its cast. Each list holds
/// nothing, one value, or one for each index of the destination's `channel_axis`.
typedef struct restride_copy_options {
  size_t size;
  const double* scale;
  size_t scale_count;
  const double* bias;
  size_t bias_count;
  const double* mean;
  size_t mean_count;
  const double* deviation;
  size_t deviation_count;
  const int32_t* channel_axis;  ///< Null for none.
  int32_t rounding;
  int32_t reserved;  ///< Zero.
} restride_copy_options;

/// Copies and casts each element to the same index of `destination`, on any two devices.
restride_status restride_copy(const restride_stream* stream, const restride_view* source,
                              const restride_view* destination,
                              const restride_copy_options* options);

/// Copies that were planned once, and run on any views of the same layouts.
typedef struct restride_plan restride_plan;

/// How hard a plan looks for the fastest way: by a cost model, or also by timing on a GPU.
enum { RESTRIDE_ESTIMATE = 0, RESTRIDE_MEASURE = 1 };

/// Plans one copy, for streams of `device`. No element is touched.
restride_status restride_plan_copy(restride_device device, const restride_view* source,
                                   const restride_view* destination,
                                   const restride_copy_options* options, int32_t effort,
                                   restride_plan** result);
/// Plans `count` copies within `device`, of any shapes and types, which CUDA runs as one launch.
restride_status restride_plan_batch(restride_device device, size_t count,
                                    const restride_view* sources, const restride_view* destinations,
                                    const restride_copy_options* options, restride_plan** result);
/// Runs on `count` pairs, which is 1 for a single copy.
restride_status restride_plan_run(const restride_plan* plan, const restride_stream* stream,
                                  size_t count, const restride_view* sources,
                                  const restride_view* destinations);
/// What was chosen and why, for people to read. The text lasts as long as the plan.
restride_status restride_plan_describe(const restride_plan* plan, const char** result);
restride_status restride_plan_destroy(restride_plan* plan);

/// @}
/// @name Pads, joins and gathers
/// @{

/// Sets every element to the one at `value`, in host memory, whose type is `value_dtype`.
restride_status restride_fill(const restride_stream* stream, const restride_view* destination,
                              int32_t value_dtype, const void* value);

/// What lies around the source, as in NumPy.
enum {
  RESTRIDE_PAD_CONSTANT = 0,
  RESTRIDE_PAD_EDGE = 1,
  RESTRIDE_PAD_REFLECT = 2,
  RESTRIDE_PAD_WRAP = 3
};

/// Where the source goes, and what fills the margins.
typedef struct restride_pad_options {
  size_t size;
  const int64_t* before;  ///< The margin in front, on each axis. Null for none.
  /// For a constant margin: none for zeros, one, or one for each index of `channel_axis`.
  const void* values;
  size_t value_count;
  int32_t value_dtype;
  int32_t mode;
} restride_pad_options;

/// Copies `source` into a larger `destination`, and fills the rest.
restride_status restride_pad(const restride_stream* stream, const restride_view* source,
                             const restride_view* destination, const restride_pad_options* how,
                             const restride_copy_options* options);

/// Copies the sources one after another along `axis`.
restride_status restride_concatenate(const restride_stream* stream, size_t count,
                                     const restride_view* sources, const restride_view* destination,
                                     int32_t axis, const restride_copy_options* options);
/// Copies source `i` to index `i` of the destination's `axis`.
restride_status restride_stack(const restride_stream* stream, size_t count,
                               const restride_view* sources, const restride_view* destination,
                               int32_t axis, const restride_copy_options* options);
/// Moves the elements `shifts[i]` places along axis `i`, round and round. Each axis has an entry.
restride_status restride_roll(const restride_stream* stream, const restride_view* source,
                              const restride_view* destination, const int64_t* shifts,
                              const restride_copy_options* options);

/// Index `i` of the destination's `axis` gets index `indices[i]` of the source's. The list has
/// rank 1 and any integer type, and is in host memory or on the stream's device.
restride_status restride_gather(const restride_stream* stream, const restride_view* source,
                                const restride_view* destination, const restride_view* indices,
                                int32_t axis, const restride_copy_options* options);
/// Index `indices[i]` of the destination's `axis` gets index `i` of the source's.
restride_status restride_scatter(const restride_stream* stream, const restride_view* source,
                                 const restride_view* destination, const restride_view* indices,
                                 int32_t axis, const restride_copy_options* options);

/// What a list's entries may be.
typedef struct restride_index_options {
  size_t size;
  /// Null for none. A gather gives zeros for an entry with this value, and a scatter skips it.
  const int64_t* ignore_index;
  int32_t assume_unique;  ///< Unless 0, a scatter's indices are not checked for repeats.
  int32_t asserts;        ///< Unless 0, a bad index on a CUDA device fails an assertion there.
} restride_index_options;

/// `restride_gather`, with options for its list.
restride_status restride_gather_with(const restride_stream* stream, const restride_view* source,
                                     const restride_view* destination, const restride_view* indices,
                                     int32_t axis, const restride_index_options* how,
                                     const restride_copy_options* options);
/// `restride_scatter`, with options for its list.
restride_status restride_scatter_with(const restride_stream* stream, const restride_view* source,
                                      const restride_view* destination,
                                      const restride_view* indices, int32_t axis,
                                      const restride_index_options* how,
                                      const restride_copy_options* options);

/// Index `destination_pages[i]` of each destination's `axis` gets index `source_pages[i]` of its
/// source's. Each side has `count` arrays of one layout.
restride_status restride_copy_pages(const restride_stream* stream, size_t count,
                                    const restride_view* sources, const restride_view* source_pages,
                                    const restride_view* destinations,
                                    const restride_view* destination_pages, int32_t axis,
                                    const restride_index_options* how,
                                    const restride_copy_options* options);

/// @}
/// @name Statistics
/// @{

/// Which elements make each set.
typedef struct restride_stats_options {
  size_t size;
  const int64_t* axes;  ///< Those to reduce. Null for all of them.
  size_t axis_count;
  int64_t ddof;         ///< The variance divides by `count - ddof`.
  const void* no_data;  ///< Elements equal to this int64, uint64 or float64 are skipped.
  int32_t no_data_dtype;
  int32_t skip_nan;
} restride_stats_options;

/// Results in host memory.
typedef struct restride_statistics restride_statistics;

/// Each list has `length` entries, in the row-major order of the axes that were kept. They last as
/// long as the statistics.
typedef struct restride_stats_values {
  size_t size;  ///< Set it before the call.
  size_t length;
  const int64_t* count;
  const double* mean;
  const double* var;
  const double* std;
  const double* min;
  const double* max;
} restride_stats_values;

/// Reads `source` once, and waits for the results.
restride_status restride_stats(const restride_stream* stream, const restride_view* source,
                               const restride_stats_options* options, restride_statistics** result);
restride_status restride_statistics_values(const restride_statistics* statistics,
                                           restride_stats_values* result);
/// The statistics of both sets, as if they had been one array.
restride_status restride_statistics_merge(const restride_statistics* first,
                                          const restride_statistics* second,
                                          restride_statistics** result);
/// Bytes to save, or to send to another process. They last as long as the statistics.
restride_status restride_statistics_state(const restride_statistics* statistics, const void** bytes,
                                          size_t* length);
restride_status restride_statistics_from_state(const void* bytes, size_t length,
                                               restride_statistics** result);
restride_status restride_statistics_destroy(restride_statistics* statistics);

/// What a bin becomes.
enum { RESTRIDE_BIN_MEAN = 0, RESTRIDE_BIN_SUM = 1, RESTRIDE_BIN_MIN = 2, RESTRIDE_BIN_MAX = 3 };

/// One number for each bin. `bins` has an extent for each axis, and -1 is the whole axis. The last
/// bin may be short.
restride_status restride_bin(const restride_stream* stream, const restride_view* source,
                             const restride_view* destination, const int64_t* bins, int32_t how);

/// @}
/// @name Calibration
/// @{

/// `(x * scale + bias - mean) / deviation`. Each is null, or a view that broadcasts to the
/// destination as in NumPy, and is read when the work runs.
typedef struct restride_calibration {
  size_t size;
  const restride_view* scale;
  const restride_view* bias;
  const restride_view* mean;
  const restride_view* deviation;
  int32_t rounding;
  int32_t reserved;  ///< Zero.
} restride_calibration;

/// `restride_copy`, with values for each element.
restride_status restride_calibrate(const restride_stream* stream, const restride_view* source,
                                   const restride_view* destination,
                                   const restride_calibration* by);

/// @}
/// @name Block scales
/// @{

/// Where the scales come from.
enum {
  RESTRIDE_SCALES_ABSMAX = 0,        ///< A block's largest magnitude over the narrow type's.
  RESTRIDE_SCALES_POWER_OF_TWO = 1,  ///< The same, rounded up to a power of two.
  RESTRIDE_SCALES_GIVEN = 2,         ///< They are read, and not written.
  RESTRIDE_SCALES_OCP = 3,           ///< The quotient of their exponents alone.
  RESTRIDE_SCALES_EVEN = 4           ///< The same, once the magnitude has been rounded.
};

/// How elements of four bits are stored. With 0, the narrow view has a type of its own.
enum { RESTRIDE_STORED_FLOAT4_E2M1FN = 1, RESTRIDE_STORED_INT4 = 2, RESTRIDE_STORED_UINT4 = 3 };

/// A number is `(q - zero) * (scale * tensor_scale)`.
typedef struct restride_block_format {
  size_t size;
  const int32_t* pack_axis;  ///< Along which elements fill the words. Null for the last.
  /// Null, or one number, or one for each scale. It may be on the host, as may the next.
  const restride_view* zeros;
  const restride_view* tensor_scale;  ///< Null, or one number.
  int32_t stored;
  int32_t reserved;  ///< Zero.
} restride_block_format;

/// Divides each block by its scale, into float8 or int8. `block` has an extent for each axis, and
/// -1 is the whole axis. The last block may be short. `scales` has an element for each block.
restride_status restride_quantize(const restride_stream* stream, const restride_view* source,
                                  const restride_view* destination, const restride_view* scales,
                                  const int64_t* block, int32_t rule);
/// Multiplies each block by its scale.
restride_status restride_dequantize(const restride_stream* stream, const restride_view* source,
                                    const restride_view* destination, const restride_view* scales,
                                    const int64_t* block);
/// The same two, with four bits, zeros or a scale for the tensor. `block` counts elements.
restride_status restride_quantize_as(const restride_stream* stream, const restride_view* source,
                                     const restride_view* destination, const restride_view* scales,
                                     const int64_t* block, int32_t rule,
                                     const restride_block_format* format);
restride_status restride_dequantize_as(const restride_stream* stream, const restride_view* source,
                                       const restride_view* destination,
                                       const restride_view* scales, const int64_t* block,
                                       const restride_block_format* format);

/// @}
/// @name Packed samples
/// @{

/// The formats of pack.hpp.
enum {
  RESTRIDE_PACKED_INT24 = 0,
  RESTRIDE_PACKED_INT24_BE = 1,
  RESTRIDE_PACKED_MONO10P = 2,
  RESTRIDE_PACKED_MONO12P = 3,
  RESTRIDE_PACKED_MONO12PACKED = 4,
  RESTRIDE_PACKED_RAW10 = 5,
  RESTRIDE_PACKED_RAW12 = 6,
  RESTRIDE_PACKED_INT12 = 7,
  RESTRIDE_PACKED_BITS = 8,
  RESTRIDE_PACKED_BITS_LITTLE = 9
};

/// The last axis of `bytes`, which are uint8, is a run of samples, and becomes that of `numbers`.
restride_status restride_unpack(const restride_stream* stream, const restride_view* bytes,
                                const restride_view* numbers, int32_t format,
                                const restride_copy_options* options);
/// The way back. It rounds, and saturates to the samples' range.
restride_status restride_pack(const restride_stream* stream, const restride_view* numbers,
                              const restride_view* bytes, int32_t format,
                              const restride_copy_options* options);

/// @}
/// @name Frames
/// @{

/// The matrices of YUV. There is no default, since a wrong guess shifts colours silently.
enum { RESTRIDE_BT601 = 1, RESTRIDE_BT709 = 2, RESTRIDE_BT2020 = 3 };
/// Its ranges, likewise.
enum { RESTRIDE_LIMITED_RANGE = 1, RESTRIDE_FULL_RANGE = 2 };

/// An image of uint8, or a batch of them with one more axis in front.
typedef struct restride_frame {
  const restride_view* pixels;  ///< (H, W) or (H, W, C). For YUV, the luma.
  const restride_view* u;       ///< Null, or NV12's pairs, or I420's first plane of chroma.
  const restride_view* v;       ///< Null, or I420's second.
  int32_t matrix;               ///< For YUV only.
  int32_t range;
} restride_frame;

/// The filters.
enum { RESTRIDE_BILINEAR = 0, RESTRIDE_NEAREST = 1, RESTRIDE_BICUBIC = 2, RESTRIDE_LANCZOS = 3 };
/// What becomes of an image whose proportions are not the result's.
enum {
  RESTRIDE_FIT_STRETCH = 0,
  RESTRIDE_FIT_CROP = 1,
  RESTRIDE_FIT_PAD = 2,
  RESTRIDE_FIT_CROP_FLOOR = 3,
  RESTRIDE_FIT_PAD_TOP_LEFT = 4
};
/// The order of a result's axes.
enum { RESTRIDE_HWC = 0, RESTRIDE_CHW = 1 };

/// As `restride::resize_options`.
typedef struct restride_resize_options {
  size_t size;
  int32_t filter;
  int32_t no_antialias;
  int32_t fit;
  int32_t layout;
  int64_t shorter_side;  ///< For a crop. With 0, the image just covers the result.
  const uint8_t* fill;   ///< For a pad: none for 0, one, or one for each channel.
  size_t fill_count;
  const double* boxes;  ///< Null, or the left, top, right and bottom of each.
  size_t box_count;
  const double*
      crops;  ///< Likewise, in whole pixels, for each image of the source. They are cut first.
  size_t crop_count;
  const uint8_t* mirrors;  ///< For each image of the result, whether to swap its left and right.
  size_t mirror_count;
} restride_resize_options;

/// Resizes to the size of `destination`, and scales and casts, in one pass and with Pillow's bits.
restride_status restride_resize(const restride_stream* stream, const restride_frame* source,
                                const restride_view* destination,
                                const restride_resize_options* how,
                                const restride_copy_options* options);
/// The same for single images of any sizes. The destination has an axis for them.
restride_status restride_resize_list(const restride_stream* stream, size_t count,
                                     const restride_frame* sources,
                                     const restride_view* destination,
                                     const restride_resize_options* how,
                                     const restride_copy_options* options);

/// Where a resize puts an image: a point `x` of the source goes to `x * scale_x + left`.
typedef struct restride_placement {
  int64_t height;  ///< Of the resized image, before it is cropped or padded.
  int64_t width;
  int64_t top;
  int64_t left;
  double scale_y;
  double scale_x;
} restride_placement;

restride_status restride_place(int64_t source_height, int64_t source_width, int64_t height,
                               int64_t width, const restride_resize_options* how,
                               restride_placement* result);

/// @}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
