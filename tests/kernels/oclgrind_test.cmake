# Runs the kernel tests under Oclgrind, which sees what PoCL does not: races, and accesses that are
# out of bounds or misaligned. It exits with 0 whatever it finds, so its log must be empty.

if(NOT DEFINED FILTER)
  set(FILTER *kernels*/opencl_0:-*large*)
endif()
file(REMOVE "${LOG}")
if(NOT DEFINED SCALE)
  set(SCALE 0.1)
endif()
set(ENV{RESTRIDE_TEST_SCALE} ${SCALE})
execute_process(
  COMMAND "${OCLGRIND}" --data-races --check-api --max-errors 10 --local-mem-size 49152
          --log "${LOG}" "${TESTS}" "--gtest_filter=${FILTER}"
  RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
set(findings "")
if(EXISTS "${LOG}")
  file(READ "${LOG}" findings)
endif()
if(NOT findings STREQUAL "")
  message(FATAL_ERROR "Oclgrind found faults:\n${findings}")
endif()
# An empty log would also come of no tests, or of tests on some other device.
if(NOT status EQUAL 0 OR NOT EXISTS "${LOG}" OR NOT output MATCHES "PASSED  . [1-9]")
  message(FATAL_ERROR "The kernel tests did not pass under Oclgrind (${status}):\n${output}")
endif()
