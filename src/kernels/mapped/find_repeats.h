// Reports an index that a scatter's list repeats. The scatter itself runs beside this kernel.
//
// 1. REPEATS_CLEAR: a table in scratch memory is zeroed.
// 2. REPEATS_FIND: each index is entered in it, and is a repeat if it was there already.
//
// One block does both for a short list. A long one takes a launch for each. The table is a bitmap
// of the axis, or for a sparse list a hash table of entries' numbers plus one, with linear probing.

RS_FUNCTION bool enter_in_hash_table(const repeats_args* args, RS_GLOBAL const u8* indices,
                                     RS_GLOBAL u32* table, RS_GLOBAL u32* fault, u64 entry,
                                     i64 index) {
  const u64 golden_ratio = (u64)0x9e3779b9u << 32 | 0x7f4a7c15u;
  for (u64 place = (u64)index * golden_ratio >> args->hash_shift;;
       place = (place + 1) & (args->table_words - 1)) {
    const u32 holder = claim_if_zero(table + place, (u32)entry + 1);
    if (holder == 0) return false;
    bool leads_nowhere;
    if (read_list(args->list, indices, holder - 1, fault, &leads_nowhere) == index) return true;
  }
}

RS_FUNCTION void find_repeats(RS_GLOBAL u8* scratch, RS_GLOBAL const u8* indices,
                              RS_GLOBAL u32* fault, const repeats_args* args) {
  RS_GLOBAL u32* const table = (RS_GLOBAL u32*)(scratch + args->table);
  const u64 first = (u64)block_index() * block_size() + thread_index();
  const u64 step = (u64)args->blocks * block_size();
  if (args->phases & REPEATS_FIND) let_next_kernel_start();
  for (u64 word = first; (args->phases & REPEATS_CLEAR) && word < args->table_words; word += step)
    table[word] = 0;
  global_block_barrier();
  for (u64 entry = first; (args->phases & REPEATS_FIND) && entry < args->entries; entry += step) {
    bool leads_nowhere;
    const i64 index = read_list(args->list, indices, entry, fault, &leads_nowhere);
    if (leads_nowhere) continue;
    const u32 bit = 1u << (index & 31);
    const bool is_repeat = args->hash_shift == 0
                               ? (set_bits_atomically(table + (index >> 5), bit) & bit) != 0
                               : enter_in_hash_table(args, indices, table, fault, entry, index);
    if (is_repeat) report_fault(fault, FAULT_REPEATED);
  }
}
