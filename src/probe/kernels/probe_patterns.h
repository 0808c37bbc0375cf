// The probe's access patterns. An element is WIDTH 32-bit words. In one step a block covers a tile,
// which is some rows of BLOCK_THREADS neighbouring elements: READ_ROWS of them in a pattern that
// only reads, else WRITE_ROWS. Reads return the sum of their words, which is exact in any order.

// The multipliers are those of Chris Wellons' lowbias32.
RS_FUNCTION u32 scramble(u32 x) {
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}

// Walks over tiles of `rows` elements that lie `row_pitch` apart, and wraps after `count` tiles.
RS_FUNCTION u32 read_tiles(RS_GLOBAL const u32* source, probe_args args, u32 block, u32 row_pitch) {
  const u32 tiles = (u32)args.count;
  u32 tile = (u32)((u64)block * args.steps % tiles);
  words sum = splat_words(0);
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    RS_GLOBAL const u32* first = source + (u64)tile * (READ_ROWS * row_pitch * WIDTH);
    RS_UNROLL for (u32 row = 0; row < READ_ROWS; ++row) {
      sum = add_words(sum, load_words(first + row * row_pitch * WIDTH));
    }
    tile = tile + 1 == tiles ? 0 : tile + 1;
  }
  return sum_of_words(sum);
}

// Each address depends on the element before it. A thread follows CHAINS such chains.
RS_FUNCTION u32 read_random(RS_GLOBAL const u32* source, probe_args args, u32 block, u32 thread) {
  u32 state[CHAINS];
  RS_UNROLL for (u32 chain = 0; chain < CHAINS; ++chain) {
    state[chain] = scramble((block * BLOCK_THREADS + thread) * CHAINS + chain + args.seed);
  }
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    RS_UNROLL for (u32 chain = 0; chain < CHAINS; ++chain) {
      const u64 element = (state[chain] * args.count) >> (32 - PROBE_RANDOM_SHIFT);
      // The step goes in too, or chains that once met would stay together, and hit the cache.
      state[chain] = (state[chain] + step) * PROBE_MULTIPLIER +
                     sum_of_words(load_words(source + element * WIDTH));
    }
  }
  u32 sum = 0;
  RS_UNROLL for (u32 chain = 0; chain < CHAINS; ++chain) sum += state[chain];
  return sum;
}

RS_FUNCTION u32 read_runs(RS_GLOBAL const u32* source, probe_args args, u32 block, u32 thread) {
  words sum = splat_words(0);
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    const u64 run = ((u64)block * args.steps + step) * BLOCK_THREADS + thread;
    RS_GLOBAL const u32* first = source + run * (PROBE_RUN_ELEMENTS * WIDTH);
    // Whole, this loop would take the registers of every pattern that shares its kernel.
    RS_UNROLL_BY_4 for (u32 i = 0; i < PROBE_RUN_ELEMENTS; ++i) {
      sum = add_words(sum, load_words(first + i * WIDTH));
    }
  }
  return sum_of_words(sum);
}

// Elements are `stride` words apart. After `count` tiles the walk starts again one cache line on,
// so that a long stride still touches more lines than the cache holds.
RS_FUNCTION u32 read_strided(RS_GLOBAL const u32* source, probe_args args, u32 block, u32 thread) {
  const u32 tiles = (u32)args.count;
  u32 tile = (u32)((u64)block * args.steps % tiles);
  u32 shift = (u32)((u64)block * args.steps / tiles) * PROBE_LINE_WORDS;
  words sum = splat_words(0);
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    const u64 element = (u64)tile * (READ_ROWS * BLOCK_THREADS) + thread;
    RS_GLOBAL const u32* first = source + element * args.stride + shift;
    RS_UNROLL_BY_4 for (u32 row = 0; row < READ_ROWS; ++row) {
      sum = add_words(sum, load_words(first + row * BLOCK_THREADS * args.stride));
    }
    if (++tile == tiles) {
      tile = 0;
      shift += PROBE_LINE_WORDS;
    }
  }
  return sum_of_words(sum);
}

// Joins `count` nodes, a power of two, into one cycle. A node is the first word of a cache line.
RS_FUNCTION void link_nodes(RS_GLOBAL u32* nodes, probe_args args, u32 block, u32 thread) {
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    const u32 node = (block * args.steps + step) * BLOCK_THREADS + thread;
    if (node >= args.count) return;
    const u32 next = (node * PROBE_MULTIPLIER + PROBE_INCREMENT) & ((u32)args.count - 1);
    nodes[node * PROBE_LINE_WORDS] = next * PROBE_LINE_WORDS;
  }
}

