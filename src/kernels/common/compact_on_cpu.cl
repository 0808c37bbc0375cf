// For long kernels. Inlined and unrolled throughout, each takes a CPU's compiler many
// seconds.
#if ON_CPU
#undef RS_FUNCTION
#undef RS_UNROLL
#define RS_FUNCTION static __attribute__((noinline))
#define RS_UNROLL RS_NO_UNROLL
#endif
