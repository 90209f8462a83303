add_library(conformance_jobs STATIC jobs.cpp stall.cpp)
target_link_libraries(conformance_jobs PUBLIC belfry PRIVATE fmt::fmt)
target_include_directories(conformance_jobs PUBLIC ${PROJECT_SOURCE_DIR})

belfry_kernel_test(conformance
  atomics_test.hip
  errors_test.hip
  harness.hip
  length_faults_test.hip
  ordering_faults_test.hip
  ordering_test.hip
  queue_faults_test.hip
  traffic.hip
  transfers_test.hip
  values_test.hip
  waits_test.hip
)
target_link_libraries(conformance PRIVATE conformance_jobs)

# A sanitizer's shadow of 4 GiB would be too much.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  belfry_kernel_test(huge_transfer_test CPU_ONLY harness.hip huge_test.hip)
  target_link_libraries(huge_transfer_test PRIVATE conformance_jobs)
endif()
