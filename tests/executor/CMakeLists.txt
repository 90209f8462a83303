# What the executor and the CUDA mapping must agree on. Debian's AMD headers predate much of it.
set(platforms "")
if(BELFRY_GPU STREQUAL hip)
  set(platforms CPU_ONLY)
endif()
belfry_kernel_test(hip_subset_test ${platforms} CXX17 assembly_test.hip atomics_test.hip
  device_calls_test.hip graphs_test.hip host_calls_test.hip intrinsics_test.hip)

# The same for CUDA source.
belfry_kernel_test(cuda_subset_test ${platforms} BRIEF cuda_calls_test.cu cuda_kernels_test.cu)
target_link_libraries(cuda_subset_test PRIVATE -lcuda)

belfry_kernel_test(executor_test CPU_ONLY
  convergence_test.hip failures_test.hip machine_test.hip refused.hip scheduling_test.hip)

if(BELFRY_GPU STREQUAL cpu)
  foreach(setting WAVE=32 LOCKSTEP=on SCATTER_SEED=7)
    string(TOLOWER ${setting} name)
    add_test(NAME hip_subset_test.${name} COMMAND hip_subset_test)
    set_tests_properties(hip_subset_test.${name} PROPERTIES ENVIRONMENT BELFRY_${setting})
  endforeach()

  # Each passes if the compiler refuses the feature in the words given.
  foreach(refusal "TEXTURE;not support textures" "GRAPH;not support updates of whole graphs"
                  "SHARED;compile with belfry cc" "DEFAULT_STREAM;name hipStreamPerThread")
    list(POP_FRONT refusal feature words)
    string(TOLOWER executor_refuses.${feature} name)
    add_test(NAME ${name} COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -DUSE_${feature}
      -I${PROJECT_SOURCE_DIR}/hal/include -I${PROJECT_SOURCE_DIR}/hal/gpu/cpu/include
      -x c++ ${CMAKE_CURRENT_SOURCE_DIR}/refused.hip)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${words}")
  endforeach()
endif()

belfry_core_tests(executor_test hip_subset_test)
