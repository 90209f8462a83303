belfry_kernel_program(posting_bench posting.hip)
target_include_directories(posting_bench PRIVATE ${PROJECT_SOURCE_DIR})

# It passes or fails by what it finds in the rings, never by its timings.
add_test(NAME posting_bench COMMAND posting_bench)
if(NOT BELFRY_KERNELS_RUN)
  set_tests_properties(posting_bench PROPERTIES DISABLED ON)
endif()
