// Folds a scale, a bias, a mean and a deviation into the table of pairs that the next kernel reads.
// A thread makes one pair, by the float64 arithmetic of `normalized`, so the bits are the host's.
//
// The variant is fixed: CONVERSION is CONVERSION_WIDE, and LANES is 1.

RS_FUNCTION double value_of(RS_GLOBAL const fold_entry* entry, int which, RS_GLOBAL const u8* base,
                            const fold_args* args) {
  const fold_array array = args->arrays[which];
  if (array.size == 0) return double_from_bits(entry->on_host[which]);
  const u64 bits =
      load_element(base + array.origin + entry->channel * array.stride, array.size, true);
  double value;
  read_float64(&bits, array.kind, array.size, &value);
  return value;
}

RS_FUNCTION void fold_scales(RS_GLOBAL u8* pairs, RS_GLOBAL const u8* values,
                             RS_GLOBAL const u8* scale, RS_GLOBAL const u8* bias,
                             RS_GLOBAL const u8* mean, RS_GLOBAL const u8* deviation,
                             const fold_args* args) {
  const u32 i = block_index() * block_size() + thread_index();
  wait_for_earlier_kernels();
  if (i >= args->count) return;
  RS_GLOBAL const fold_entry* entry = (RS_GLOBAL const fold_entry*)(values + args->entries) + i;
  const double divisor = value_of(entry, FOLD_DEVIATION, deviation, args);
  const double factor = value_of(entry, FOLD_SCALE, scale, args) / divisor;
  double term = -0.0;
  if (args->has_bias && entry->is_real)
    term =
        (value_of(entry, FOLD_BIAS, bias, args) - value_of(entry, FOLD_MEAN, mean, args)) / divisor;
  if (args->in_float64) {
    ((RS_GLOBAL double*)pairs)[2 * i] = factor;
    ((RS_GLOBAL double*)pairs)[2 * i + 1] = term;
  } else {
    ((RS_GLOBAL float*)pairs)[2 * i] = (float)factor;
    ((RS_GLOBAL float*)pairs)[2 * i + 1] = (float)term;
  }
}
