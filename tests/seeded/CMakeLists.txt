# A seed cannot schedule a real GPU, so all of this is for the CPU executor.
belfry_kernel_program(seeded_pe CPU_ONLY seeded_pe.hip spin.cpp)
target_compile_definitions(seeded_pe PRIVATE BELFRY_NO_MPI)
target_compile_options(seeded_pe PRIVATE -fopenmp)
target_link_libraries(seeded_pe PRIVATE gomp)

belfry_kernel_program(stuck_pe CPU_ONLY BRIEF CXX17 stuck_pe.hip)
target_compile_definitions(stuck_pe PRIVATE BELFRY_NO_MPI)
target_compile_options(stuck_pe PRIVATE -O2 -g -fomit-frame-pointer)

belfry_kernel_test(seeded_test CPU_ONLY
  exchange.hip
  faults_test.cpp
  processes_test.cpp
  queues_test.hip
  search_test.hip
  seeds_test.hip
  stuck_test.cpp
  trace_test.cpp
  waiting_test.hip
)
target_link_libraries(seeded_test PRIVATE test_process nlohmann_json::nlohmann_json)
target_compile_definitions(seeded_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  SEEDED_PE="$<TARGET_FILE:seeded_pe>"
  STUCK_PE="$<TARGET_FILE:stuck_pe>"
  STUCK_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/stuck_pe.hip"
  GDB_SCRIPT="${PROJECT_SOURCE_DIR}/src/cli/gdb/belfry_gdb.py"
  STORED_TRACES="${CMAKE_CURRENT_SOURCE_DIR}/traces"
)
add_dependencies(seeded_test seeded_pe stuck_pe)
if(OPEN_MPI_FOUND AND BELFRY_MPIRUN)
  target_compile_definitions(seeded_test PRIVATE MPIRUN="${BELFRY_MPIRUN}")
endif()

if(BELFRY_GPU STREQUAL cpu)
  add_test(NAME conformance.seeded COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sweep.sh ${PROJECT_BINARY_DIR} 2 1)
endif()

# `./dev mutants` compiles and runs them, which takes minutes.
add_test(NAME mutants_apply
  COMMAND ${PROJECT_SOURCE_DIR}/tests/mutants/plant.sh ${PROJECT_BINARY_DIR} --apply-only)
# These would hang or give wrong data on a card, and only a model as harsh as one shows them.
if(BELFRY_GPU STREQUAL cpu AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME mutants_of_hardware
    COMMAND ${PROJECT_SOURCE_DIR}/tests/mutants/plant.sh ${PROJECT_BINARY_DIR}
            lanes-ring-at-once fence-passes-write no-flush-after-fetch)
endif()
