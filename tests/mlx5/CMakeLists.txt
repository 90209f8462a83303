belfry_host_test(mlx5_unit_test completions_test.cpp self_test_test.cpp)

# The rest needs the virtual device, which a build with sanitizers lacks.
if(NOT TARGET belfry_vnic)
  return()
endif()

foreach(name scenario hazards)
  belfry_kernel_program(mlx5_${name} CPU_ONLY ${name}.hip stand_in_gpu.hip)
  target_link_libraries(mlx5_${name} PRIVATE stand_in_driver)
endforeach()
# A host with large pages would load it at one.
target_link_options(mlx5_scenario PRIVATE -no-pie)
add_library(large_pages MODULE EXCLUDE_FROM_ALL large_pages.cpp)

belfry_host_test(mlx5_test hazards_test.cpp jobs_test.cpp)
target_link_libraries(mlx5_test PRIVATE test_process)
target_compile_definitions(mlx5_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  HAZARDS="$<TARGET_FILE:mlx5_hazards>"
  LARGE_PAGES="$<TARGET_FILE:large_pages>"
  SCRIPTED_PE="$<TARGET_FILE:mlx5_scenario>"
)
add_dependencies(mlx5_test belfry_cli large_pages mlx5_hazards mlx5_scenario)

if(NOT BELFRY_KERNELS_RUN)
  return()
endif()

# conformance_on_vnic(NAME PES N DEVICE OPTION... JOB OPTION... [STAND_IN KIND]): the whole conformance
# suite, with all its traffic through the card. With STAND_IN it runs on a GPU: the real one if
# there is one, or else that kind of stand-in. Without, it runs only on the CPU executor.
function(conformance_on_vnic name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "STAND_IN;PES" "DEVICE;JOB")
  if(NOT arg_STAND_IN AND NOT BELFRY_GPU STREQUAL cpu)
    return()
  endif()
  add_test(NAME conformance.${name}
    COMMAND belfry_cli vnic ${arg_DEVICE} -- $<TARGET_FILE:belfry_cli> run -n ${arg_PES} --nic mlx5
            --pes-per-node 1 ${arg_JOB} $<TARGET_FILE:conformance>)
  # Beside programs that never yield their cores, it takes twenty times as long.
  set_tests_properties(conformance.${name} PROPERTIES TIMEOUT 600
    FAIL_REGULAR_EXPRESSION " 0 passed;rings are in host memory"
    ENVIRONMENT CONFORMANCE_STAND_IN=${arg_STAND_IN})
endfunction()

# What a cluster runs. The log shows where the rings, the CQs and the heap are.
conformance_on_vnic(mlx5.rc.gpu_heap PES 3 STAND_IN ordered
  DEVICE --log --adaptive-routing --link roce JOB --transport rc --heap-memory gpu)
conformance_on_vnic(mlx5.dc.gpu_heap PES 3 STAND_IN unordered
  DEVICE --log --adaptive-routing JOB --transport dc --heap-memory gpu)
conformance_on_vnic(mlx5.rc.gpu_heap.pair PES 2 STAND_IN dma-buf
  DEVICE --log --adaptive-routing JOB --transport rc --heap-memory gpu)
# What it falls back on.
conformance_on_vnic(mlx5.rc.no_devx PES 3 DEVICE --devx off JOB --transport rc --queue-order)
conformance_on_vnic(mlx5.dc.relay PES 3
  DEVICE --link roce JOB --transport dc --ring-memory host --doorbell-relay)
conformance_on_vnic(verbs.adaptive_routing PES 3 DEVICE --adaptive-routing JOB --nic verbs)
