# The files of each program that kernels.cpp names, in order. OpenCL C gets no #include.
function(add_program name)
  restride_embed_program(restride_core ${name} ${PROJECT_SOURCE_DIR}/src/kernels ${ARGN})
endfunction()

set(copy common/copy_args.h common/divide.h common/elements.h common/vector_bytes.h
    common/convert.h)
set(tableless ${copy} copy/tableless_args.h copy/axis_groups.h copy/lanes.h)
set(tile ${copy} common/walk.h copy/lanes.h copy/tile_slots.h copy/tile_load.h copy/tile_store.h
    copy/tile_copy.h)
add_program(direct_copy ${tableless} copy/direct_copy.h copy/copy_entry.cl)
add_program(transposing_copy ${tableless} copy/transposing_copy.h copy/copy_entry.cl)
add_program(tile_copy ${tile} copy/copy_entry.cl)
set(batch copy/tableless_args.h batch/piece_args.h)
add_program(piece_copy ${copy} ${batch} batch/find_job.h batch/piece_copy.h batch/batch_entry.cl)
add_program(batch_transposing ${tableless} copy/transposing_copy.h batch/piece_args.h
  batch/find_job.h batch/batch_entry.cl)

set(mapped common/compact_on_cpu.cl ${copy} mapped/mapped_args.h mapped/index_list.h
    mapped/locate.h mapped/lane_values.h)
add_program(slot_copy ${mapped} copy/lanes.h mapped/slot_values.h mapped/slot_copy.h
  mapped/mapped_entry.cl)
add_program(row_copy ${mapped} mapped/row_copy.h mapped/mapped_entry.cl)
add_program(unit_copy common/copy_args.h common/divide.h common/elements.h mapped/mapped_args.h
  mapped/unit_args.h mapped/index_list.h mapped/unit_copy.h mapped/unit_entry.cl)
add_program(find_repeats common/copy_args.h common/elements.h mapped/mapped_args.h mapped/index_list.h
  mapped/find_repeats.h mapped/repeats_entry.cl)
add_program(fold_scales ${copy} scales/fold_args.h scales/fold_scales.h scales/fold_entry.cl)
add_program(calibrate common/compact_on_cpu.cl ${copy} scales/fold_args.h scales/calibrate.h
  scales/calibrate_entry.cl)
add_program(packing common/compact_on_cpu.cl ${copy} packing/packing_args.h packing/packed_tile.h
  packing/pack.h packing/unpack.h packing/packing_entry.cl)

add_program(quantize common/copy_args.h common/divide.h common/elements.h common/vector_bytes.h
  common/compact_on_cpu.cl quantize/prelude.cl quantize/quantize_args.h quantize/scale_rules.h
  quantize/items.h quantize/scale_values.h quantize/tiles.h quantize/scales.h quantize/slots.h
  quantize/four_bits.h quantize/unload.h quantize/convert_tile.h quantize/quantize.h quantize/direct.h
  quantize/quantize_entry.cl)

set(stats stats/prelude.cl common/copy_args.h common/divide.h common/elements.h stats/args.h)
set(results ${stats} stats/moments.h stats/output.h)
set(tallies integers floats wide)
set(shares integers floats moments)
foreach(tally share IN ZIP_LISTS tallies shares)
  add_program(stats_${tally} ${results} stats/share_${share}.h stats/batch.h stats/tally_${tally}.h
    stats/subgroup.h stats/reduce.h stats/reduce_entry.cl)
  add_program(merge_${share} ${results} stats/share_${share}.h stats/subgroup.h stats/merge.h
    stats/merge_entry.cl)
endforeach()
add_program(stats_shallow ${stats} common/convert.h stats/shallow.h stats/shallow_entry.cl)
add_program(stats_read ${stats} stats/read.h stats/read_entry.cl)

set(frames frames/prelude.cl common/copy_args.h common/elements.h frames/frame_args.h frames/taps.h
    frames/weight_words.h frames/frame_arrays.h common/compact_on_cpu.cl)
add_program(resize_strips ${frames} frames/strip_load.h frames/strip_split.h frames/strip_store.h
  frames/strip_resize.h frames/frame_entry.cl)
add_program(resize_pixels ${frames} frames/pixel_resize.h frames/frame_entry.cl)
