// One kernel holds every pattern of a width, because each program costs seconds on some drivers.

__kernel __attribute__((reqd_work_group_size(BLOCK_THREADS, 1, 1))) void run(
    __global const u32* restrict source, __global u32* restrict destination,
    const probe_args args) {
  __local u32 total;
  const u32 block = block_index();
  const u32 thread = thread_index();
  if (args.pattern >= PROBE_WRITE) {
    write_pattern(args.pattern, source, destination, args, block, thread);
    return;
  }
  const u32 sum = read_pattern(args.pattern, source, args, block, thread);
#if BLOCK_THREADS == 1
  destination[block] = args.seed + sum;
#else
  if (thread == 0) total = args.seed;
  block_barrier();
  atomic_add(&total, sum);
  block_barrier();
  if (thread == 0) destination[block] = total;
#endif
}
