// Each block of a batch looks its job up.

RS_FUNCTION RS_GLOBAL const job_head* find_job(RS_GLOBAL const u8* values,
                                               const batch_args* batch) {
  const u32 block = block_index();
  const u32 first = ((RS_GLOBAL const u32*)(values + batch->directory))[block >> batch->shift];
  RS_GLOBAL const u8* job = values + batch->job_table + (u64)first * batch->job_bytes;
  while (block >= ((RS_GLOBAL const job_head*)job)->end_block) job += batch->job_bytes;
  return (RS_GLOBAL const job_head*)job;
}
