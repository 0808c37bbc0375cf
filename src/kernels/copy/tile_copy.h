// The tile kernel. One block moves one box of the index space, over any number of axes. Tables say
// where everything goes, so the kernel knows no shape.
//
// 1. Find the tile from the block's number (common/walk.h).
// 2. Copy its runs of the source to shared memory, in coalesced vectors (tile_load.h).
// 3. Gather, convert and store the slots of its runs of the destination (tile_store.h).
//
// The variant: SOURCE_SIZE and DESTINATION_SIZE in bytes; LANES, the elements in a destination
// slot; CONVERSION; and SHIFTS_LOADS, whether the source may be unaligned. `values` starts with
// each channel's scale and bias.

RS_FUNCTION void copy_tile(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                           RS_GLOBAL const u8* tables, RS_GLOBAL const u8* values,
                           const copy_args* args, RS_LOCAL u8* staging) {
  const position tile = locate(args, block_index());
  wait_for_earlier_kernels();
  const edge_limits limits = ((RS_GLOBAL const edge_limits*)(tables + args->edge_table))[tile.edge];
  load_tile(source, tables, args, tile, &limits, staging);
  block_barrier();
  store_tile(destination, tables, values, args, tile, &limits, staging);
}
