belfry_host_test(memory_test
  allocator_test.cpp pinning_test.cpp pool_test.cpp range_allocator_test.cpp spares_test.cpp)
target_compile_options(memory_test PRIVATE -O1) # Its bitmap is ten times as slow without.
belfry_kernel_test(gpu_pool_test gpu_pool_test.hip)

belfry_core_tests(memory_test)
