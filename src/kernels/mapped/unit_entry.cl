// Makes an OpenCL kernel of unit_copy.h. The preprocessor does not know the names of the RULES.

#define UNIT_POINTERS                                                                  \
  __global u8 *destination, __global const u8 *source, __global const u8 *source_list, \
      __global const u8 *destination_list, __global u32 *fault

#if RULES == 0
__kernel void run(UNIT_POINTERS, const margin_unit_args args) {
  copy_with_margins(destination, source, &args);
}
#elif RULES == 1
__kernel void run(UNIT_POINTERS, const listed_unit_args args) {
  copy_listed(destination, source, source_list, fault, &args);
}
#elif RULES == 2
__kernel void run(UNIT_POINTERS, const few_unit_args args) {
  join_few(destination, source, &args);
}
#elif RULES == 3
__kernel void run(UNIT_POINTERS, __global const many_unit_args* restrict args) {
  join_many(destination, source, args);
}
#else
__kernel void run(UNIT_POINTERS, __global const scattered_unit_args* restrict args) {
  scatter_units(destination, source, source_list, destination_list, fault, args);
}
#endif
