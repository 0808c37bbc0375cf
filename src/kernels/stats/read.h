// The plain read that statistics are measured against.

// `sink` is never written, which the compiler cannot know: `never` is 0.
RS_FUNCTION void read_block(RS_GLOBAL const u8* source, RS_GLOBAL u32* sink,
                            const read_args* args) {
  source += args->origin;
  const u64 first = (u64)block_index() * block_size() * READ_VECTORS + thread_index();
  u32 seen = 0;
  RS_UNROLL
  for (u32 i = 0; i < READ_VECTORS; ++i) {
    const uint4 v = load_quad(source + min(first + i * block_size(), args->vectors - 1) * 16);
    seen ^= v.x ^ v.y ^ v.z ^ v.w;
  }
  if ((seen & args->never) != 0) *sink = seen;
}
