belfry_host_test(memory_test
  allocator_test.cpp descriptor_server_test.cpp pinning_test.cpp pool_test.cpp range_allocator_test.cpp spares_test.cpp)
target_compile_options(memory_test PRIVATE -O1) # Its bitmap is ten times as slow without.
set_target_properties(memory_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
belfry_kernel_test(gpu_pool_test CXX17 gpu_pool_test.hip)

belfry_core_tests(memory_test)

if(BELFRY_GPU STREQUAL cpu AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  belfry_kernel_program(overruns BRIEF overruns.hip)
  target_compile_options(overruns PRIVATE -fsanitize=address)
  target_link_options(overruns PRIVATE -fsanitize=address)
  belfry_host_test(overruns_test overruns_test.cpp)
  target_link_libraries(overruns_test PRIVATE test_process)
  target_compile_definitions(overruns_test PRIVATE
    BELFRY_TOOL="$<TARGET_FILE:belfry_cli>" OVERRUNS="$<TARGET_FILE:overruns>")
  add_dependencies(overruns_test overruns)
endif()
