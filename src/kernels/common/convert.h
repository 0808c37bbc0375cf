// Casts, with scale and bias, LANES elements at a time. Each is held as its bits in a u64.
//
// Types arrive as data. Every branch on one is the same for all threads and sits outside the loop
// over the lanes, so it is paid once a vector. The sizes are constants in the tile kernel.

#define EACH_LANE RS_UNROLL for (int i = 0; i < LANES; ++i)

// Where a vector's scale and bias are.
typedef struct {
  RS_GLOBAL const u8* table;
  u32 channel[LANES];  // Only the first counts, unless they vary by element.
} channel_lookup;

// For the types that float32 holds exactly.
RS_FUNCTION void read_float32(const u64* bits, u32 kind, u32 size, float* x) {
  if (size == 4) {
    EACH_LANE x[i] = float_from_bits((u32)bits[i]);
  } else if (kind == KIND_UNSIGNED) {
    EACH_LANE x[i] = (float)(u32)bits[i];
  } else if (kind == KIND_SIGNED) {
    EACH_LANE x[i] = size == 1 ? (float)(i8)bits[i] : (float)(i16)bits[i];
  } else if (size == 1 && kind == KIND_E4M3) {
    EACH_LANE x[i] = float_from_e4m3((u32)bits[i]);
  } else if (size == 1 && kind == KIND_E5M2) {
    EACH_LANE x[i] = float_from_e5m2((u32)bits[i]);
  } else if (size == 1 && kind == KIND_E8M0) {
    EACH_LANE x[i] = float_from_e8m0((u32)bits[i]);
  } else if (size == 1) {
    EACH_LANE x[i] = (u32)bits[i] != 0 ? 1.0f : 0.0f;
  } else if (kind == KIND_FLOAT) {
    EACH_LANE x[i] = float_from_half((u16)bits[i]);
  } else {
    EACH_LANE x[i] = float_from_bits((u32)bits[i] << 16);
  }
}

RS_FUNCTION void apply_affine_float32(const element_args* op, const channel_lookup* lookup,
                                      float* x) {
  RS_GLOBAL const uint2* pairs = (RS_GLOBAL const uint2*)lookup->table;
  if (CONVERSION != CONVERSION_LEAN && op->affine == AFFINE_PER_ELEMENT) {
    EACH_LANE {
      const uint2 pair = pairs[lookup->channel[i]];
      x[i] = fused_multiply_add(x[i], float_from_bits(pair.x), float_from_bits(pair.y));
    }
  } else if (op->affine != AFFINE_NONE) {
    uint2 pair;
    pair.x = (u32)op->scale;
    pair.y = (u32)op->bias;
    if (op->affine == AFFINE_PER_SLOT) pair = pairs[lookup->channel[0]];
    EACH_LANE x[i] = fused_multiply_add(x[i], float_from_bits(pair.x), float_from_bits(pair.y));
  }
}

RS_FUNCTION void write_integer_from_float32(float* x, const element_args* op, u32 size, u64* bits) {
  const bool is_signed = op->destination_kind == KIND_SIGNED;
  if (op->truncate) {
    EACH_LANE x[i] = truncate_float(x[i]);
  }
  if (size <= 2) {
    if (is_signed) {
      EACH_LANE bits[i] = size == 1 ? saturate_to_i8(x[i]) : saturate_to_i16(x[i]);
    } else {
      EACH_LANE bits[i] = size == 1 ? saturate_to_u8(x[i]) : saturate_to_u16(x[i]);
    }
    return;
  }
  EACH_LANE x[i] = x[i] == x[i] ? x[i] : 0.0f;
  if (is_signed) {
    EACH_LANE bits[i] = size == 4 ? (u32)saturate_to_i32(x[i]) : (u64)saturate_to_i64(x[i]);
  } else {
    EACH_LANE bits[i] = size == 4 ? saturate_to_u32(x[i]) : saturate_to_u64(x[i]);
  }
}

// For any destination but float64 and complex128. A complex64 is a float32 followed by zeros.
RS_FUNCTION void write_from_float32(float* x, const element_args* op, u32 size, u64* bits) {
  const u32 kind = op->destination_kind;
  if (kind == KIND_SIGNED || kind == KIND_UNSIGNED) {
    write_integer_from_float32(x, op, size, bits);
  } else if (size == 1 && kind == KIND_E4M3) {
    EACH_LANE bits[i] = e4m3_from_float(x[i]);
  } else if (size == 1 && kind == KIND_E5M2) {
    EACH_LANE bits[i] = e5m2_from_float(x[i]);
  } else if (size == 1 && kind == KIND_E8M0) {
    EACH_LANE bits[i] = e8m0_from_float(x[i]);
  } else if (size == 1) {
    EACH_LANE bits[i] = (bits_of_float(x[i]) << 1) != 0;
  } else if (size > 2) {
    EACH_LANE bits[i] = bits_of_float(x[i]);
  } else if (kind == KIND_FLOAT) {
    EACH_LANE bits[i] = half_from_float(x[i]);
  } else {
    EACH_LANE bits[i] = bfloat_from_float(x[i]);
  }
}

RS_FUNCTION i64 read_signed(u64 bits, u32 size) {
  return size == 4 ? (i64)(i32)bits : (i64)bits;
}

