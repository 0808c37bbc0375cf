// The quantising kernel. One block makes one tile of a quantisation, or of its inverse:
//
// 1. Copy the tile to shared memory.
// 2. Find the largest magnitude in each of its blocks, unless the scales are given.
// 3. Make a table of the tile's scales, and write those that are new.
// 4. Convert the tile. Aligned results are stored at once, and others go to shared memory.
// 5. Store those in aligned vectors.
//
// Every thread reaches every barrier.

RS_FUNCTION void quantize_tile(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                               RS_GLOBAL u8* scales, RS_GLOBAL u32* maxima,
                               RS_GLOBAL const u8* zeros, RS_GLOBAL const u8* tensor_scale,
                               arguments args, RS_LOCAL u8* shared) {
  const u32 pass = WIDENS ? (u32)PASS_GIVEN : args->pass;
  const bool measures = pass == PASS_FUSED || pass == PASS_MEASURE;
  // What was measured last is still in the cache.
  const u32 tile = pass == PASS_APPLY ? args->last_tile - block_index() : block_index();
  const u32 number = tile * args->layers;
  const tile_place first = locate(args, number);
  RS_LOCAL u8* table = shared + args->scales_smem;
  wait_for_earlier_kernels();
  if (pass == PASS_CLEAR || pass == PASS_MEASURE) let_next_kernel_start();
  const float of_tensor =
      read_extra(args, args->tensor_scale, tensor_scale, args->tensor_scale.origin);

  if (pass == PASS_CLEAR) {
    const i64 index = (i64)tile * block_size() + thread_index();
    if (index < args->block_count) maxima[index] = 0;
  } else {
    RS_NO_UNROLL
    for (u32 layer = 0; layer < args->layers; ++layer) {
      const tile_place at = layer == 0 ? first : locate(args, number + layer);
      load_layer(args, &at, source, shared + layer * args->layer_bytes);
    }
  }

  if (thread_index() == 0) *needs_care(table) = 0;
  if (measures) {
    RS_NO_UNROLL
    for (u32 i = thread_index(); i < args->blocks; i += block_size()) entry_of(table, i)->x = 0;
    finish_staging();
  }
  block_barrier();
  if (!WIDENS) {
    if (measures) measure_tile(args, shared, table);
    block_barrier();
  }
  if (pass != PASS_CLEAR) fill_table(args, &first, scales, zeros, of_tensor, maxima, table);
  finish_staging();
  block_barrier();

  const u32 written_layers = pass == PASS_CLEAR || pass == PASS_MEASURE ? 0 : args->layers;
  RS_NO_UNROLL
  for (u32 layer = 0; layer < written_layers; ++layer) {
    const tile_place at = layer == 0 ? first : locate(args, number + layer);
    RS_LOCAL const u8* smem = shared + layer * args->layer_bytes;
    RS_LOCAL u8* results = shared + args->results_smem + layer * args->result_layer_bytes;
    convert_layer(args, &at, smem, table, results, destination);
  }
  block_barrier();
  RS_NO_UNROLL
  for (u32 layer = 0; layer < written_layers && args->store != MOVE_ALIGNED; ++layer) {
    const tile_place at = layer == 0 ? first : locate(args, number + layer);
    unload(args, &at, shared + args->results_smem + layer * args->result_layer_bytes, destination);
  }
}
