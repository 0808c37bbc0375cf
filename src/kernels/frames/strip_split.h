// The strip kernel splits a chunk into planes, whatever its format.

// Reads `count` words from any byte of shared memory.
RS_FUNCTION void read_words(const strip* own, u32 start, u32 offset, bool is_aligned, int count,
                            u32* words) {
  RS_LOCAL const u32* from = (RS_LOCAL const u32*)(own->shared + (start & ~3u) + offset);
  RS_UNROLL
  for (int i = 0; i < count; ++i)
    words[i] = is_aligned ? from[i] : funnel_right(from[i], from[i + 1], 8 * start);
}

// Turns four packed pixels into a word for each channel.
RS_FUNCTION void unpack_pixels(const u32* packed, u32* words) {
  if (CHANNELS == 3) {
    const u32 early = pick_bytes(packed[0], packed[1], 0x5421);
    const u32 late = pick_bytes(packed[1], packed[2], 0x6532);
    words[0] = pick_bytes(packed[0], late, 0x6430);
    words[1] = pick_bytes(early, late, 0x7520);
    words[2] = pick_bytes(early, packed[2], 0x7431);
    return;
  }
  EACH_OF_FOUR {
    const u32 pair = i < 2 ? 0x5140 : 0x7362;
    words[i] = pick_bytes(pick_bytes(packed[0], packed[1], pair),
                          pick_bytes(packed[2], packed[3], pair), i % 2 ? 0x7632 : 0x5410);
  }
}

// The planes go by word, and then by quad. A thread keeps to one quad.
#define EACH_OWN_WORD                                                   \
  RS_NO_UNROLL                                                          \
  for (u32 word = thread_index() >> args->quad_bits; word < own->words; \
       word += block_size() >> args->quad_bits)

RS_FUNCTION u32 own_quad(const frame_args* args) {
  return thread_index() & ((1 << args->quad_bits) - 1);
}

RS_FUNCTION RS_LOCAL uint4* plane_smem(const frame_args* args, const strip* own, u32 word) {
  return (RS_LOCAL uint4*)(own->shared + args->memory.planes + own_quad(args) * PLANE_WORD_BYTES +
                           word * (PLANE_WORD_BYTES << args->quad_bits));
}

RS_FUNCTION void read_starts(const frame_args* args, const strip* own, u32 plane, u32* starts) {
  RS_LOCAL const uint4* all = (RS_LOCAL const uint4*)(own->shared + args->memory.row_starts);
  const uint4 four = all[(plane << args->quad_bits) + own_quad(args)];
  starts[0] = four.x;
  starts[1] = four.y;
  starts[2] = four.z;
  starts[3] = four.w;
}

RS_FUNCTION void write_staged(RS_LOCAL uint4* smem_offset, u32 rows[4][MOST_CHANNELS],
                              bool is_reversed) {
  EACH_CHANNEL {
    smem_offset[is_reversed ? CHANNELS - 1 - c : c] =
        make_vector(rows[0][c], rows[1][c], rows[2][c], rows[3][c]);
  }
}

RS_FUNCTION void split_pixels(const frame_args* args, const strip* own, const u32* starts,
                              bool is_aligned) {
  const bool is_reversed = own->job->is_reversed;
  EACH_OWN_WORD {
    u32 rows[4][MOST_CHANNELS];
    EACH_OF_FOUR {
      u32 packed[MOST_CHANNELS];
      read_words(own, starts[i], 4 * CHANNELS * word, is_aligned, CHANNELS, packed);
      unpack_pixels(packed, rows[i]);
    }
    write_staged(plane_smem(args, own, word), rows, is_reversed);
  }
}

RS_FUNCTION void split_planes(const frame_args* args, const strip* own) {
  RS_NO_UNROLL
  for (u32 plane = 0; plane < CHANNELS; ++plane) {
    u32 starts[4];
    read_starts(args, own, plane, starts);
    EACH_OWN_WORD {
      u32 rows[4];
      EACH_OF_FOUR read_words(own, starts[i], 4 * word, false, 1, &rows[i]);
      plane_smem(args, own, word)[plane] = make_vector(rows[0], rows[1], rows[2], rows[3]);
    }
  }
}

