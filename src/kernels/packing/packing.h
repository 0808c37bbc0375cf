// The packing kernel. A block takes a tile, whose samples pass through shared memory, a word each.
// To unpack:
//
// 1. Consecutive threads load consecutive groups of bytes, and stage their samples.
// 2. Consecutive threads convert and store the numbers that are neighbours in the destination.
//
// To pack, the same two phases run backwards. In each, a thread has four items in flight, which are
// a block's width apart.
//
// The variant: PACKS, and CONVERSION. LANES is PACKING_LANES.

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

RS_FUNCTION void load_groups(const packing_args* args, const packed_tile* at, u32 first,
                             RS_GLOBAL const u8* bytes, RS_LOCAL u32* smem) {
  packed_item items[LANES];
  u32 loaded[LANES][MOST_GROUP_BYTES];
  EACH_LANE {
    items[i] = find_group(args, at, first + i * block_size());
    EACH_GROUP_BYTE {
      const bool is_needed = items[i].is_needed && k < args->group_bytes;
      loaded[i][k] = is_needed ? bytes[items[i].offset + k * args->columns.byte_stride] : 0;
    }
  }
  u32 low[LANES];
  EACH_LANE low[i] =
      join_halves(join_bytes(loaded[i][0], loaded[i][1]), join_bytes(loaded[i][2], loaded[i][3]));
  EACH_SAMPLE {
    const sample_args place = args->places[s];
    EACH_LANE {
      const u32 word = pick_bytes(low[i], loaded[i][4], place.picks);
      const u32 bits =
          (word >> place.shifts[0] & place.masks[0]) | (word >> place.shifts[1] & place.masks[1]);
      if (items[i].is_needed)
        smem[items[i].smem_index + s * args->columns.smem_stride] =
            (u32)((i32)(bits << args->spare_bits) >> args->spare_bits);
    }
  }
}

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
                                 RS_GLOBAL const u8* table, RS_LOCAL u32* smem,
                                 RS_GLOBAL u8* numbers) {
  const element_args* op = &args->element;
  packed_item items[LANES];
  channel_lookup lookup;
  lookup.table = table;
  u64 bits[LANES];
  EACH_LANE {
    items[i] = find_number(args, at, first + i * block_size());
    lookup.channel[i] = items[i].channel;
    bits[i] = 0;
    if (!items[i].is_needed) continue;
    bits[i] = PACKS ? load_element(numbers + items[i].offset, op->source_size, args->is_unaligned)
                    : smem[items[i].smem_index];
  }
  convert_lanes(bits, op, op->source_size, op->destination_size, &lookup);
  const u32 size = op->destination_size;
  EACH_LANE {
    if (!items[i].is_needed) continue;
    if (PACKS) {
      const i32 value = size == 4          ? (i32)bits[i]
                        : size == 1        ? (i32)(u8)bits[i]
                        : args->lowest < 0 ? (i32)(i16)bits[i]
                                           : (i32)(u16)bits[i];
      smem[items[i].smem_index] = (u32)min(max(value, args->lowest), args->highest);
    } else {
      store_element(numbers + items[i].offset, bits[i], min(size, (u32)8), args->is_unaligned);
      if (size == 16) store_element(numbers + items[i].offset + 8, 0, 8, args->is_unaligned);
    }
  }
}

RS_FUNCTION void move_packed_tile(RS_GLOBAL u8* bytes, RS_GLOBAL u8* numbers,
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
  for (u32 first = thread_index(); first < (PACKS ? samples : groups); first += step)
    PACKS ? convert_numbers(args, &at, first, table, smem, numbers)
          : load_groups(args, &at, first, bytes, smem);
  block_barrier();
  RS_NO_UNROLL
  for (u32 first = thread_index(); first < (PACKS ? groups : samples); first += step)
    PACKS ? store_groups(args, &at, first, smem, bytes)
          : convert_numbers(args, &at, first, table, smem, numbers);
}
