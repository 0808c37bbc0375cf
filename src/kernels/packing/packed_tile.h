// A block of the packing kernel takes one tile, of rows and columns of samples.
//
// The variant: PACKS, CONVERSION and LANES.

typedef struct {
  i64 bytes;
  i64 numbers;
  u32 channel;
  u32 columns;
  u32 rows;
} packed_tile;

RS_FUNCTION packed_tile find_packed_tile(const packing_args* args) {
  packed_tile at = {args->bytes_origin, args->numbers_origin, 0, args->columns.extent,
                    args->rows.extent};
  u32 number = block_index();
  RS_UNROLL_OVER_ARGUMENTS
  for (u32 i = 0; i < MOST_PACKING_AXES; ++i) {
    if (i >= args->rank) break;
    const u32 rest = divide_by(number, args->digits[i].by);
    const u32 index = number - rest * args->digits[i].count;
    at.bytes += index * args->digits[i].byte_step;
    at.numbers += index * args->digits[i].number_step;
    at.channel += index * args->digits[i].channel_step;
    if (i == 0 && index + 1 == args->digits[i].count) at.columns = args->columns.last_extent;
    if (i == 1 && index + 1 == args->digits[i].count) at.rows = args->rows.last_extent;
    number = rest;
  }
  return at;
}
