// Writes one result.

typedef struct {
  RS_GLOBAL u8* fields[FIELDS];
} destinations;

// An integer is rounded, and saturates.
RS_FUNCTION u64 field_bits(double value, u32 type) {
  const u32 size = type >> WRITTEN_SIZE_SHIFT;
  if ((type & (WRITTEN_SIGNED | WRITTEN_UNSIGNED)) == WRITTEN_FLOAT)
    return size == 8 ? bits_of_double(value) : bits_of_float((float)value);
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
  const u64 bits = field_bits(value, args->types[field]);
  const u32 size = args->types[field] >> WRITTEN_SIZE_SHIFT;
  RS_GLOBAL u8* const at = to->fields[field] + args->offsets[field] + result * size;
  if (size == 8) *(RS_GLOBAL u64*)at = bits;
  if (size == 4) *(RS_GLOBAL u32*)at = (u32)bits;
  if (size == 2) *(RS_GLOBAL u16*)at = (u16)bits;
  if (size == 1) *at = (u8)bits;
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
