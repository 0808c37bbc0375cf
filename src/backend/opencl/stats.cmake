set(stats_common stats/prelude.cl stats/args.h stats/moments.h stats/output.h)
foreach(tally IN ITEMS integers floats wide)
  restride_embed_program(restride_core stats_${tally} ${stats_common}
    stats/batch.h stats/tally_${tally}.h stats/team.h stats/reduce.h stats/reduce_entry.cl)
endforeach()
restride_embed_program(restride_core stats_merge ${stats_common}
  stats/merge_shares.h stats/team.h stats/merge.h stats/merge_entry.cl)
restride_embed_program(restride_core stats_read stats/prelude.cl stats/read.h stats/read_entry.cl)
target_sources(restride_core PRIVATE stats.cpp)
