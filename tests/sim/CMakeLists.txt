add_library(test_bench STATIC EXCLUDE_FROM_ALL bench.cpp)
target_link_libraries(test_bench PUBLIC belfry doctest::doctest)

belfry_host_test(sim_test bare_queue_pair_test.cpp checks_test.cpp data_test.cpp dma_engine_test.cpp
  gpu_memory_test.cpp rings_test.cpp side_work_test.cpp streak_test.cpp surroundings_test.cpp
  ${PROJECT_SOURCE_DIR}/docs/examples/bare_queue_pair_test.cpp)
target_link_libraries(sim_test PRIVATE stand_in_driver test_bench)

# The audit follows only host threads and emulated lanes.
belfry_kernel_test(audit_test CPU_ONLY audit_test.hip posting_test.hip)
target_link_libraries(audit_test PRIVATE test_bench)

belfry_core_tests(audit_test sim_test)
