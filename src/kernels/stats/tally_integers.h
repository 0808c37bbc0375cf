// Exact sums of 8- and 16-bit integers. Signed ones are moved up by half their range.
//
// Each kind of tally offers the same names: a `tally` is one lane's sums in one thread, and it
// becomes a `share`.

typedef struct {
  u64 squares;  // Bytes use only the low half.
  u32 sum;
  u32 count;
  u32 low;  // For bytes these hold two candidates each, at the top of either half.
  u32 high;
} tally;

RS_FUNCTION tally no_tally(void) {
  const tally none = {0, 0, 0, 0xffffffff, 0};
  return none;
}

RS_FUNCTION void add_four_bytes(tally* t, u32 word) {
  t->sum = add_byte_products(word, 0x01010101, t->sum);
  t->squares = add_byte_products(word, word, (u32)t->squares);
  t->low = min_of_halves(t->low, min_of_halves(word, word << 8));
  t->high = max_of_halves(t->high, max_of_halves(word, word << 8));
  t->count += 4;
}

RS_FUNCTION void add_all_bytes(tally* lanes, const batch* in) {
  RS_UNROLL
  for (u32 i = 0; i < BATCH_WORDS; ++i) {
    if (!COLUMNS) {
      add_four_bytes(lanes, in->words[i]);
    } else if (i % (4 * LOAD_WORDS) < LOAD_WORDS) {
      // Transposes the same word of four vectors, so that each word holds one lane.
      const u32* rows = in->words + i;
      RS_UNROLL
      for (u32 pair = 0; pair < 2; ++pair) {
        const u32 picks = pair == 0 ? 0x5140 : 0x7362;
        const u32 upper = pick_bytes(rows[0], rows[LOAD_WORDS], picks);
        const u32 lower = pick_bytes(rows[2 * LOAD_WORDS], rows[3 * LOAD_WORDS], picks);
        const u32 lane = i % LOAD_WORDS * 4 + pair * 2;
        add_four_bytes(lanes + lane % LANES, pick_bytes(upper, lower, 0x5410));
        add_four_bytes(lanes + (lane + 1) % LANES, pick_bytes(upper, lower, 0x7632));
      }
    }
  }
}

RS_FUNCTION void add_singly(tally* lanes, const batch* in, bool checks, u32 no_data) {
  RS_UNROLL
  for (u32 lane = 0; lane < LANES; ++lane) {
    tally* t = lanes + lane;
    u32 low = SIZE == 1 ? 0xff : t->low;
    u32 high = SIZE == 1 ? 0 : t->high;
    RS_UNROLL
    for (u32 i = 0; i < LANE_ELEMENTS; ++i) {
      const u32 x = (u32)element_bits(in, i * LANES + lane);
      if (checks && (!is_present(in, i * LANES + lane) || x == no_data)) continue;
      t->count += 1;
      t->sum += x;
      t->squares = SIZE == 1 ? (u32)t->squares + x * x : t->squares + (u64)x * x;
      low = min(low, x);
      high = max(high, x);
    }
    t->low = SIZE == 1 ? min_of_halves(t->low, low * 0x01000100) : low;
    t->high = SIZE == 1 ? max_of_halves(t->high, high * 0x01000100) : high;
  }
}

RS_FUNCTION void add_batch(tally* lanes, batch* in, const stats_args* args) {
  if (SIZE == 1 && args->number == NUMBER_BOOL) {
    RS_UNROLL
    for (u32 i = 0; i < BATCH_WORDS; ++i) {
      const u32 word = in->words[i];
      in->words[i] = ((((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) >> 7) & 0x01010101;
    }
  }
  const u32 bias = args->output.bias;
  RS_UNROLL
  for (u32 i = 0; i < BATCH_WORDS; ++i) in->words[i] ^= bias * (SIZE == 1 ? 0x01010101 : 0x10001);

  if (in->missing != 0 || args->skips_no_data) {
    add_singly(lanes, in, true, args->skips_no_data ? (u32)args->no_data ^ bias : 0xffffffff);
  } else if (SIZE == 1) {
    add_all_bytes(lanes, in);
  } else {
    add_singly(lanes, in, false, 0);
  }
}

RS_FUNCTION share share_of(tally t, const stats_args* args) {
  share s = {t.squares, t.sum, t.count, t.low, t.high};
  if (SIZE == 1) {
    s.low = min(t.low >> 24, (t.low >> 8) & 0xff);
    s.high = max(t.high >> 24, (t.high >> 8) & 0xff);
  }
  return s;
}
