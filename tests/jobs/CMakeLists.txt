belfry_kernel_program(ring BRIEF CXX17 ${PROJECT_SOURCE_DIR}/docs/examples/ring.hip)
belfry_kernel_program(misbehaving_pe BRIEF CXX17 misbehaving_pe.hip)

# Unlike a host test it is wanted on every platform, since the programs that it runs have kernels.
belfry_test_program(jobs_test jobs_test.cpp)
target_link_libraries(jobs_test PRIVATE test_process)
target_compile_definitions(jobs_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  CONFORMANCE="$<TARGET_FILE:conformance>"
  MISBEHAVING_PE="$<TARGET_FILE:misbehaving_pe>"
  RING="$<TARGET_FILE:ring>"
)
add_dependencies(jobs_test belfry_cli conformance misbehaving_pe ring)
add_test(NAME jobs_test COMMAND jobs_test)
if(NOT BELFRY_KERNELS_RUN)
  set_tests_properties(jobs_test PROPERTIES DISABLED ON)
endif()
