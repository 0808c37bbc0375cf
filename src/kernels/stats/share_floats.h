// The share of float32 and narrower floats: sums of the distances from a pivot, and of their
// squares.

#undef HAS_PIVOT
#define HAS_PIVOT 1

typedef struct {
  double sum;
  double squares;
  float pivot;  // NaN if any element is.
  float low;
  float high;
  u32 count;
} share;

RS_FUNCTION share no_share(void) {
  const share none = {0, 0, 0, INFINITY, -INFINITY, 0};
  return none;
}

RS_FUNCTION share moved_to(share s, float pivot) {
  const double shift = (double)s.pivot - (double)pivot;
  const double sum = fma((double)s.count, shift, s.sum);
  s.squares = fma(shift, sum + s.sum, s.squares);
  s.sum = sum;
  s.pivot = pivot;
  return s;
}

// They have the same pivot.
RS_FUNCTION share add_shares(share a, share b) {
  a.sum += b.sum;
  a.squares += b.squares;
  a.low = fmin(a.low, b.low);
  a.high = fmax(a.high, b.high);
  a.count += b.count;
  return a;
}

RS_FUNCTION share merge_shares(share a, share b) {
  if (a.count == 0 || b.pivot != b.pivot) a.pivot = b.pivot;
  return add_shares(a, moved_to(b, a.pivot));
}

RS_FUNCTION moments moments_of(share s, const output_args* args) {
  return moments_about(s.pivot, s.count, s.sum, s.squares, s.pivot == s.pivot ? s.low : s.pivot,
                       s.high);
}
