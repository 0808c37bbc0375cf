// Writes one result.

typedef struct {
  RS_GLOBAL u8* fields[FIELDS];
} destinations;

RS_FUNCTION void write_field(const destinations* to, const output_args* args, u32 field, u64 result,
                             u64 bits) {
  if ((args->wanted & (1U << field)) == 0) return;
  ((RS_GLOBAL u64*)(to->fields[field] + args->offsets[field]))[result] = bits;
}

RS_FUNCTION void write_result(const destinations* to, const output_args* args, u64 result,
                              moments m) {
  m = repeat_moments(m, args->repeats);
  if (args->wanted == 0) {
    ((RS_GLOBAL moments*)(to->fields[0] + args->offsets[0]))[result] = m;
    return;
  }
  const finished out = finish_moments(m, args->ddof);
  write_field(to, args, FIELD_COUNT, result, (u64)m.count);
  write_field(to, args, FIELD_MEAN, result, bits_of_double(out.mean));
  write_field(to, args, FIELD_VAR, result, bits_of_double(out.var));
  write_field(to, args, FIELD_STD, result, bits_of_double(out.std));
  write_field(to, args, FIELD_MIN, result, bits_of_double(out.min));
  write_field(to, args, FIELD_MAX, result, bits_of_double(out.max));
}
