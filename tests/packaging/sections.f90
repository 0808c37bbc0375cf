! Each kind of array section gives a view of its own elements.
program sections
  use restride
  implicit none

  type cell
    real(c_double) :: density
    integer(c_int32_t) :: flags
  end type
  type(cell), target :: cells(3, 4)
  integer(c_int16_t), target :: a(-1:5, 6, 5)
  real(c_double), target :: wide(3, 4)
  real(c_float), allocatable, target :: result(:, :)
  type(restride_device) :: cpu
  type(c_ptr) :: stream
  integer :: i

  call restride_check(restride_stream_create(cpu, stream))
  a = reshape([(int(i, c_int16_t), i = 1, size(a))], shape(a))
  wide = a(1:3, 1:4, 1)
  cells%density = 0.5
  cells%flags = a(2:4, 2:5, 3)

  call check(restride_view_of(a(2:3, :, 1)), real(a(2:3, :, 1)))
  call check(restride_view_of(a(5:-1:-2, 4, 2:5)), real(a(5:-1:-2, 4, 2:5)))
  call check(restride_view_of(a(0:0, 6:1:-1, 5)), real(a(0:0, 6:1:-1, 5)))
  call check(restride_view_of(a(3:2, :, 1)), real(a(3:2, :, 1)))
  call check(restride_view_of(wide), real(wide))
  call check(restride_view_of(cells%flags), real(cells%flags))
  call restride_check(restride_stream_destroy(stream))

contains

  subroutine check(view, expected)
    type(restride_view), intent(in) :: view
    real, intent(in) :: expected(:, :)

    allocate (result(size(expected, 1), size(expected, 2)), source=-1.0)
    call restride_check(restride_copy(stream, view, restride_view_of(result)))
    if (any(abs(result - expected) > 0)) error stop "a section is wrong"
    deallocate (result)
  end subroutine
end program