// Integers of 4 or 8 bytes on both sides.
RS_FUNCTION u64 saturate_integer(u64 bits, bool is_signed, u32 size, bool to_signed, u32 to_size) {
  const u64 highest = (to_size == 4 ? (u64)0xffffffffu : ~(u64)0) >> (to_signed ? 1 : 0);
  const i64 value = read_signed(bits, size);
  if (is_signed && value < 0) return to_signed ? (u64)max(value, (i64)~highest) : 0;
  return min(bits, highest);
}

// Keeps 24 bits, and sets the last if any were lost, so that rounding again to fewer is correct.
RS_FUNCTION u64 round_to_odd_24_bits(u64 magnitude) {
  const u64 lost = ((u64)1 << max(40 - leading_zeros(magnitude), 0)) - 1;
  return (magnitude | ((magnitude & lost) + lost)) & ~lost;
}

// An integer of 4 or 8 bytes, on its way to a type of at most float32's precision.
RS_FUNCTION float float_from_integer(u64 bits, bool is_signed, u32 size, bool rounds_again) {
  const bool negative = is_signed && read_signed(bits, size) < 0;
  u64 magnitude = negative ? 0 - (u64)read_signed(bits, size) : bits;
  if (rounds_again) magnitude = round_to_odd_24_bits(magnitude);
  const float x = size == 4 ? (float)(u32)magnitude : (float)magnitude;
  return negative ? -x : x;
}

#if RS_HAS_FLOAT64

RS_FUNCTION void read_float64(const u64* bits, u32 kind, u32 size, double* x) {
  if (size <= 2 || (size == 4 && kind == KIND_FLOAT)) {
    float narrow[LANES];
    read_float32(bits, kind, size, narrow);
    EACH_LANE x[i] = (double)narrow[i];
  } else if (kind == KIND_FLOAT) {
    EACH_LANE x[i] = double_from_bits(bits[i]);
  } else if (kind == KIND_SIGNED) {
    EACH_LANE x[i] = (double)read_signed(bits[i], size);
  } else {
    EACH_LANE x[i] = (double)bits[i];
  }
}

RS_FUNCTION void apply_affine_float64(const element_args* op, const channel_lookup* lookup,
                                      double* x) {
  RS_GLOBAL const double2* pairs = (RS_GLOBAL const double2*)lookup->table;
  if (op->affine == AFFINE_PER_ELEMENT) {
    EACH_LANE {
      const double2 pair = pairs[lookup->channel[i]];
      x[i] = fma(x[i], pair.x, pair.y);
    }
  } else if (op->affine != AFFINE_NONE) {
    double2 pair;
    pair.x = double_from_bits(op->scale);
    pair.y = double_from_bits(op->bias);
    if (op->affine == AFFINE_PER_SLOT) pair = pairs[lookup->channel[0]];
    EACH_LANE x[i] = fma(x[i], pair.x, pair.y);
  }
}

// Returns whether it wrote `bits`. If not, `narrow` holds a float32 that leads to the same result.
RS_FUNCTION bool write_from_float64(double* x, const element_args* op, u32 size, u64* bits,
                                    float* narrow) {
  const u32 kind = op->destination_kind;
  if (size <= 2) {
    EACH_LANE narrow[i] = round_to_odd_float32(x[i]);
    return false;
  }
  if (kind == KIND_SIGNED || kind == KIND_UNSIGNED) {
    const bool is_signed = kind == KIND_SIGNED;
    EACH_LANE {
      const double number = x[i] == x[i] ? (op->truncate ? trunc(x[i]) : x[i]) : 0.0;
      const u64 wide = is_signed ? (u64)saturate_double_to_i64(number)  //
                                 : saturate_double_to_u64(number);
      bits[i] = saturate_integer(wide, is_signed, 8, is_signed, size);
    }
  } else if (size == (kind == KIND_COMPLEX ? 16 : 8)) {
    EACH_LANE bits[i] = bits_of_double(x[i]);
  } else {
    EACH_LANE bits[i] = bits_of_float((float)x[i]);
  }
  return true;
}

#endif

// A result's bits beyond `destination_size` are arbitrary. A complex128 gets its real part.
RS_FUNCTION void convert_lanes(u64* bits, const element_args* op, u32 source_size,
                               u32 destination_size, const channel_lookup* lookup) {
  float x[LANES];
  if (CONVERSION != CONVERSION_WIDE || (source_size <= 4 && op->via == VIA_FLOAT32)) {
    read_float32(bits, op->source_kind, source_size, x);
    apply_affine_float32(op, lookup, x);
  } else if (source_size >= 4 && op->via == VIA_INTEGER) {
    const bool is_signed = op->source_kind == KIND_SIGNED;
    const bool to_signed = op->destination_kind == KIND_SIGNED;
    if (destination_size >= 4 && (to_signed || op->destination_kind == KIND_UNSIGNED)) {
      EACH_LANE {
        bits[i] = saturate_integer(bits[i], is_signed, source_size, to_signed, destination_size);
      }
      return;
    }
    EACH_LANE x[i] = float_from_integer(bits[i], is_signed, source_size, destination_size <= 2);
  } else {
#if RS_HAS_FLOAT64
    double wide[LANES];
    read_float64(bits, op->source_kind, source_size, wide);
    apply_affine_float64(op, lookup, wide);
    if (write_from_float64(wide, op, destination_size, bits, x)) return;
#else
    return;  // The host refuses such a request.
#endif
  }
  write_from_float32(x, op, destination_size, bits);
}
