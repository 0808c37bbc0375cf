// The taps and weights of Pillow's filters. The host and every GPU run this same code, in double
// precision and with no contraction, so that they all get the same bits.

#if RS_HAS_FLOAT64

// The source pixels that make one resized pixel.
typedef struct {
  double centre;
  double step;  // From one source pixel to the next, in the filter's own units.
  i32 first;
  i32 count;
} tap_window;

// Pillow adds the scale again and again, which rounds otherwise than a product.
RS_FUNCTION double position_after(const axis_rule* rule, double position, u32 pixels) {
  RS_NO_UNROLL
  for (u32 i = 0; i < pixels; ++i) position += double_from_bits(rule->scale);
  return position;
}

// Only the nearest filter needs `position`, which is the start after `pixel` pixels.
RS_FUNCTION tap_window window_of(const axis_rule* rule, u32 pixel, double position) {
  const i32 extent = (i32)rule->extent;
  tap_window window = {position, 1.0, min((i32)position, extent - 1), 1};
  if (rule->filter == FILTER_NEAREST) return window;
  const double scale = double_from_bits(rule->scale);
  const double width = rule->is_widened ? scale : 1.0;
  const double radius = rule->filter * width;
  window.centre = double_from_bits(rule->start) + ((double)(rule->skipped + pixel) + 0.5) * scale;
  if (rule->is_widened) window.step = 1.0 / width;
  const double low = window.centre - radius + 0.5;
  const double high = window.centre + radius + 0.5;
  window.first = min(max((i32)low, 0), extent - 1);
  window.count = min((i32)high, extent) - window.first;
  return window;
}

RS_FUNCTION tap_window window_at(const axis_rule* rule, u32 pixel) {
  const u32 steps = rule->filter == FILTER_NEAREST ? pixel : 0;
  return window_of(rule, pixel, position_after(rule, double_from_bits(rule->start), steps));
}

// Rounding can let in one tap more, at the filter's very edge, where it weighs nothing.
RS_FUNCTION u32 taps_in(const axis_rule* rule, const tap_window* window) {
  return min((u32)window->count, rule->most_taps);
}

// sin(pi x) / (pi x), for x from 0 to 3. Each device's own sine would round in its own way.
RS_FUNCTION double sinc(double x) {
  const i32 turns = (i32)rint(x);
  const double rest = x - turns;
  const double square = rest * rest * 9.869604401089358;
  // Taylor's series, times 21 factorial.
  double sum = 1.0;
  double factor = 1.0;
  RS_UNROLL
  for (u32 n = 21; n > 1; n -= 2) {
    factor *= n * (n - 1);
    sum = factor - sum * square;
  }
  sum *= 1.0 / factor;
  if (turns == 0) return sum;
  return (turns % 2 == 0 ? sum : -sum) * rest / x;
}

RS_FUNCTION double filter_at(const axis_rule* rule, const tap_window* window, u32 tap) {
  if (rule->filter == FILTER_NEAREST) return 1.0;
  const double x = fabs(((double)(window->first + (i32)tap) - window->centre + 0.5) * window->step);
  if (rule->filter == FILTER_BILINEAR) return x < 1.0 ? 1.0 - x : 0.0;
  if (rule->filter == FILTER_LANCZOS) return x < 3.0 ? sinc(x) * sinc(x / 3) : 0.0;
  if (x < 1.0) return (1.5 * x - 2.5) * x * x + 1.0;
  return x < 2.0 ? (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5 : 0.0;
}

RS_FUNCTION double total_of(const axis_rule* rule, const tap_window* window) {
  double total = 0.0;
  RS_NO_UNROLL
  for (u32 tap = 0; tap < (u32)window->count; ++tap) total += filter_at(rule, window, tap);
  return total;
}

RS_FUNCTION i32 weight_of(const axis_rule* rule, const tap_window* window, double total, u32 tap) {
  const double share = total != 0.0 ? filter_at(rule, window, tap) / total : 0.0;
  const double scaled = share * (1 << WEIGHT_BITS);
  return (i32)(scaled + (scaled < 0.0 ? -0.5 : 0.5));
}

#endif
