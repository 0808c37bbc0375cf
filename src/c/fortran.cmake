# Completes restride.f90 with `restride_view_of` for each type.

set(view_names "")
set(view_functions "")
foreach(entry IN ITEMS BOOL=logical/c_bool INT8=integer/c_int8_t INT16=integer/c_int16_t
    INT32=integer/c_int32_t INT64=integer/c_int64_t FLOAT32=real/c_float FLOAT64=real/c_double
    COMPLEX64=complex/c_float_complex COMPLEX128=complex/c_double_complex)
  string(REGEX MATCH "(.*)=(.*)/(.*)" unused ${entry})
  set(constant RESTRIDE_${CMAKE_MATCH_1})
  set(type "${CMAKE_MATCH_2}(${CMAKE_MATCH_3})")
  string(TOLOWER restride_view_of_${CMAKE_MATCH_1} name)
  set(indices "")
  set(cases "")
  foreach(rank RANGE 1 7)
    list(APPEND indices "i(${rank})")
    list(JOIN indices ", " first)
    set(places "c_loc(a(${first}))")
    foreach(axis RANGE 1 ${rank})
      string(REPLACE "i(${axis})" "j(${axis})" next "${first}")
      string(APPEND places ", &\n                            c_loc(a(${next}))")
    endforeach()
    string(APPEND cases "
    rank (${rank})
      i = lbound(a, kind=c_int64_t)
      j = min(i + 1, ubound(a, kind=c_int64_t))
      call set_steps(view, [${places}])")
  endforeach()
  string(APPEND view_names "    module procedure ${name}\n")
  string(APPEND view_functions "
  function ${name}(a) result(view) bind(c, name=\"\")
    ${type}, target, intent(in) :: a(..)
    type(restride_view) :: view
    integer(c_int64_t) :: i(rank(a)), j(rank(a))

    view%dtype = ${constant}
    view%rank = rank(a)
    view%shape(:rank(a)) = shape(a, c_int64_t)
    if (size(a, kind=c_int64_t) == 0) return
    select rank (a)
    rank (0)
      view%data = c_loc(a)${cases}
    rank default
      error stop \"restride_view_of: the rank is above 7; use restride_view_column_major\"
    end select
  end function
")
endforeach()
configure_file(restride.f90.in restride.f90 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/restride.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/restride)
