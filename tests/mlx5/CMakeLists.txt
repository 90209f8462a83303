belfry_host_test(mlx5_unit_test completions_test.cpp self_test_test.cpp)

# The rest needs the virtual device, which a build with sanitizers lacks.
if(NOT TARGET belfry_vnic)
  return()
endif()

belfry_kernel_program(mlx5_scenario CPU_ONLY scenario.hip stand_in_gpu.cpp)
target_include_directories(mlx5_scenario PRIVATE ${PROJECT_SOURCE_DIR})

belfry_host_test(mlx5_test jobs_test.cpp)
target_link_libraries(mlx5_test PRIVATE test_process)
target_compile_definitions(mlx5_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  CONFORMANCE="$<TARGET_FILE:conformance>"
  SCRIPTED_PE="$<TARGET_FILE:mlx5_scenario>"
)
add_dependencies(mlx5_test belfry_cli conformance mlx5_scenario)
