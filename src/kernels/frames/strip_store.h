// The strip kernel's way from levels to the destination. A table in shared memory holds each
// channel's levels as the destination's elements, already scaled and cast.

RS_FUNCTION void store_four(RS_GLOBAL u8* to, const u32* elements, u32 size) {
  if (size == 1) {
    *(RS_GLOBAL u32*)to =
        join_halves(join_bytes(elements[0], elements[1]), join_bytes(elements[2], elements[3]));
  } else if (size == 2) {
    uint2 pairs;
    pairs.x = join_halves(elements[0], elements[1]);
    pairs.y = join_halves(elements[2], elements[3]);
    *(RS_GLOBAL uint2*)to = pairs;
  } else {
    store_vector(to, make_vector(elements[0], elements[1], elements[2], elements[3]));
  }
}

RS_FUNCTION void write_elements(const frame_args* args, const strip* own, RS_GLOBAL u8* to,
                                i32 levels[CHANNELS][4], u32 count, u32 size) {
  RS_LOCAL const u8* table = own->shared + args->memory.levels;
  u32 elements[CHANNELS][4];
  EACH_CHANNEL EACH_OF_FOUR {
    elements[c][i] =
        (u32)load_shared(table + limit_level(levels[c][i]) * size + c * LEVELS * size, size);
  }
  if (count >= 4 && args->store == STORE_PLANES) {
    EACH_CHANNEL store_four(to + c * args->channel_stride, elements[c], size);
  } else if (count >= 4 && args->store == STORE_PIXELS) {
    EACH_CHANNEL {
      u32 run[4];
      EACH_OF_FOUR run[i] = elements[(4 * c + i) % CHANNELS][(4 * c + i) / CHANNELS];
      store_four(to + 4 * c * size, run, size);
    }
  } else {
    EACH_OF_FOUR {
      if ((u32)i >= count) break;
      EACH_CHANNEL store_element(to + c * args->channel_stride, elements[c][i], size, false);
      to = summed_once(to + args->column_stride);
    }
  }
}

// Writes four neighbours in a row, or `count` if that is less. The levels are not yet limited.
RS_FUNCTION void write_pixels(const frame_arrays* all, const strip* own, RS_GLOBAL u8* to,
                              i32 levels[CHANNELS][4], u32 count) {
  const frame_args* args = all->args;
  if (args->store == STORE_BYTES) {
    u32 words[CHANNELS];
    EACH_CHANNEL words[c] = pack_levels(levels[c]);
    RS_NO_UNROLL
    for (u32 i = 0; i < min(count, 4u); ++i) {
      u32 pixel = 0;
      EACH_CHANNEL pixel |= (words[c] >> (8 * i) & 0xff) << (8 * c);
      write_pixel(all, to + i * args->column_stride, pixel);
    }
  } else if (args->element_size == 2) {
    write_elements(args, own, to, levels, count, 2);
  } else if (args->element_size == 4) {
    write_elements(args, own, to, levels, count, 4);
  } else {
    write_elements(args, own, to, levels, count, 1);
  }
}
