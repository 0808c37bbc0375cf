// Reads a list of indices.

// With no word to report it in, a fault is an assertion.
RS_FUNCTION void report_fault(RS_GLOBAL u32* fault_word, u32 fault) {
  if (fault_word != 0) {
    *fault_word = fault;
  } else {
    RS_FAIL_ASSERTION(fault == FAULT_OUT_OF_RANGE ? "an index is out of range"
                      : fault == FAULT_REPEATED   ? "a destination's index is repeated"
                                                  : "a page is both read and written");
  }
}

// An index that is ignored, or is out of range and so is a fault, `leads_nowhere` and becomes 0.
RS_FUNCTION i64 index_from_bits(const list_args list, u64 bits, u32* fault, bool* leads_nowhere) {
  const i64 extended = (i64)(bits << list.sign_shift) >> list.sign_shift;
  const u64 index = (u64)extended + (extended < 0 ? list.wrap : 0);
  const bool is_ignored = list.has_ignored && extended == list.ignored;
  const bool is_bad = !is_ignored && !list.is_checked && index >= list.limit;
  if (is_bad) *fault = FAULT_OUT_OF_RANGE;
  *leads_nowhere = is_ignored || is_bad;
  return *leads_nowhere ? 0 : (i64)index;
}

RS_FUNCTION i64 read_list(const list_args list, RS_GLOBAL const u8* indices, u64 entry,
                          RS_GLOBAL u32* fault_word, bool* leads_nowhere) {
  const u64 bits = load_element(indices + (list.origin + (i64)entry * list.stride), list.index_size,
                                list.unaligned);
  u32 fault = 0;
  const i64 index = index_from_bits(list, bits, &fault, leads_nowhere);
  if (fault != 0) report_fault(fault_word, fault);
  return index;
}
