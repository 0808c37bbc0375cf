// The plain kernel: one thread moves one element, with no tables but those of scale and bias. It
// serves small arrays, where the launch is the cost, and whatever the tile kernel cannot do.
//
// The variant: CONVERSION; LANES, which is 1; and for a move, SOURCE_SIZE. A conversion takes its
// sizes from the arguments.

// An element of up to 8 bytes.
RS_FUNCTION u64 load_element(RS_GLOBAL const u8* from, u32 size, bool unaligned) {
  if (unaligned) {
    u64 bits = 0;
    RS_NO_UNROLL
    for (u32 i = 0; i < size; ++i) bits |= (u64)from[i] << (8 * i);
    return bits;
  }
  if (size == 1) return *from;
  if (size == 2) return *(RS_GLOBAL const u16*)from;
  if (size == 4) return *(RS_GLOBAL const u32*)from;
  return *(RS_GLOBAL const u64*)from;
}

RS_FUNCTION void store_element(RS_GLOBAL u8* to, u64 bits, u32 size, bool unaligned) {
  if (unaligned) {
    RS_NO_UNROLL
    for (u32 i = 0; i < size; ++i) to[i] = (u8)(bits >> (8 * i));
  } else if (size == 1) {
    *to = (u8)bits;
  } else if (size == 2) {
    *(RS_GLOBAL u16*)to = (u16)bits;
  } else if (size == 4) {
    *(RS_GLOBAL u32*)to = (u32)bits;
  } else {
    *(RS_GLOBAL u64*)to = bits;
  }
}

RS_FUNCTION void move_element(RS_GLOBAL const u8* from, RS_GLOBAL u8* to, const copy_args* args) {
  if (SOURCE_SIZE == 16 && !args->source_unaligned && !args->destination_unaligned) {
    store_vector(to, load_vector(from));
    return;
  }
  const u32 piece = SOURCE_SIZE < 8 ? SOURCE_SIZE : 8;
  for (u32 done = 0; done != SOURCE_SIZE; done += piece) {
    const u64 bits = load_element(from + done, piece, args->source_unaligned);
    store_element(to + done, bits, piece, args->destination_unaligned);
  }
}

RS_FUNCTION void convert_element(RS_GLOBAL const u8* from, RS_GLOBAL u8* to,
                                 RS_GLOBAL const u8* values, const copy_args* args, u32 channel) {
  const element_args* op = &args->element;
  channel_lookup lookup;
  lookup.table = values;
  lookup.channel[0] = channel;
  u64 bits = load_element(from, op->source_size, args->source_unaligned);
  convert_lanes(&bits, op, op->source_size, op->destination_size, &lookup);
  store_element(to, bits, min(op->destination_size, (u32)8), args->destination_unaligned);
  if (op->destination_size == 16) store_element(to + 8, 0, 8, args->destination_unaligned);
}

RS_FUNCTION void copy_element(RS_GLOBAL const u8* source, RS_GLOBAL u8* destination,
                              RS_GLOBAL const u8* values, const copy_args* args) {
  const u32 number = block_index() * block_size() + thread_index();
  if (number >= args->elements) return;
  const position at = locate(args, number);
  if (CONVERSION == CONVERSION_NONE) {
    move_element(source + at.source, destination + at.destination, args);
  } else {
    convert_element(source + at.source, destination + at.destination, values, args, at.channel);
  }
}
