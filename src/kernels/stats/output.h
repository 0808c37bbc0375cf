// Writes one result.

typedef struct {
  RS_GLOBAL u8* fields[FIELDS];
} destinations;

// An integer is rounded, and saturates.
RS_FUNCTION u64 field_bits(double value, u32 type) {
  const u32 size = type >> WRITTEN_SIZE_SHIFT;
  if ((type & (WRITTEN_SIGNED | WRITTEN_UNSIGNED)) == WRITTEN_FLOAT) {
    if (size >= 4) return size == 8 ? bits_of_double(value) : bits_of_float((float)value);
    const float odd = round_to_odd_float32(value);
    return (type & WRITTEN_BFLOAT) != 0 ? bfloat_from_float(odd) : half_from_float(odd);
  }
  const bool is_signed = (type & WRITTEN_SIGNED) != 0;
  const u64 highest = ~(u64)0 >> (64 - 8 * size + (is_signed ? 1 : 0));
  const double whole = rint(value);
  if (whole >= (double)highest) return highest;
  if (whole > 0) return (u64)whole;
  if (!is_signed || whole != whole) return 0;
  return whole < -(double)highest ? ~highest : (u64)(i64)whole;
}

RS_FUNCTION void write_field(const destinations* to, const output_args* args, u32 field, u64 result,
                             double value) {
  if ((args->wanted & (1U << field)) == 0) return;
  const u32 size = args->types[field] >> WRITTEN_SIZE_SHIFT;
  RS_GLOBAL u8* const at = to->fields[field] + args->offsets[field] + result * size;
  store_element(at, field_bits(value, args->types[field]), size, false);
}

RS_FUNCTION void write_result(const destinations* to, const output_args* args, u64 result,
                              moments m) {
  m = repeat_moments(m, args->repeats);
  if (args->wanted == 0) {
    ((RS_GLOBAL moments*)(to->fields[0] + args->offsets[0]))[result] = m;
    return;
  }
  const finished out = finish_moments(args->are_whole ? with_whole_sum(m) : m, args->ddof);
  if ((args->wanted & (1U << FIELD_COUNT)) != 0)
    ((RS_GLOBAL i64*)(to->fields[FIELD_COUNT] + args->offsets[FIELD_COUNT]))[result] = m.count;
  write_field(to, args, FIELD_MEAN, result, args->sums ? out.sum : out.mean);
  write_field(to, args, FIELD_VAR, result, out.var);
  write_field(to, args, FIELD_STD, result, out.std);
  write_field(to, args, FIELD_MIN, result, out.min);
  write_field(to, args, FIELD_MAX, result, out.max);
}
