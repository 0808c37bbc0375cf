// The arithmetic of `moments`, shared by the host and every kernel.
//
// The sum has 106 bits, so it is exact for integers, and two means can be subtracted however large
// their common offset. The squares merge by the formula of Chan, Golub and LeVeque.

typedef struct {
  double mean;
  double var;
  double std;
  double min;
  double max;
  double sum;
} finished;

RS_FUNCTION moments no_moments(void) {
  const moments none = {0, 0, 0, 0, INFINITY, -INFINITY};
  return none;
}

// A power of two that keeps the squares of numbers in this range from overflowing or vanishing.
RS_FUNCTION double scale_for(double low, double high) {
  const double magnitude = -low > high ? -low : high;
  if (magnitude > 0x1p300) return 0x1p-700;
  return magnitude < 0x1p-300 ? 0x1p700 : 1.0;
}

// What `sum`, the rounded a + b, lost.
RS_FUNCTION double lost_in_sum(double a, double b, double sum) {
  const double b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

RS_FUNCTION void add_to_sum(moments* m, double value, double residual) {
  const double sum = m->sum + value;
  const double lost = lost_in_sum(m->sum, value, sum) + (m->residual + residual);
  m->sum = sum + lost;
  m->residual = lost_in_sum(sum, lost, m->sum);
}

RS_FUNCTION void add_product_to_sum(moments* m, double a, double b) {
  const double product = a * b;
  add_to_sum(m, product, fma(a, b, -product));
}

// From the sums of the distances from `pivot`, and of their squares.
RS_FUNCTION moments moments_about(double pivot, i64 count, double sum, double squares, double low,
                                  double high) {
  if (count == 0) return no_moments();
  const double n = (double)count;
  const double central = squares - sum * (sum / n);
  moments m = {count, sum, 0, central < 0 ? 0 : central, low, high};
  add_product_to_sum(&m, n, pivot);
  return m;
}

// From the exact sums of integers, and of their squares. `bias` is taken from each integer.
RS_FUNCTION moments moments_of_integers(i64 count, i64 sum, i64 squares, i64 low, i64 high,
                                        i64 bias) {
  if (count == 0) return no_moments();
  const i64 pivot = (i64)rint((double)sum / (double)count);
  const i64 rest = sum - count * pivot;
  return moments_about((double)(pivot - bias), count, (double)rest,
                       (double)(squares - pivot * (sum + rest)), (double)(low - bias),
                       (double)(high - bias));
}

RS_FUNCTION void rescale(moments* m, double scale) {
  const double before = scale_for(m->low, m->high);
  if (before == scale) return;
  const double factor = scale / before;
  m->sum *= factor;
  m->residual *= factor;
  m->squares = m->squares * factor * factor;
}

RS_FUNCTION moments merge_moments(moments a, moments b) {
  if (b.count == 0) return a;
  if (a.count == 0) return b;
  const double low = a.low < b.low || a.low != a.low ? a.low : b.low;
  const double high = a.high > b.high ? a.high : b.high;
  const double scale = scale_for(low, high);
  rescale(&a, scale);
  rescale(&b, scale);

  // The difference of the means, times both counts.
  const double na = (double)a.count;
  const double nb = (double)b.count;
  const double left = b.sum * na;
  const double right = a.sum * nb;
  double gap = (left - right) + ((fma(b.sum, na, -left) - fma(a.sum, nb, -right)) +
                                 (b.residual * na - a.residual * nb));
  // So little is rounding, and constant data must have no deviation at all.
  if (fabs(gap) < fabs(left) * 0x1p-100) gap = 0;

  a.squares += b.squares + gap * (1 / (na * nb * (na + nb))) * gap;
  add_to_sum(&a, b.sum, b.residual);
  a.count += b.count;
  a.low = low;
  a.high = high;
  return a;
}

// As if each number were there `times` times.
RS_FUNCTION moments repeat_moments(moments m, i64 times) {
  if (times == 1) return m;
  const double factor = (double)times;
  moments all = {m.count * times, m.residual * factor, 0, m.squares * factor, m.low, m.high};
  add_product_to_sum(&all, m.sum, factor);
  return all;
}

// For integers. Their sum about a pivot that is no integer may have been rounded.
RS_FUNCTION moments with_whole_sum(moments m) {
  m.sum = rint(m.sum);
  m.residual = rint(m.residual);
  return m;
}

RS_FUNCTION finished finish_moments(moments m, i64 ddof) {
  finished out = {NAN, NAN, NAN, NAN, NAN, NAN};
  if (m.count == 0 || m.low != m.low) return out;
  out.min = m.low;
  out.max = m.high;
  if (m.low == -INFINITY || m.high == INFINITY) {
    if (m.low != -m.high) out.sum = out.mean = m.low + m.high;
    return out;
  }
  const double scale = scale_for(m.low, m.high);
  const double unscale = scale == 1 ? 1.0 : (scale > 1 ? 0x1p-700 : 0x1p700);
  const double n = (double)m.count;
  double mean = m.sum / n;
  if (m.residual != 0) mean += (fma(-mean, n, m.sum) + m.residual) / n;
  mean *= unscale;
  out.sum = m.sum * unscale;
  out.mean = mean < m.low ? m.low : (mean > m.high ? m.high : mean);
  if (m.count > ddof) {
    const double var = m.squares / (double)(m.count - ddof);
    out.var = var * unscale * unscale;
    out.std = sqrt(var) * unscale;
  }
  return out;
}
