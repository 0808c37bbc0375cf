// Division by numbers that the host knows.

// `reciprocal` is 2^31 over the divisor, rounded up. Exact for numbers and divisors below 2^15.
RS_FUNCTION u32 divide_small(u32 number, u32 reciprocal) {
  return multiply_high(2 * number, reciprocal);
}

// The shift leaves the multiplier enough bits for any number below 2^31.
RS_FUNCTION u32 divide(u32 number, u32 multiplier, u32 shift) {
  return divide_small(number, multiplier) >> shift;
}

#define divide_by(number, divisor) divide(number, (divisor).multiplier, (divisor).shift)

// A number in a mixed radix.
typedef struct {
  u32 slow;
  u32 fast;
} two_digits;

RS_FUNCTION two_digits split(u32 number, known_count radix) {
  two_digits digits;
  digits.slow = divide_by(number, radix.by);
  digits.fast = number - digits.slow * radix.value;
  return digits;
}
