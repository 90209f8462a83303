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
  SCRIPTED_PE="$<TARGET_FILE:mlx5_scenario>"
)
add_dependencies(mlx5_test belfry_cli mlx5_scenario)

# The whole conformance suite, with all its traffic through the card.
function(conformance_on_mlx5 transport link)
  set(name conformance.mlx5.${transport}.${link})
  add_test(NAME ${name}
    COMMAND belfry_cli vnic --link ${link} -- $<TARGET_FILE:belfry_cli> run -n 3 --nic mlx5
            --pes-per-node 1 --transport ${transport} ${ARGN} $<TARGET_FILE:conformance>)
  # Beside programs that never yield their cores, it takes twenty times as long.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION " 0 passed" TIMEOUT 600)
endfunction()

# Every pair of transport, link and kind of ring is in one of these. The virtual device cannot reach
# a real GPU's memory.
if(BELFRY_GPU STREQUAL cpu)
  conformance_on_mlx5(rc infiniband --ring-memory host)
  conformance_on_mlx5(dc infiniband --ring-memory gpu)
  conformance_on_mlx5(rc roce --ring-memory gpu)
  conformance_on_mlx5(dc roce --ring-memory host --doorbell-relay)
endif()
