// What the quantising kernel needs of OpenCL C beyond the common prelude.

// Compilers for CPUs are slow over one large function with barriers.
#if ON_CPU
#undef RS_FUNCTION
#define RS_FUNCTION static __attribute__((noinline))
#endif

// OpenCL's float division may be inexact. Rounding a double quotient again is harmless.
RS_FUNCTION float divide_exactly(float a, float b) {
  return (float)((double)a / (double)b);
}

#define join_pairs(low, high) join_halves(low, high)
#define raise_atomically(word, value) atomic_max(word, value)
