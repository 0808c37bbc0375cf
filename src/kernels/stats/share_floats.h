// The share of float32 and narrower floats: sums of the distances from a pivot, and of their
// squares.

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

RS_FUNCTION share merge_shares(share a, share b) {
  if (a.count == 0 || b.pivot != b.pivot) a.pivot = b.pivot;
  const double shift = (double)b.pivot - (double)a.pivot;
  const double sum = fma((double)b.count, shift, b.sum);
  a.sum += sum;
  a.squares += fma(shift, sum + b.sum, b.squares);
  a.low = fmin(a.low, b.low);
  a.high = fmax(a.high, b.high);
  a.count += b.count;
  return a;
}

RS_FUNCTION moments moments_of(share s, const output_args* args) {
  return moments_about(s.pivot, s.count, s.sum, s.squares, s.pivot == s.pivot ? s.low : s.pivot,
                       s.high);
}
