// The share of 8- and 16-bit integers: exact sums.

#undef HAS_PIVOT
#define HAS_PIVOT 0

typedef struct {
  u64 squares;
  u64 sum;
  u32 count;
  u32 low;
  u32 high;
} share;

RS_FUNCTION share no_share(void) {
  const share none = {0, 0, 0, 0xffffffff, 0};
  return none;
}

RS_FUNCTION share merge_shares(share a, share b) {
  const share both = {a.squares + b.squares, a.sum + b.sum, a.count + b.count, min(a.low, b.low),
                      max(a.high, b.high)};
  return both;
}

RS_FUNCTION moments moments_of(share s, const output_args* args) {
  return moments_of_integers(s.count, (i64)s.sum, (i64)s.squares, s.low, s.high, args->bias);
}
