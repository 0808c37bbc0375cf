// What the subgroups of the merging kernel pass around.

typedef moments share;

RS_FUNCTION share merge_shares(share a, share b) {
  return merge_moments(a, b);
}