RS_FUNCTION u32 chase_nodes(RS_GLOBAL const u32* nodes, probe_args args) {
  u32 at = args.seed;
  RS_UNROLL_BY_4 for (u32 step = 0; step < args.steps; ++step) at = nodes[at];
  return at;
}

// The first word of this thread in a tile that is written.
RS_FUNCTION u64 first_written(probe_args args, u32 block, u32 thread, u32 step) {
  return (((u64)block * args.steps + step) * (WRITE_ROWS * BLOCK_THREADS) + thread) * WIDTH;
}

// Word i becomes seed + i * PROBE_RAMP. A hash would cost a CPU more than the store.
RS_FUNCTION void write_tiles(RS_GLOBAL u32* destination, probe_args args, u32 block, u32 thread) {
  const u32 ramp = PROBE_RAMP;
  words value = ramp_words(args.seed + (u32)first_written(args, block, thread, 0) * ramp, ramp);
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    RS_GLOBAL u32* first = destination + first_written(args, block, thread, step);
    RS_UNROLL for (u32 row = 0; row < WRITE_ROWS; ++row) {
      store_words(first + row * BLOCK_THREADS * WIDTH, value);
      value = add_words(value, splat_words(ramp * BLOCK_THREADS * WIDTH));
    }
  }
}

// For a triad, the second operand lies `count` words after the first.
RS_FUNCTION void copy_tiles(RS_GLOBAL const u32* source, RS_GLOBAL u32* destination,
                            probe_args args, u32 block, u32 thread, bool is_triad) {
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    const u64 first = first_written(args, block, thread, step);
    words values[WRITE_ROWS];
    RS_UNROLL for (u32 row = 0; row < WRITE_ROWS; ++row) {
      RS_GLOBAL const u32* from = source + first + row * BLOCK_THREADS * WIDTH;
      values[row] = load_words(from);
      if (is_triad) values[row] = add_half_of(values[row], load_words(from + args.count));
    }
    RS_UNROLL for (u32 row = 0; row < WRITE_ROWS; ++row) {
      store_words(destination + first + row * BLOCK_THREADS * WIDTH, values[row]);
    }
  }
}

// Floats of random sign and digits, and magnitudes from 2^-15 to 2.
RS_FUNCTION void fill_randomly(RS_GLOBAL u32* destination, probe_args args, u32 block, u32 thread) {
  RS_NO_UNROLL for (u32 step = 0; step < args.steps; ++step) {
    const u64 word = ((u64)block * args.steps + step) * BLOCK_THREADS + thread;
    destination[word] = (scramble((u32)word + (u32)(word >> 32)) & 0x87ffffffu) | 0x38000000u;
  }
}

// One thread's share of a pattern before PROBE_WRITE.
RS_FUNCTION u32 read_pattern(u32 pattern, RS_GLOBAL const u32* source, probe_args args, u32 block,
                             u32 thread) {
  switch (pattern) {
    case PROBE_SINGLE:
      return read_tiles(source, args, block, 1);
    case PROBE_LINEAR:
      return read_tiles(source + thread * WIDTH, args, block, BLOCK_THREADS);
    case PROBE_RANDOM:
      return read_random(source, args, block, thread);
    case PROBE_UNCOALESCED:
      return read_runs(source, args, block, thread);
    case PROBE_STRIDED:
      return WIDTH == 1 ? read_strided(source, args, block, thread) : 0;
    default:
      return WIDTH == 1 && thread == 0 ? chase_nodes(source, args) : 0;
  }
}

// One thread's share of any other pattern.
RS_FUNCTION void write_pattern(u32 pattern, RS_GLOBAL const u32* source, RS_GLOBAL u32* destination,
                               probe_args args, u32 block, u32 thread) {
  if (pattern == PROBE_WRITE) write_tiles(destination, args, block, thread);
  if (pattern == PROBE_COPY) copy_tiles(source, destination, args, block, thread, false);
  if (pattern == PROBE_TRIAD) copy_tiles(source, destination, args, block, thread, true);
  if (pattern == PROBE_FILL) fill_randomly(destination, args, block, thread);
  if (pattern == PROBE_LINK) link_nodes(destination, args, block, thread);
  if (pattern == PROBE_COUNT && thread == 0) destination[block] += 1;
}
