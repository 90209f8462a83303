add_library(conformance_jobs STATIC jobs.cpp)
target_link_libraries(conformance_jobs PUBLIC belfry PRIVATE fmt::fmt)
target_include_directories(conformance_jobs PUBLIC ${PROJECT_SOURCE_DIR})

belfry_kernel_test(conformance
  harness.hip
  values_test.hip
)
target_link_libraries(conformance PRIVATE conformance_jobs)
