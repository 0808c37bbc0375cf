// The scales and the constants of LANES elements, whose numbers are `spacing` apart. Unless they
// `may_vary`, all have the channel of the first.

RS_FUNCTION void list_entries(const mapped_arrays* all, bool are_scales, bool may_vary, u32 number,
                              u32 spacing, u32* entries) {
  RS_GLOBAL const channel_args* channels = &all->args->channels;
  u32 channel = digit_of(number, &channels->channel);
  bool is_bad;
  if (are_scales && channels->follow_list)
    channel = (u32)read_destination_index(all, channel, &is_bad);
  const u32 step = are_scales ? channels->scale_step : channels->constant_step;
  EACH_LANE entries[i] = channel * step;
  // Lanes past the end get entries that exist.
  u32 numbers[LANES];
  EACH_LANE numbers[i] = (number + i * spacing) & 0x7fffffff;
  if (may_vary && !channels->follow_list) {
    EACH_LANE entries[i] = digit_of(numbers[i], &channels->channel) * step;
  }
  if (channels->parts != 1) {
    EACH_LANE entries[i] += remainder_of(numbers[i], channels->by_parts, channels->parts);
  }
}

RS_FUNCTION void convert_numbered(const mapped_arrays* all, bool may_vary, u32 number, u32 spacing,
                                  u32 source_size, u32 destination_size, u64* bits) {
  element_args op = all->args->element;
  channel_lookup lookup;
  lookup.table = all->scales;
  EACH_LANE lookup.channel[i] = 0;
  if (op.affine > AFFINE_UNIFORM) {
    list_entries(all, true, may_vary, number, spacing, lookup.channel);
    if (may_vary) op.affine = AFFINE_PER_ELEMENT;
  }
  convert_lanes(bits, &op, source_size, destination_size, &lookup);
}

// `word` chooses a half of an element of 16 bytes.
RS_FUNCTION void read_constants(const mapped_arrays* all, bool may_vary, u32 number, u32 spacing,
                                u32 size, u32 word, u64* bits) {
  RS_GLOBAL const channel_args* channels = &all->args->channels;
  EACH_LANE bits[i] = channels->pattern[2 * word] | (u64)channels->pattern[2 * word + 1] << 32;
  if (!channels->has_constant_table) return;
  u32 entries[LANES];
  list_entries(all, false, may_vary, number, spacing, entries);
  RS_GLOBAL const u8* table = all->values + channels->constant_table + 8 * word;
  EACH_LANE bits[i] = load_element(table + (u64)entries[i] * size, min(size, (u32)8), false);
}
