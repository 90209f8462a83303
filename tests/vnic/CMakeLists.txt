belfry_host_test(vnic_commands_test commands_test.cpp)
target_link_libraries(vnic_commands_test PRIVATE belfry_vnic_core)

# The rest need the preloaded library, which builds with sanitizers lack.
if(NOT TARGET belfry_vnic OR NOT BELFRY_GPU STREQUAL cpu)
  return()
endif()

add_library(vnic_loopback MODULE loopback.cpp)
add_executable(vnic_isolated isolated.c)
find_library(BELFRY_RDMACM rdmacm REQUIRED)

belfry_test_program(vnic_test
  devx_test.cpp
  differential_test.cpp
  programs_test.cpp
  rdma_cm_test.cpp
  rig.cpp
  rules_test.cpp
  stacks_test.cpp
  traffic_test.cpp
  transports_test.cpp
)
target_link_libraries(vnic_test PRIVATE test_process ${BELFRY_IBVERBS} ${BELFRY_MLX5} ${BELFRY_RDMACM})
target_compile_definitions(vnic_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  GPU_DRIVER="$<TARGET_FILE:stand_in_driver>"
  LOOPBACK_LIBRARY="$<TARGET_FILE:vnic_loopback>"
)
add_dependencies(vnic_test belfry_cli stand_in_driver vnic_isolated vnic_loopback)

find_library(BELFRY_OSHMEM oshmem HINTS ${OPEN_MPI_LIBRARY_DIRS})
if(OPEN_MPI_FOUND AND BELFRY_MPIRUN AND BELFRY_OSHMEM)
  add_executable(vnic_values values.c)
  target_include_directories(vnic_values SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(vnic_values PRIVATE ${BELFRY_OSHMEM} ${OPEN_MPI_LINK_LIBRARIES})
  target_compile_definitions(vnic_test PRIVATE
    MPIRUN="${BELFRY_MPIRUN}"
    VALUES_PROGRAM="$<TARGET_FILE:vnic_values>"
  )
  add_dependencies(vnic_test vnic_values)
endif()

set(on_fabric vnic_isolated $<TARGET_FILE:belfry_cli> vnic)
foreach(link infiniband roce)
  add_test(NAME vnic_${link}
    COMMAND ${on_fabric} --link ${link} -- $<TARGET_FILE:vnic_test> --test-suite-exclude=programs,stacks)
  add_test(NAME vnic_stacks_${link}
    COMMAND ${on_fabric} --link ${link} -- $<TARGET_FILE:vnic_test> --test-suite=stacks)
endforeach()
add_test(NAME vnic_programs COMMAND ${on_fabric} -- $<TARGET_FILE:vnic_test> --test-suite=programs)
