! restride.h for Fortran 2018, with the same names. Compile this file with your program, and link
! what `pkg-config --libs restride` names.
!
! Axes and indices count from 0, as in C. Handles and addresses are `c_ptr`s. A list of shapes or
! axes is of `c_int64_t`. An option struct needs `options%size = c_sizeof(options)`, or is left out.
module restride
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: RESTRIDE_OK = 0
  integer(c_int32_t), parameter :: RESTRIDE_ARGUMENT_ERROR = 1
  integer(c_int32_t), parameter :: RESTRIDE_SHAPE_ERROR = 2
  integer(c_int32_t), parameter :: RESTRIDE_RANGE_ERROR = 3
  integer(c_int32_t), parameter :: RESTRIDE_TYPE_ERROR = 4
  integer(c_int32_t), parameter :: RESTRIDE_OVERLAP_ERROR = 5
  integer(c_int32_t), parameter :: RESTRIDE_DEVICE_ERROR = 6
  integer(c_int32_t), parameter :: RESTRIDE_UNSUPPORTED_ERROR = 7
  integer(c_int32_t), parameter :: RESTRIDE_MEMORY_ERROR = 8
  integer(c_int32_t), parameter :: RESTRIDE_INTERNAL_ERROR = 9
  integer(c_int32_t), parameter :: RESTRIDE_CPU = 0
  integer(c_int32_t), parameter :: RESTRIDE_CUDA = 1
  integer(c_int32_t), parameter :: RESTRIDE_OPENCL = 2
  integer(c_int32_t), parameter :: RESTRIDE_BOOL = 1
  integer(c_int32_t), parameter :: RESTRIDE_INT8 = 2
  integer(c_int32_t), parameter :: RESTRIDE_INT16 = 3
  integer(c_int32_t), parameter :: RESTRIDE_INT32 = 4
  integer(c_int32_t), parameter :: RESTRIDE_INT64 = 5
  integer(c_int32_t), parameter :: RESTRIDE_UINT8 = 6
  integer(c_int32_t), parameter :: RESTRIDE_UINT16 = 7
  integer(c_int32_t), parameter :: RESTRIDE_UINT32 = 8
  integer(c_int32_t), parameter :: RESTRIDE_UINT64 = 9
  integer(c_int32_t), parameter :: RESTRIDE_FLOAT16 = 10
  integer(c_int32_t), parameter :: RESTRIDE_BFLOAT16 = 11
  integer(c_int32_t), parameter :: RESTRIDE_FLOAT32 = 12
  integer(c_int32_t), parameter :: RESTRIDE_FLOAT64 = 13
  integer(c_int32_t), parameter :: RESTRIDE_COMPLEX64 = 14
  integer(c_int32_t), parameter :: RESTRIDE_COMPLEX128 = 15
  integer(c_int32_t), parameter :: RESTRIDE_FLOAT8_E4M3FN = 16
  integer(c_int32_t), parameter :: RESTRIDE_FLOAT8_E5M2 = 17
  integer(c_int32_t), parameter :: RESTRIDE_FLOAT8_E8M0FNU = 18
  integer(c_int32_t), parameter :: RESTRIDE_MAX_RANK = 64
  integer(c_int32_t), parameter :: RESTRIDE_PITCHED = 1
  integer(c_int32_t), parameter :: RESTRIDE_UNINITIALIZED = 2
  integer(c_int32_t), parameter :: RESTRIDE_PINNED = 4
  integer(c_int32_t), parameter :: RESTRIDE_ROUND_NEAREST = 0
  integer(c_int32_t), parameter :: RESTRIDE_ROUND_ZERO = 1
  integer(c_int32_t), parameter :: RESTRIDE_ESTIMATE = 0
  integer(c_int32_t), parameter :: RESTRIDE_MEASURE = 1
  integer(c_int32_t), parameter :: RESTRIDE_PAD_CONSTANT = 0
  integer(c_int32_t), parameter :: RESTRIDE_PAD_EDGE = 1
  integer(c_int32_t), parameter :: RESTRIDE_PAD_REFLECT = 2
  integer(c_int32_t), parameter :: RESTRIDE_PAD_WRAP = 3
  integer(c_int32_t), parameter :: RESTRIDE_SCALES_ABSMAX = 0
  integer(c_int32_t), parameter :: RESTRIDE_SCALES_POWER_OF_TWO = 1
  integer(c_int32_t), parameter :: RESTRIDE_SCALES_GIVEN = 2
  integer(c_int32_t), parameter :: RESTRIDE_SCALES_OCP = 3
  integer(c_int32_t), parameter :: RESTRIDE_SCALES_EVEN = 4
  integer(c_int32_t), parameter :: RESTRIDE_STORED_FLOAT4_E2M1FN = 1
  integer(c_int32_t), parameter :: RESTRIDE_STORED_INT4 = 2
  integer(c_int32_t), parameter :: RESTRIDE_STORED_UINT4 = 3
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_INT24 = 0
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_INT24_BE = 1
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_MONO10P = 2
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_MONO12P = 3
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_MONO12PACKED = 4
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_RAW10 = 5
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_RAW12 = 6
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_INT12 = 7
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_BITS = 8
  integer(c_int32_t), parameter :: RESTRIDE_PACKED_BITS_LITTLE = 9
  integer(c_int32_t), parameter :: RESTRIDE_BT601 = 1
  integer(c_int32_t), parameter :: RESTRIDE_BT709 = 2
  integer(c_int32_t), parameter :: RESTRIDE_BT2020 = 3
  integer(c_int32_t), parameter :: RESTRIDE_LIMITED_RANGE = 1
  integer(c_int32_t), parameter :: RESTRIDE_FULL_RANGE = 2
  integer(c_int32_t), parameter :: RESTRIDE_BILINEAR = 0
  integer(c_int32_t), parameter :: RESTRIDE_NEAREST = 1
  integer(c_int32_t), parameter :: RESTRIDE_BICUBIC = 2
  integer(c_int32_t), parameter :: RESTRIDE_FIT_STRETCH = 0
  integer(c_int32_t), parameter :: RESTRIDE_FIT_CROP = 1
  integer(c_int32_t), parameter :: RESTRIDE_FIT_PAD = 2
  integer(c_int32_t), parameter :: RESTRIDE_HWC = 0
  integer(c_int32_t), parameter :: RESTRIDE_CHW = 1

  type, bind(c) :: restride_device
    integer(c_int32_t) :: kind = 0
    integer(c_int32_t) :: index = 0
  end type

  type, bind(c) :: restride_device_info
    integer(c_size_t) :: size = 0
    type(c_ptr) :: name = c_null_ptr
    type(c_ptr) :: platform = c_null_ptr
    type(c_ptr) :: why_unusable = c_null_ptr
    integer(c_int64_t) :: memory_bytes = 0
    integer(c_int64_t) :: max_allocation_bytes = 0
    integer(c_int64_t) :: row_alignment = 0
    integer(c_int32_t) :: compute_units = 0
    integer(c_int32_t) :: is_gpu = 0
  end type

  type, bind(c) :: restride_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: offset = 0
    type(c_ptr) :: array = c_null_ptr
    type(restride_device) :: device
    integer(c_int32_t) :: dtype = 0
    integer(c_int32_t) :: rank = 0
    integer(c_int64_t) :: shape(RESTRIDE_MAX_RANK) = 0
    integer(c_int64_t) :: strides(RESTRIDE_MAX_RANK) = 0
  end type

  type, bind(c) :: restride_copy_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: scale = c_null_ptr
    integer(c_size_t) :: scale_count = 0
    type(c_ptr) :: bias = c_null_ptr
    integer(c_size_t) :: bias_count = 0
    type(c_ptr) :: mean = c_null_ptr
    integer(c_size_t) :: mean_count = 0
    type(c_ptr) :: deviation = c_null_ptr
    integer(c_size_t) :: deviation_count = 0
    type(c_ptr) :: channel_axis = c_null_ptr
    integer(c_int32_t) :: rounding = 0
    integer(c_int32_t) :: reserved = 0
  end type

  type, bind(c) :: restride_calibration
    integer(c_size_t) :: size = 0
    type(c_ptr) :: scale = c_null_ptr
    type(c_ptr) :: bias = c_null_ptr
    type(c_ptr) :: mean = c_null_ptr
    type(c_ptr) :: deviation = c_null_ptr
    integer(c_int32_t) :: rounding = 0
    integer(c_int32_t) :: reserved = 0
  end type

  type, bind(c) :: restride_block_format
    integer(c_size_t) :: size = 0
    type(c_ptr) :: pack_axis = c_null_ptr
    type(c_ptr) :: zeros = c_null_ptr
    type(c_ptr) :: tensor_scale = c_null_ptr
    integer(c_int32_t) :: stored = 0
    integer(c_int32_t) :: reserved = 0
  end type

  type, bind(c) :: restride_pad_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: before = c_null_ptr
    type(c_ptr) :: values = c_null_ptr
    integer(c_size_t) :: value_count = 0
    integer(c_int32_t) :: value_dtype = 0
    integer(c_int32_t) :: mode = 0
  end type

  type, bind(c) :: restride_index_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: ignore_index = c_null_ptr
    integer(c_int32_t) :: assume_unique = 0
    integer(c_int32_t) :: asserts = 0
  end type

  type, bind(c) :: restride_stats_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: axes = c_null_ptr
    integer(c_size_t) :: axis_count = 0
    integer(c_int64_t) :: ddof = 0
    type(c_ptr) :: no_data = c_null_ptr
    integer(c_int32_t) :: no_data_dtype = 0
    integer(c_int32_t) :: skip_nan = 0
  end type

  type, bind(c) :: restride_stats_values
    integer(c_size_t) :: size = 0
    integer(c_size_t) :: length = 0
    type(c_ptr) :: count = c_null_ptr
    type(c_ptr) :: mean = c_null_ptr
    type(c_ptr) :: var = c_null_ptr
    type(c_ptr) :: std = c_null_ptr
    type(c_ptr) :: min = c_null_ptr
    type(c_ptr) :: max = c_null_ptr
  end type

  type, bind(c) :: restride_frame
    type(c_ptr) :: pixels = c_null_ptr
    type(c_ptr) :: u = c_null_ptr
    type(c_ptr) :: v = c_null_ptr
    integer(c_int32_t) :: matrix = 0
    integer(c_int32_t) :: range = 0
  end type

  type, bind(c) :: restride_resize_options
    integer(c_size_t) :: size = 0
    integer(c_int32_t) :: filter = 0
    integer(c_int32_t) :: no_antialias = 0
    integer(c_int32_t) :: fit = 0
    integer(c_int32_t) :: layout = 0
    integer(c_int64_t) :: shorter_side = 0
    type(c_ptr) :: fill = c_null_ptr
    integer(c_size_t) :: fill_count = 0
    type(c_ptr) :: boxes = c_null_ptr
    integer(c_size_t) :: box_count = 0
  end type

  type, bind(c) :: restride_placement
    integer(c_int64_t) :: height = 0
    integer(c_int64_t) :: width = 0
    integer(c_int64_t) :: top = 0
    integer(c_int64_t) :: left = 0
    real(c_double) :: scale_y = 0
    real(c_double) :: scale_x = 0
  end type

  interface
    function restride_last_error() bind(c)
      import
      type(c_ptr) :: restride_last_error
    end function

    function restride_version() bind(c)
      import
      type(c_ptr) :: restride_version
    end function

    function restride_device_count(result) bind(c)
      import
      integer(c_int32_t) :: restride_device_count
      integer(c_int32_t), intent(inout) :: result
    end function

    function restride_device_at(position, result) bind(c)
      import
      integer(c_int32_t) :: restride_device_at
      integer(c_int32_t), value :: position
      type(restride_device), intent(inout) :: result
    end function

    function restride_device_describe(device, result) bind(c)
      import
      integer(c_int32_t) :: restride_device_describe
      type(restride_device), value :: device
      type(restride_device_info), intent(inout) :: result
    end function

    function restride_set_cpu_threads(count) bind(c)
      import
      integer(c_int32_t) :: restride_set_cpu_threads
      integer(c_int32_t), value :: count
    end function

    function restride_stream_create(device, result) bind(c)
      import
      integer(c_int32_t) :: restride_stream_create
      type(restride_device), value :: device
      type(c_ptr), intent(inout) :: result
    end function

    function restride_stream_borrow_cuda(device, cuda_stream, result) bind(c)
      import
      integer(c_int32_t) :: restride_stream_borrow_cuda
      type(restride_device), value :: device
      type(c_ptr), value :: cuda_stream
      type(c_ptr), intent(inout) :: result
    end function

    function restride_stream_cuda_handle(stream, result) bind(c)
      import
      integer(c_int32_t) :: restride_stream_cuda_handle
      type(c_ptr), value :: stream
      type(c_ptr), intent(inout) :: result
    end function

    function restride_stream_synchronize(stream) bind(c)
      import
      integer(c_int32_t) :: restride_stream_synchronize
      type(c_ptr), value :: stream
    end function

    function restride_stream_wait(stream, other) bind(c)
      import
      integer(c_int32_t) :: restride_stream_wait
      type(c_ptr), value :: stream, other
    end function

    function restride_stream_destroy(stream) bind(c)
      import
      integer(c_int32_t) :: restride_stream_destroy
      type(c_ptr), value :: stream
    end function

    function restride_view_row_major(device, data, dtype, rank, shape, result) bind(c)
      import
      integer(c_int32_t) :: restride_view_row_major
      type(restride_device), value :: device
      type(c_ptr), value :: data
      integer(c_int32_t), value :: dtype, rank
      integer(c_int64_t), dimension(*), intent(in) :: shape
      type(restride_view), intent(inout) :: result
    end function

    function restride_view_column_major(device, data, dtype, rank, shape, result) bind(c)
      import
      integer(c_int32_t) :: restride_view_column_major
      type(restride_device), value :: device
      type(c_ptr), value :: data
      integer(c_int32_t), value :: dtype, rank
      integer(c_int64_t), dimension(*), intent(in) :: shape
      type(restride_view), intent(inout) :: result
    end function

    function restride_view_slice(view, axis, begin, end, step) bind(c)
      import
      integer(c_int32_t) :: restride_view_slice
      type(restride_view), intent(inout) :: view
      integer(c_int32_t), value :: axis
      integer(c_int64_t), value :: begin, end, step
    end function

    function restride_view_select(view, axis, index) bind(c)
      import
      integer(c_int32_t) :: restride_view_select
      type(restride_view), intent(inout) :: view
      integer(c_int32_t), value :: axis
      integer(c_int64_t), value :: index
    end function

    function restride_view_flip(view, axis) bind(c)
      import
      integer(c_int32_t) :: restride_view_flip
      type(restride_view), intent(inout) :: view
      integer(c_int32_t), value :: axis
    end function

    function restride_view_permute(view, axes) bind(c)
      import
      integer(c_int32_t) :: restride_view_permute
      type(restride_view), intent(inout) :: view
      integer(c_int64_t), dimension(*), intent(in) :: axes
    end function

    function restride_view_reshape(view, rank, shape) bind(c)
      import
      integer(c_int32_t) :: restride_view_reshape
      type(restride_view), intent(inout) :: view
      integer(c_int32_t), value :: rank
      integer(c_int64_t), dimension(*), intent(in) :: shape
    end function

    function restride_view_broadcast(view, rank, shape) bind(c)
      import
      integer(c_int32_t) :: restride_view_broadcast
      type(restride_view), intent(inout) :: view
      integer(c_int32_t), value :: rank
      integer(c_int64_t), dimension(*), intent(in) :: shape
    end function

    function restride_array_create(stream, dtype, rank, shape, flags, result) bind(c)
      import
      integer(c_int32_t) :: restride_array_create
      type(c_ptr), value :: stream
      integer(c_int32_t), value :: dtype, rank, flags
      integer(c_int64_t), dimension(*), intent(in) :: shape
      type(c_ptr), intent(inout) :: result
    end function

    function restride_array_view(array, result) bind(c)
      import
      integer(c_int32_t) :: restride_array_view
      type(c_ptr), value :: array
      type(restride_view), intent(inout) :: result
    end function

    function restride_array_destroy(array) bind(c)
      import
      integer(c_int32_t) :: restride_array_destroy
      type(c_ptr), value :: array
    end function

    function restride_copy(stream, source, destination, options) bind(c)
      import
      integer(c_int32_t) :: restride_copy
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_plan_copy(device, source, destination, options, effort, result) bind(c)
      import
      integer(c_int32_t) :: restride_plan_copy
      type(restride_device), value :: device
      type(restride_view), intent(in) :: source, destination
      type(restride_copy_options), intent(in), optional :: options
      integer(c_int32_t), value :: effort
      type(c_ptr), intent(inout) :: result
    end function

    function restride_plan_batch(device, count, sources, destinations, options, result) bind(c)
      import
      integer(c_int32_t) :: restride_plan_batch
      type(restride_device), value :: device
      integer(c_size_t), value :: count
      type(restride_view), dimension(*), intent(in) :: sources, destinations
      type(restride_copy_options), intent(in), optional :: options
      type(c_ptr), intent(inout) :: result
    end function

    function restride_plan_run(plan, stream, count, sources, destinations) bind(c)
      import
      integer(c_int32_t) :: restride_plan_run
      type(c_ptr), value :: plan, stream
      integer(c_size_t), value :: count
      type(restride_view), dimension(*), intent(in) :: sources, destinations
    end function

    function restride_plan_describe(plan, result) bind(c)
      import
      integer(c_int32_t) :: restride_plan_describe
      type(c_ptr), value :: plan
      type(c_ptr), intent(inout) :: result
    end function

    function restride_plan_destroy(plan) bind(c)
      import
      integer(c_int32_t) :: restride_plan_destroy
      type(c_ptr), value :: plan
    end function

    function restride_fill(stream, destination, value_dtype, value) bind(c)
      import
      integer(c_int32_t) :: restride_fill
      type(c_ptr), value :: stream, value
      type(restride_view), intent(in) :: destination
      integer(c_int32_t), value :: value_dtype
    end function

    function restride_pad(stream, source, destination, how, options) bind(c)
      import
      integer(c_int32_t) :: restride_pad
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination
      type(restride_pad_options), intent(in), optional :: how
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_concatenate(stream, count, sources, destination, axis, options) bind(c)
      import
      integer(c_int32_t) :: restride_concatenate
      type(c_ptr), value :: stream
      integer(c_size_t), value :: count
      type(restride_view), dimension(*), intent(in) :: sources
      type(restride_view), intent(in) :: destination
      integer(c_int32_t), value :: axis
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_stack(stream, count, sources, destination, axis, options) bind(c)
      import
      integer(c_int32_t) :: restride_stack
      type(c_ptr), value :: stream
      integer(c_size_t), value :: count
      type(restride_view), dimension(*), intent(in) :: sources
      type(restride_view), intent(in) :: destination
      integer(c_int32_t), value :: axis
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_roll(stream, source, destination, shifts, options) bind(c)
      import
      integer(c_int32_t) :: restride_roll
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination
      integer(c_int64_t), dimension(*), intent(in) :: shifts
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_gather(stream, source, destination, indices, axis, options) bind(c)
      import
      integer(c_int32_t) :: restride_gather
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, indices
      integer(c_int32_t), value :: axis
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_scatter(stream, source, destination, indices, axis, options) bind(c)
      import
      integer(c_int32_t) :: restride_scatter
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, indices
      integer(c_int32_t), value :: axis
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_gather_with(stream, source, destination, indices, axis, how, options) bind(c)
      import
      integer(c_int32_t) :: restride_gather_with
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, indices
      integer(c_int32_t), value :: axis
      type(restride_index_options), intent(in), optional :: how
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_scatter_with(stream, source, destination, indices, axis, how, options) bind(c)
      import
      integer(c_int32_t) :: restride_scatter_with
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, indices
      integer(c_int32_t), value :: axis
      type(restride_index_options), intent(in), optional :: how
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_copy_pages(stream, count, sources, source_pages, destinations, &
                                 destination_pages, axis, how, options) bind(c)
      import
      integer(c_int32_t) :: restride_copy_pages
      type(c_ptr), value :: stream
      integer(c_size_t), value :: count
      type(restride_view), intent(in) :: sources(*), source_pages, destinations(*), destination_pages
      integer(c_int32_t), value :: axis
      type(restride_index_options), intent(in), optional :: how
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_stats(stream, source, options, result) bind(c)
      import
      integer(c_int32_t) :: restride_stats
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source
      type(restride_stats_options), intent(in), optional :: options
      type(c_ptr), intent(inout) :: result
    end function

    function restride_statistics_values(statistics, result) bind(c)
      import
      integer(c_int32_t) :: restride_statistics_values
      type(c_ptr), value :: statistics
      type(restride_stats_values), intent(inout) :: result
    end function

    function restride_statistics_merge(first, second, result) bind(c)
      import
      integer(c_int32_t) :: restride_statistics_merge
      type(c_ptr), value :: first, second
      type(c_ptr), intent(inout) :: result
    end function

    function restride_statistics_state(statistics, bytes, length) bind(c)
      import
      integer(c_int32_t) :: restride_statistics_state
      type(c_ptr), value :: statistics
      type(c_ptr), intent(inout) :: bytes
      integer(c_size_t), intent(inout) :: length
    end function

    function restride_statistics_from_state(bytes, length, result) bind(c)
      import
      integer(c_int32_t) :: restride_statistics_from_state
      type(c_ptr), value :: bytes
      integer(c_size_t), value :: length
      type(c_ptr), intent(inout) :: result
    end function

    function restride_statistics_destroy(statistics) bind(c)
      import
      integer(c_int32_t) :: restride_statistics_destroy
      type(c_ptr), value :: statistics
    end function

    function restride_quantize(stream, source, destination, scales, block, rule) bind(c)
      import
      integer(c_int32_t) :: restride_quantize
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, scales
      integer(c_int64_t), dimension(*), intent(in) :: block
      integer(c_int32_t), value :: rule
    end function

    function restride_dequantize(stream, source, destination, scales, block) bind(c)
      import
      integer(c_int32_t) :: restride_dequantize
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, scales
      integer(c_int64_t), dimension(*), intent(in) :: block
    end function

    function restride_quantize_as(stream, source, destination, scales, block, rule, format) bind(c)
      import
      integer(c_int32_t) :: restride_quantize_as
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, scales
      integer(c_int64_t), dimension(*), intent(in) :: block
      integer(c_int32_t), value :: rule
      type(restride_block_format), intent(in), optional :: format
    end function

    function restride_dequantize_as(stream, source, destination, scales, block, format) bind(c)
      import
      integer(c_int32_t) :: restride_dequantize_as
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination, scales
      integer(c_int64_t), dimension(*), intent(in) :: block
      type(restride_block_format), intent(in), optional :: format
    end function

    function restride_unpack(stream, bytes, numbers, format, options) bind(c)
      import
      integer(c_int32_t) :: restride_unpack
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: bytes, numbers
      integer(c_int32_t), value :: format
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_pack(stream, numbers, bytes, format, options) bind(c)
      import
      integer(c_int32_t) :: restride_pack
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: numbers, bytes
      integer(c_int32_t), value :: format
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_calibrate(stream, source, destination, by) bind(c)
      import
      integer(c_int32_t) :: restride_calibrate
      type(c_ptr), value :: stream
      type(restride_view), intent(in) :: source, destination
      type(restride_calibration), intent(in) :: by
    end function

    function restride_resize(stream, source, destination, how, options) bind(c)
      import
      integer(c_int32_t) :: restride_resize
      type(c_ptr), value :: stream
      type(restride_frame), intent(in) :: source
      type(restride_view), intent(in) :: destination
      type(restride_resize_options), intent(in), optional :: how
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_resize_list(stream, count, sources, destination, how, options) bind(c)
      import
      integer(c_int32_t) :: restride_resize_list
      type(c_ptr), value :: stream
      integer(c_size_t), value :: count
      type(restride_frame), dimension(*), intent(in) :: sources
      type(restride_view), intent(in) :: destination
      type(restride_resize_options), intent(in), optional :: how
      type(restride_copy_options), intent(in), optional :: options
    end function

    function restride_place(source_height, source_width, height, width, how, result) bind(c)
      import
      integer(c_int32_t) :: restride_place
      integer(c_int64_t), value :: source_height, source_width, height, width
      type(restride_resize_options), intent(in), optional :: how
      type(restride_placement), intent(inout) :: result
    end function
  end interface

contains

  ! It takes Fortran's text, which has no terminator.
  function restride_device_parse(name, result)
    integer(c_int32_t) :: restride_device_parse
    character(*), intent(in) :: name
    type(restride_device), intent(inout) :: result
    interface
      function parse(name, result) bind(c, name="restride_device_parse")
        import
        integer(c_int32_t) :: parse
        character(kind=c_char), dimension(*), intent(in) :: name
        type(restride_device), intent(inout) :: result
      end function
    end interface

    restride_device_parse = parse(trim(name) // c_null_char, result)
  end function

  ! A text that restride gave, such as `restride_last_error()`.
  function restride_text(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    interface
      function strlen(first) bind(c)
        import
        integer(c_size_t) :: strlen
        type(c_ptr), value :: first
      end function
    end interface

    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(" ", size(letters)))
  end function

  ! Stops the program with restride's message, unless the call succeeded.
  subroutine restride_check(status)
    integer(c_int32_t), intent(in) :: status

    if (status /= RESTRIDE_OK) error stop restride_text(restride_last_error())
  end subroutine
end module
