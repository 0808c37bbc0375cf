! Gives a column-major field a periodic halo, and packs one face of it for a neighbour.
!
!     gfortran $(pkg-config --variable=fortran_module restride) halo.f90 \
!       $(pkg-config --libs restride)
program halo
  use restride
  implicit none

  integer, parameter :: nx = 6, ny = 5, nz = 4
  real(c_double), target :: field(nx, ny, nz), padded(0:nx + 1, 0:ny + 1, 0:nz + 1)
  real(c_float), target :: message(nz, ny)
  integer(c_int64_t), target :: margins(3) = 1
  character(16) :: device_name = "cpu"
  type(restride_device) :: cpu
  type(restride_view) :: inner, outer, packed
  type(restride_pad_options) :: how
  type(c_ptr) :: stream
  integer :: i, j, k

  field = reshape([(real(i, c_double), i = 1, size(field))], shape(field))

  call restride_check(restride_device_parse(device_name, cpu))
  call restride_check(restride_stream_create(cpu, stream))
  outer = restride_view_of(padded)
  packed = restride_view_of(message)

  how%size = c_sizeof(how)
  how%before = c_loc(margins)
  how%mode = RESTRIDE_PAD_WRAP
  call restride_check(restride_pad(stream, restride_view_of(field), outer, how))

  ! transpose(field(nx, :, :)), in single precision. restride counts axes from 0.
  inner = restride_view_of(field(nx, :, :))
  call restride_check(restride_view_permute(inner, [1_c_int64_t, 0_c_int64_t]))
  call restride_check(restride_copy(stream, inner, packed))
  call restride_check(restride_stream_synchronize(stream))

  if (any(message /= transpose(field(nx, :, :)))) error stop "the face is wrong"
  do concurrent (i = 0:nx + 1, j = 0:ny + 1, k = 0:nz + 1)
    if (padded(i, j, k) /= field(modulo(i - 1, nx) + 1, modulo(j - 1, ny) + 1, &
                                 modulo(k - 1, nz) + 1)) error stop "the halo is wrong"
  end do

  ! A mistake gets a status and a message, and writes nothing.
  if (restride_copy(stream, outer, packed) /= RESTRIDE_SHAPE_ERROR) error stop "it was not refused"
  print "(2a)", "The halo is right. Refused: ", restride_text(restride_last_error())
  call restride_check(restride_stream_destroy(stream))
end program
