add_library(cc_sandbox STATIC EXCLUDE_FROM_ALL sandbox.cpp)
target_compile_definitions(cc_sandbox PUBLIC BELFRY_TOOL="$<TARGET_FILE:belfry_cli>")
target_link_libraries(cc_sandbox PUBLIC belfry_rewriter belfry doctest::doctest)
add_dependencies(cc_sandbox belfry_cli)

belfry_host_test(cc_rewriter_test rewriter_test.cpp rewriter_property_test.cpp)
target_link_libraries(cc_rewriter_test PRIVATE belfry_rewriter)

belfry_host_test(cc_driver_test assembly_test.cpp cuda_test.cpp driver_test.cpp)
target_compile_definitions(cc_driver_test PRIVATE CMAKE_PROGRAM="${CMAKE_COMMAND}")
target_link_libraries(cc_driver_test PRIVATE cc_sandbox)

belfry_host_test(cc_convergence_test
  convergence/generator.cpp convergence/interpreter.cpp convergence/printer.cpp convergence/property_test.cpp
  convergence/refusals_test.cpp)
target_link_libraries(cc_convergence_test PRIVATE cc_sandbox)

belfry_kernel_test(cc_kernels_test CPU_ONLY APART CXX17 kernels_test.hip kernels_other_unit.hip)

# A host program, but one that every preset runs: it needs the GPU's compiler and not the GPU.
belfry_test_program(cc_platform_test platform_test.cpp)
list(JOIN BELFRY_GPU_ARCHITECTURES "," architectures)
target_compile_definitions(cc_platform_test
  PRIVATE SHARED_LIBRARY="$<TARGET_FILE:belfry>" TESTED_GPU="${BELFRY_GPU}" TESTED_ARCHITECTURES="${architectures}")
target_link_libraries(cc_platform_test PRIVATE cc_sandbox)
add_test(NAME cc_platform_test COMMAND cc_platform_test)
