// Makes the batch kernel, or the transposing kernel for batches.

// A kernel reaches only the buffers that it is given, so this one is given BATCH_BUFFERS.
// clang-format off
#define EACH_BUFFER(X)                                                                  \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
#define PARAMETER(n) , __global u8* buffer_##n
#define CHOOSE(n)                                \
  if (job->source_buffer == n) source = buffer_##n; \
  if (job->destination_buffer == n) destination = buffer_##n;
// clang-format on

#if TRANSPOSING
#define STAGING , __local uint4* staging
#else
#define STAGING
#endif

__kernel void run(__global const u8* restrict values EACH_BUFFER(PARAMETER),
                  const batch_args batch STAGING) {
  __global const job_head* job = find_job(values, &batch);
  __global const u8* source = buffer_0;
  __global u8* destination = buffer_0;
  EACH_BUFFER(CHOOSE)
  const u32 block = block_index() - job->first_block;
#if TRANSPOSING
  const transposing_job own = *(__global const transposing_job*)job;
  copy_transposing(source, destination, values + own.channel_table, &own.args, block,
                   (__local u8*)staging);
#else
  copy_piece(source, destination, values, &((__global const piece_job*)job)->piece, block);
#endif
}
