// The tile kernel for many pairs of equal layouts: a block finds its pair, and then its tile.

RS_FUNCTION void copy_batch_tile(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                                 RS_GLOBAL const u8* tables, RS_GLOBAL const u8* values,
                                 const tile_batch_args* batch, RS_LOCAL u8* staging) {
  const u32 pair = divide(block_index(), batch->by_tiles.multiplier, batch->by_tiles.shift);
  RS_GLOBAL const i64* origins =
      (RS_GLOBAL const i64*)(values + batch->origin_table) + 2 * (u64)pair;
  copy_tile(source + origins[0], destination + origins[1], tables, values, &batch->copy,
            block_index() - pair * batch->tiles, staging);
}