RS_FUNCTION void split_yuv(const frame_args* args, const strip* own) {
  colour_matrix matrix = own->job->colour;
  const u32 swap = own->job->is_reversed ? 16 : 0;
  EACH_CHANNEL matrix.chroma[c] = funnel_right(matrix.chroma[c], matrix.chroma[c], swap);
  const bool has_pairs = own->job->packing == PACKING_NV12;
  u32 y_starts[4];
  u32 u_starts[4];
  u32 v_starts[4];
  read_starts(args, own, 0, y_starts);
  read_starts(args, own, 1, u_starts);
  read_starts(args, own, has_pairs ? 1 : 2, v_starts);
  EACH_OWN_WORD {
    u32 chroma[4];
    if (has_pairs) {
      EACH_OF_FOUR read_words(own, u_starts[i], 4 * word, false, 1, &chroma[i]);
    } else {
      EACH_OF_FOUR {
        RS_LOCAL const u8* u = own->shared + u_starts[i] + 2 * word;
        RS_LOCAL const u8* v = own->shared + v_starts[i] + 2 * word;
        chroma[i] = join_halves(join_bytes(u[0], v[0]), join_bytes(u[1], v[1]));
      }
    }
    u32 rows[4][MOST_CHANNELS];
    EACH_OF_FOUR {
      u32 luma;
      read_words(own, y_starts[i], 4 * word, false, 1, &luma);
      convert_colours(&matrix, luma, chroma[i], rows[i]);
    }
    write_staged(plane_smem(args, own, word), rows, false);
  }
}

// Reads each byte from the source itself. Chroma is repeated here, and paired up afterwards.
RS_FUNCTION void split_any(const frame_arrays* all, const strip* own) {
  const frame_args* args = all->args;
  RS_LOCAL const frame_job* job = own->job;
  u32 numbers[4];
  read_starts(args, own, 0, numbers);
  RS_NO_UNROLL
  for (u32 plane = 0; plane < CHANNELS; ++plane) {
    RS_GLOBAL const u8* rows[4];
    EACH_OF_FOUR rows[i] =
        origin_of(all, job, plane) + row_offset(job, plane, own->image, numbers[i]);
    const u32 halves = plane != 0 && job->is_yuv;
    EACH_OWN_WORD {
      u32 words[4] = {0, 0, 0, 0};
      RS_UNROLL
      for (u32 byte = 0; byte < 4; ++byte) {
        const u32 column = min(4 * (own->first_word + word) + byte, job->columns.extent - 1);
        const i64 offset = (column >> halves) * job->planes[plane].column_stride;
        EACH_OF_FOUR words[i] |= (u32)rows[i][offset] << (8 * byte);
      }
      plane_smem(args, own, word)[plane] = make_vector(words[0], words[1], words[2], words[3]);
    }
  }
  if (CHANNELS != 3 || !job->is_yuv) return;
  const colour_matrix matrix = job->colour;
  EACH_OWN_WORD {
    RS_LOCAL u32* smem_offset = (RS_LOCAL u32*)plane_smem(args, own, word);
    RS_NO_UNROLL
    for (u32 row = 0; row < 4; ++row) {
      u32 words[MOST_CHANNELS];
      convert_colours(&matrix, smem_offset[row],
                      pick_bytes(smem_offset[4 + row], smem_offset[8 + row], 0x6240), words);
      EACH_CHANNEL smem_offset[4 * c + row] = words[c];
    }
  }
}

// Gives each channel a vector for each word: four pixels of each of the four rows of a quad.
RS_FUNCTION void split_chunk(const frame_arrays* all, const strip* own) {
  const frame_args* args = all->args;
  const u32 packing = own->job->packing;
  if (CHANNELS >= 3 && packing == PACKING_PIXELS) {
    u32 starts[4];
    read_starts(args, own, 0, starts);
    if ((starts[0] | starts[1] | starts[2] | starts[3]) % 4 == 0) {
      split_pixels(args, own, starts, true);
    } else {
      split_pixels(args, own, starts, false);
    }
  } else if (packing == PACKING_PLANES) {
    split_planes(args, own);
  } else if (CHANNELS == 3 && packing != PACKING_ANY) {
    split_yuv(args, own);
  } else {
    split_any(all, own);
  }
}
