belfry_host_test(memory_test
  allocator_test.cpp pinning_test.cpp pool_test.cpp range_allocator_test.cpp spares_test.cpp)
belfry_kernel_test(gpu_pool_test gpu_pool_test.hip)
