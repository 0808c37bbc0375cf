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

RS_FUNCTION bool is_wanted(const output_args* args, u32 field) {
  return (args->wanted & 1U << field) != 0;
}

RS_FUNCTION void write_count(const destinations* to, const output_args* args, u64 result,
                             i64 count) {
  if (is_wanted(args, FIELD_COUNT))
    ((RS_GLOBAL i64*)(to->fields[FIELD_COUNT] + args->offsets[FIELD_COUNT]))[result] = count;
}

RS_FUNCTION void write_field(const destinations* to, const output_args* args, u32 field, u64 result,
                             double value) {
  if (!is_wanted(args, field)) return;
  const u32 size = args->types[field] >> WRITTEN_SIZE_SHIFT;
  RS_GLOBAL u8* const at = to->fields[field] + args->offsets[field] + result * size;
  store_element(at, field_bits(value, args->types[field]), size, false);
}

// The correctly rounded quotient, from the correctly rounded reciprocal.
RS_FUNCTION double divided(double a, double count, double reciprocal) {
  const double rough = a * reciprocal;
  return fma(fma(-rough, count, a), reciprocal, rough);
}

// The bits of `write_result` of `moments_about`, for more than `ddof` finite numbers that float32
// holds. A small array's time is one thread's, and this takes a fraction of the instructions.
RS_FUNCTION void write_quickly(const destinations* to, const output_args* args, u64 result,
                               double pivot, i64 count, double sum, double squares, double low,
                               double high) {
  const double n = (double)count;
  const double reciprocal = 1 / n;
  const double central = fmax(squares - sum * divided(sum, n, reciprocal), 0.0);
  const double total = sum + n * pivot;  // The product is exact.
  const double residual = lost_in_sum(sum, n * pivot, total);
  double mean = divided(total, n, reciprocal);
  if (residual != 0) mean += divided(fma(-mean, n, total) + residual, n, reciprocal);
  double values[FIELDS];
  values[FIELD_MEAN] = mean < low ? low : (mean > high ? high : mean);
  values[FIELD_VAR] =
      args->ddof == 0 ? divided(central, n, reciprocal) : central / (double)(count - args->ddof);
  values[FIELD_STD] = is_wanted(args, FIELD_STD) ? sqrt(values[FIELD_VAR]) : 0;
  values[FIELD_MIN] = low;
  values[FIELD_MAX] = high;
  write_count(to, args, result, count);
  const bool are_float64 = args->float_size == 8;
  RS_UNROLL
  for (u32 field = FIELD_MEAN; field < FIELDS; ++field) {
    if (!is_wanted(args, field)) continue;
    RS_GLOBAL u8* const first = to->fields[field] + args->offsets[field];
    if (are_float64) ((RS_GLOBAL double*)first)[result] = values[field];
    if (!are_float64) ((RS_GLOBAL float*)first)[result] = (float)values[field];
  }
}

RS_FUNCTION void write_result(const destinations* to, const output_args* args, u64 result,
                              moments m) {
  m = repeat_moments(m, args->repeats);
  if (args->wanted == 0) {
    ((RS_GLOBAL moments*)(to->fields[0] + args->offsets[0]))[result] = m;
    return;
  }
  const finished out = finish_moments(args->are_whole ? with_whole_sum(m) : m, args->ddof);
  write_count(to, args, result, m.count);
  write_field(to, args, FIELD_MEAN, result, args->sums ? out.sum : out.mean);
  write_field(to, args, FIELD_VAR, result, out.var);
  write_field(to, args, FIELD_STD, result, out.std);
  write_field(to, args, FIELD_MIN, result, out.min);
  write_field(to, args, FIELD_MAX, result, out.max);
}
