belfry_kernel_program(shmem_c CPU_ONLY BRIEF
  atomics.c collectives.c main.c memory.c teams.c threads.c transfers.c waits.c)
belfry_kernel_program(shmem_cxx CPU_ONLY BRIEF as_cxx.cpp)
belfry_kernel_program(shmem_legacy CPU_ONLY BRIEF legacy.c)
belfry_kernel_program(shmem_profiler CPU_ONLY BRIEF profiler.c)

belfry_host_test(openshmem_test programs_test.cpp)
target_link_libraries(openshmem_test PRIVATE test_process)
target_compile_definitions(openshmem_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  LEGACY_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/legacy.c"
)
foreach(program shmem_c shmem_cxx shmem_legacy shmem_profiler)
  string(TOUPPER ${program} macro)
  target_compile_definitions(openshmem_test PRIVATE ${macro}="$<TARGET_FILE:${program}>")
  add_dependencies(openshmem_test ${program})
endforeach()
