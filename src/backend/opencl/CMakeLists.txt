# Joins the prelude and these kernel files into one program's source, as ${name}.inc for `target`.
function(restride_embed_program target name)
  set(inputs prelude.cl ${ARGN})
  list(TRANSFORM inputs PREPEND ${PROJECT_SOURCE_DIR}/src/kernels/)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedText.cmake)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DINPUTS=${inputs}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${inputs} ${script} VERBATIM)
  add_custom_target(restride_${name}_source DEPENDS ${output})
  add_dependencies(${target} restride_${name}_source)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

restride_embed_program(restride_core plain_copy copy_args.h walk.h convert.h plain_copy.h copy_entry.cl)
restride_embed_program(restride_core tile_copy
  copy_args.h walk.h vector_bytes.h convert.h tile_slots.h tile_load.h tile_store.h tile_copy.h
  copy_entry.cl)
restride_embed_program(restride_core piece_copy
  copy_args.h piece_args.h walk.h convert.h plain_copy.h piece_copy.h piece_entry.cl)
restride_embed_program(restride_core batch_tile
  copy_args.h piece_args.h walk.h vector_bytes.h convert.h tile_slots.h tile_load.h tile_store.h
  batch_tile.h batch_tile_entry.cl)
include(stats.cmake)

target_sources(restride_core PRIVATE
  binary_cache.cpp
  copy.cpp
  device.cpp
  discovery.cpp
  interop.cpp
  launch_list.cpp
  loader.cpp
  program.cpp
  stream.cpp)
target_compile_definitions(restride_core PRIVATE RESTRIDE_HAS_OPENCL)
target_include_directories(restride_core SYSTEM PRIVATE ${RESTRIDE_OPENCL_INCLUDE_DIR})
target_link_libraries(restride_core PRIVATE ${CMAKE_DL_LIBS})
