// What the host tells the probe's kernels. It is read as C++, CUDA and OpenCL C.

// The patterns before PROBE_WRITE leave one sum for each block.
enum {
  PROBE_SINGLE,
  PROBE_LINEAR,
  PROBE_RANDOM,
  PROBE_UNCOALESCED,
  PROBE_STRIDED,
  PROBE_CHASE,
  PROBE_WRITE,
  PROBE_COPY,
  PROBE_TRIAD,
  PROBE_FILL,
  PROBE_LINK,
  PROBE_COUNT
};

enum {
  PROBE_RUN_ELEMENTS = 32,  // What one thread of PROBE_UNCOALESCED reads in a row.
  PROBE_LINE_WORDS = 32,    // The longest cache line in use.
  PROBE_RANDOM_SHIFT = 8,   // PROBE_RANDOM counts elements in 256s, to stay within 64 bits.

  // Numerical Recipes' generator, whose period is full modulo any power of two.
  PROBE_MULTIPLIER = 1664525,
  PROBE_INCREMENT = 1013904223,
  PROBE_RAMP = 0x61c88647  // Odd, and near 2^32 over the golden ratio squared.
};

typedef struct {
  u64 count;  // The footprint, in the pattern's own unit.
  u32 pattern;
  u32 steps;  // Turns of each thread's loop.
  u32 stride;
  u32 seed;  // Goes into the output, so that an earlier launch's cannot pass for this one's.
} probe_args;
