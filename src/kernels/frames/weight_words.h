// The weights of one resized pixel, as the strip kernel reads them.
//
// Each word of four source pixels has four words here. Two hold the low 16 bits of its weights, and
// one their signed high bytes, so that three dot products weigh the word exactly. The fourth is the
// head: the first tap, and above it the number of words.

#if RS_HAS_FLOAT64

// The resized pixel that an index of the destination shows. A margin gets the nearest.
RS_FUNCTION u32 pixel_at(const axis_rule* rule, u32 index) {
  return min(max(index, rule->before) - rule->before, rule->count - 1);
}

// `lead` is the first tap's place in its word.
RS_FUNCTION void write_weights(const axis_rule* rule, const tap_window* window, u32 lead,
                               RS_LOCAL u32* to) {
  const double total = total_of(rule, window);
  const u32 taps = taps_in(rule, window);
  const u32 words = (lead + taps + 3) / 4;
  RS_NO_UNROLL
  for (u32 i = 0; i < 4 * words; ++i) to[i] = i % 4 == 3 ? (u32)window->first | words << 16 : 0;
  RS_NO_UNROLL
  for (u32 tap = 0; tap < taps; ++tap) {
    const u32 weight = (u32)weight_of(rule, window, total, tap);
    const u32 place = (lead + tap) % 4;
    const u32 word = lead + tap - place;
    to[word + place / 2] |= (weight & 0xffff) << (place % 2 * 16);
    to[word + 2] |= (weight >> 16 & 0xff) << (place * 8);
  }
}

RS_FUNCTION u32 lead_of(const axis_rule* rule, const tap_window* window, u32 pixel) {
  return (rule->skips_pixels ? pixel * rule->most_taps : (u32)window->first) % 4;
}

#endif
