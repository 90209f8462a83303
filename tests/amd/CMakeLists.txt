belfry_kernel_program(amd_kernels EVERY_ARCHITECTURE kernels.hip)
target_compile_options(amd_kernels PRIVATE -g1)

belfry_test_program(amd_test doorbell_test.cpp disassembly.cpp)
target_link_libraries(amd_test PRIVATE test_process)
list(JOIN BELFRY_GPU_ARCHITECTURES " " architectures)
target_compile_definitions(amd_test PRIVATE
  AMD_KERNELS="$<TARGET_FILE:amd_kernels>" AMD_ARCHITECTURES="${architectures}")
add_dependencies(amd_test amd_kernels)

# The other presets list the sources for clang-tidy, but have no AMD code to read.
if(BELFRY_GPU STREQUAL hip)
  add_test(NAME amd_test COMMAND amd_test)
else()
  set_target_properties(amd_kernels amd_test PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
