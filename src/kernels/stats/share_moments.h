// A `share` is what the threads of a subgroup merge. This kind holds any numbers, but is slow.

#undef HAS_PIVOT
#define HAS_PIVOT 0

typedef moments share;

RS_FUNCTION share no_share(void) {
  return no_moments();
}

RS_FUNCTION share merge_shares(share a, share b) {
  return merge_moments(a, b);
}

RS_FUNCTION moments moments_of(share s, const output_args* args) {
  return s;
}
