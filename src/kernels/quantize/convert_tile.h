// Converts a staged layer. Results go straight to memory if it is aligned, or else are staged.

RS_FUNCTION void convert_item(arguments args, RS_LOCAL u8* table, bool with_care,
                              item_values* item) {
  if (WIDENS) {
    FOUR_BITS ? decode_four_bits(args, item) : decode_narrow(args, item);
    multiply_item(args, table, with_care, item);
    encode_wide(args, item);
  } else if (FOUR_BITS) {
    decode_wide(args, item);
    narrow_to_four_bits(args, table, with_care, item);
  } else {
    decode_wide(args, item);
    divide_item(args, table, with_care, item);
    encode_narrow(args, item);
  }
}

RS_FUNCTION void read_item(arguments args, RS_LOCAL const u8* smem, item_values* item) {
  const u32 step = args->item_row_step * args->row_vectors.value * VECTOR_BYTES +
                   source_bytes(args->item_column_step);
  smem += row_smem(args, item->row) + source_bytes(item->column);
  EACH_SLOT {
    set_slot(item, s,
             WIDENS ? narrow_slot(load_shared(smem + s * step, source_bytes(LANES)))
                    : *(RS_LOCAL const uint4*)(smem + s * step));
  }
}

// One lane of each slot.
RS_FUNCTION uint4 lane_of(const item_values* item, u32 lane) {
  u32 words[ITEM_SLOTS];
  if (FOUR_BITS && !WIDENS) {
    u32 halves = 0;
    EACH_SLOT halves |= (item->words[s][0] >> 4 * lane & 15) << 4 * s;
    return make_vector(halves, 0, 0, 0);
  }
  EACH_SLOT words[s] = item->words[s][lane * DESTINATION_SIZE / 4];
  if (DESTINATION_SIZE == 4) return make_vector(words[0], words[1], words[2], words[3]);
  const u32 halves = lane * DESTINATION_SIZE % 4 < 2 ? 0x5410 : 0x7632;
  const u32 low = pick_bytes(words[0], words[1], halves);
  const u32 high = pick_bytes(words[2], words[3], halves);
  if (DESTINATION_SIZE == 2) return make_vector(low, high, 0, 0);
  return make_vector(pick_bytes(low, high, lane % 2 == 0 ? 0x6420 : 0x7531), 0, 0, 0);
}

// An item is written in pieces: its slots, or if it `transposes`, its lanes. A line is then a
// column.
RS_FUNCTION void write_item(arguments args, const tile_place* at, const item_values* item,
                            bool transposes, bool is_staged, RS_LOCAL u8* results,
                            RS_GLOBAL u8* destination) {
  const u32 bytes = result_bytes(transposes ? ITEM_SLOTS : LANES);
  const u32 line = transposes ? item->column : item->row;
  const u32 start = transposes ? item->row : item->column;
  const u32 line_step = transposes ? 1 : args->item_row_step;
  const u32 start_step = transposes ? 0 : args->item_column_step;
  const i64 stride = args->axes[transposes ? 0 : 1].destination_stride;
  results += line_smem(args, line) + result_bytes(start);
  destination += at->destination + line * stride + result_bytes(start);
  RS_UNROLL
  for (u32 i = 0; i < (transposes ? LANES : ITEM_SLOTS); ++i) {
    const u32* slot = item->words[i % ITEM_SLOTS];
    const uint4 piece =
        transposes ? lane_of(item, i) : make_vector(slot[0], slot[1], slot[2], slot[3]);
    const u64 low = piece.x | (u64)piece.y << 32;
    if (line + i * line_step >= (transposes ? at->columns : at->rows) ||
        (!transposes && start + i * start_step >= at->columns)) {
      // It is beyond the array.
    } else if (is_staged && bytes == VECTOR_BYTES) {
      *(RS_LOCAL uint4*)results = piece;
    } else if (is_staged) {
      store_shared(results, low, bytes);
    } else if (bytes == VECTOR_BYTES) {
      store_vector(destination, piece);
    } else {
      store_element(destination, low, bytes, false);
    }
    results += line_smem(args, line_step) + result_bytes(start_step);
    destination += line_step * stride + result_bytes(start_step);
  }
}

// Neighbouring threads take the items that are neighbours in the destination.
RS_FUNCTION void convert_layer(arguments args, const tile_place* at, RS_LOCAL const u8* smem,
                               RS_LOCAL u8* table, RS_LOCAL u8* results,
                               RS_GLOBAL u8* destination) {
  const bool with_care = *needs_care(table) != 0;
  RS_NO_UNROLL
  for (u32 number = thread_index(); number < args->items; number += block_size()) {
    const two_digits place = split(number, args->fast_items);
    item_values item;
    item.row =
        (args->transposes ? place.fast : place.slow) * max(args->item_row_step * ITEM_SLOTS, 1U);
    item.column = (args->transposes ? place.slow : place.fast) * LANES;
    if (item.row >= at->rows || item.column >= at->columns) continue;
    read_item(args, smem, &item);
    convert_item(args, table, with_care, &item);
    if (args->store == MOVE_ALIGNED) {
      args->transposes ? write_item(args, at, &item, true, false, results, destination)
                       : write_item(args, at, &item, false, false, results, destination);
    } else {
      args->transposes ? write_item(args, at, &item, true, true, results, destination)
                       : write_item(args, at, &item, false, true, results, destination);
    }
  }
}
