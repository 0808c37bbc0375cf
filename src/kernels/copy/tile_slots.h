// Finds a slot of a tile from its number. copy_args.h describes the table.

typedef struct {
  u64 entry;  // Its run's.
  u32 run;
  u32 index;  // Within the run.
} slot;

RS_FUNCTION slot find_slot(RS_GLOBAL const u8* tables, const side_args* side, u32 number) {
  slot at;
  at.run = divide_small(number, side->reciprocal);
  at.index = number - at.run * side->slots_per_run;
  at.entry = ((RS_GLOBAL const u64*)(tables + side->table))[at.run];
  return at;
}

RS_FUNCTION i64 run_offset(u64 entry) {
  return (i64)entry >> RUN_OFFSET_SHIFT;
}

RS_FUNCTION u32 run_smem(u64 entry) {
  return (u32)entry & 0xffff;
}

RS_FUNCTION u32 edge_flag(u32 edge) {
  return 1 << RUN_EDGES_SHIFT << edge;
}
