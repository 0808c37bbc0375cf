# Four ranks must save the same bits as one.

set(ENV{OMPI_ALLOW_RUN_AS_ROOT} 1)
set(ENV{OMPI_ALLOW_RUN_AS_ROOT_CONFIRM} 1)
set(ENV{OMPI_MCA_rmaps_base_oversubscribe} 1)
set(ENV{PRTE_MCA_rmaps_default_mapping_policy} :oversubscribe)
# Shared memory only, and no remote shell: all ranks are on this machine.
set(ENV{OMPI_MCA_pml} ob1)
set(ENV{OMPI_MCA_btl} ^tcp,openib,ofi,uct)
set(ENV{OMPI_MCA_plm_rsh_agent} false)
# Open MPI does not free all that it allocates.
set(ENV{ASAN_OPTIONS} "$ENV{ASAN_OPTIONS}:detect_leaks=0")

foreach(ranks 1 4)
  file(REMOVE "${OUT}-${ranks}.npy")
  execute_process(COMMAND "${MPIEXEC}" -n ${ranks} "${EXAMPLE}" auto "${OUT}-${ranks}.npy"
    OUTPUT_VARIABLE output_${ranks} COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 "${OUT}-${ranks}.npy" grid_${ranks})
endforeach()
if(NOT output_4 MATCHES "in \\(2, 2, 1\\) blocks")
  message(FATAL_ERROR "The four ranks did not share the grid: ${output_4}")
endif()
if(NOT grid_1 STREQUAL grid_4)
  message(FATAL_ERROR "Four ranks and one give different grids: see ${OUT}-*.npy")
endif()
