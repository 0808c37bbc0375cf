// Packs a tile, whose samples pass through shared memory, a word each:
//
// 1. Consecutive threads load and convert the numbers that are neighbours in the source.
// 2. Consecutive threads put together consecutive groups of bytes, and store them.
//
// In each phase, a thread has LANES items in flight, which are a block's width apart.

// A group of bytes, or a number.
typedef struct {
  bool is_needed;
  i64 offset;
  u32 smem_index;
  u32 channel;
} packed_item;

RS_FUNCTION packed_item find_group(const packing_args* args, const packed_tile* at, u32 number) {
  const u32 row = divide_by(number, args->by_groups);
  const u32 group = number - row * args->groups;
  const u32 column = group * args->samples;
  const packed_item item = {
      row < at->rows && column < at->columns,
      row * args->rows.byte_stride + (group * args->group_bytes) * args->columns.byte_stride,
      row * args->rows.smem_stride + column * args->columns.smem_stride, 0};
  return item;
}

RS_FUNCTION packed_item find_number(const packing_args* args, const packed_tile* at, u32 number) {
  const u32 slow = divide_by(number, args->by_fast);
  const u32 fast = number - slow * (args->transposes ? args->rows.extent : args->columns.extent);
  const u32 row = args->transposes ? fast : slow;
  const u32 column = args->transposes ? slow : fast;
  const bool is_needed = row < at->rows && column < at->columns;
  const packed_item item = {
      is_needed, row * args->rows.number_stride + column * args->columns.number_stride,
      row * args->rows.smem_stride + column * args->columns.smem_stride,
      is_needed
          ? at->channel + row * args->rows.channel_stride + column * args->columns.channel_stride
          : 0};
  return item;
}

#define EACH_GROUP_BYTE RS_UNROLL for (u32 k = 0; k < MOST_GROUP_BYTES; ++k)
#define EACH_SAMPLE \
  RS_UNROLL_OVER_ARGUMENTS for (u32 s = 0; s < MOST_GROUP_SAMPLES && s < args->samples; ++s)

RS_FUNCTION void store_groups(const packing_args* args, const packed_tile* at, u32 first,
                              RS_LOCAL const u32* smem, RS_GLOBAL u8* bytes) {
  packed_item items[LANES];
  u32 halves[LANES][2];
  EACH_LANE {
    items[i] = find_group(args, at, first + i * block_size());
    halves[i][0] = halves[i][1] = 0;
  }
  EACH_SAMPLE {
    const sample_args place = args->places[s];
    EACH_LANE {
      const u32 bits =
          items[i].is_needed ? smem[items[i].smem_index + s * args->columns.smem_stride] : 0;
      const u32 word = (bits & place.masks[0]) << place.shifts[0] | (bits & place.masks[1])
                                                                        << place.shifts[1];
      halves[i][0] |= pick_bytes(word, 0, place.inverse_picks[0]);
      halves[i][1] |= pick_bytes(word, 0, place.inverse_picks[1]);
    }
  }
  EACH_LANE EACH_GROUP_BYTE {
    if (items[i].is_needed && k < args->group_bytes)
      bytes[items[i].offset + k * args->columns.byte_stride] =
          (u8)(halves[i][k / 4] >> (k % 4 * 8));
  }
}

RS_FUNCTION void convert_numbers(const packing_args* args, const packed_tile* at, u32 first,
                                 RS_GLOBAL const u8* table, RS_GLOBAL const u8* numbers,
                                 RS_LOCAL u32* smem) {
  const element_args* op = &args->element;
  packed_item items[LANES];
  channel_lookup lookup;
  lookup.table = table;
  u64 bits[LANES];
  EACH_LANE {
    items[i] = find_number(args, at, first + i * block_size());
    lookup.channel[i] = items[i].channel;
    bits[i] = items[i].is_needed
                  ? load_element(numbers + items[i].offset, op->source_size, args->is_unaligned)
                  : 0;
  }
  convert_lanes(bits, op, op->source_size, op->destination_size, &lookup);
  const u32 size = op->destination_size;
  EACH_LANE {
    const i32 value = size == 4          ? (i32)bits[i]
                      : size == 1        ? (i32)(u8)bits[i]
                      : args->lowest < 0 ? (i32)(i16)bits[i]
                                         : (i32)(u16)bits[i];
    if (items[i].is_needed)
      smem[items[i].smem_index] = (u32)min(max(value, args->lowest), args->highest);
  }
}

RS_FUNCTION void pack_tile(RS_GLOBAL u8* bytes, RS_GLOBAL const u8* numbers,
                           RS_GLOBAL const u8* table, const packing_args* args,
                           RS_LOCAL u32* smem) {
  const packed_tile at = find_packed_tile(args);
  const u32 groups = args->groups * at.rows;
  const u32 samples =
      args->transposes ? at.columns * args->rows.extent : at.rows * args->columns.extent;
  const u32 step = LANES * block_size();
  bytes = summed_once(bytes + at.bytes);
  numbers = summed_once(numbers + at.numbers);
  wait_for_earlier_kernels();
  RS_NO_UNROLL
  for (u32 first = thread_index(); first < samples; first += step)
    convert_numbers(args, &at, first, table, numbers, smem);
  block_barrier();
  RS_NO_UNROLL
  for (u32 first = thread_index(); first < groups; first += step)
    store_groups(args, &at, first, smem, bytes);
}
