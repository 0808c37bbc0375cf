// Reports an index that the destination's list repeats, or shares with the source's list in one
// pool. The copy itself runs beside this kernel.
//
// 1. REPEATS_CLEAR: a table in scratch memory is zeroed.
// 2. REPEATS_ENTER: each index of the destination is entered, and is a repeat if it was there.
// 3. REPEATS_COMPARE: each index of the source is looked for.
//
// One block does all three for a short list. A long one takes a launch for each. The table is a
// bitmap of the axis, or for a sparse list a hash table of entries' numbers plus one, with linear
// probing.

// Whether the index was in the table.
RS_FUNCTION bool look_up(const repeats_args* args, RS_GLOBAL const u8* destination_list,
                         RS_GLOBAL u32* table, RS_GLOBAL u32* fault, bool enters, u64 entry,
                         i64 index) {
  if (args->hash_shift == 0) {
    const u32 bit = 1u << (index & 31);
    return (set_bits_atomically(table + (index >> 5), enters ? bit : 0) & bit) != 0;
  }
  const u64 golden_ratio = (u64)0x9e3779b9u << 32 | 0x7f4a7c15u;
  for (u64 place = (u64)index * golden_ratio >> args->hash_shift;;
       place = (place + 1) & (args->table_words - 1)) {
    const u32 holder = claim_if_zero(table + place, enters ? (u32)entry + 1 : 0);
    if (holder == 0) return false;
    bool leads_nowhere;
    if (read_list(args->destination_list, destination_list, holder - 1, fault, &leads_nowhere) ==
        index)
      return true;
  }
}

RS_FUNCTION void find_repeats(RS_GLOBAL u8* scratch, RS_GLOBAL const u8* source_list,
                              RS_GLOBAL const u8* destination_list, RS_GLOBAL u32* fault,
                              const repeats_args* args) {
  RS_GLOBAL u32* const table = (RS_GLOBAL u32*)(scratch + args->table);
  const u64 first = (u64)block_index() * block_size() + thread_index();
  const u64 step = (u64)args->blocks * block_size();
  if (args->is_last) let_next_kernel_start();
  for (u64 word = first; (args->phases & REPEATS_CLEAR) && word < args->table_words; word += step)
    table[word] = 0;
  for (u32 phase = REPEATS_ENTER; phase <= REPEATS_COMPARE; phase *= 2) {
    global_block_barrier();
    const bool enters = phase == REPEATS_ENTER;
    for (u64 entry = first; (args->phases & phase) && entry < args->entries; entry += step) {
      bool reads_nothing = false;
      bool writes_nothing;
      const i64 read = args->source_list.index_size == 0 ? 0
                                                         : read_list(args->source_list, source_list,
                                                                     entry, fault, &reads_nothing);
      const i64 written =
          read_list(args->destination_list, destination_list, entry, fault, &writes_nothing);
      if (reads_nothing || writes_nothing) continue;
      if (look_up(args, destination_list, table, fault, enters, entry, enters ? written : read))
        report_fault(fault, enters ? FAULT_REPEATED : FAULT_READ_AND_WRITTEN);
    }
  }
}
