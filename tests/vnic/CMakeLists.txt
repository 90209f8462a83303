belfry_host_test(vnic_commands_test commands_test.cpp)
target_link_libraries(vnic_commands_test PRIVATE belfry_vnic_core)

# The rest need the preloaded library, which builds with sanitizers lack.
if(NOT TARGET belfry_vnic OR NOT BELFRY_GPU STREQUAL cpu)
  return()
endif()

add_library(vnic_loopback MODULE loopback.cpp)

belfry_test_program(vnic_test
  devx_test.cpp
  differential_test.cpp
  programs_test.cpp
  rig.cpp
  rules_test.cpp
  traffic_test.cpp
)
target_link_libraries(vnic_test PRIVATE test_process ${BELFRY_IBVERBS} ${BELFRY_MLX5})
target_compile_definitions(vnic_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  LOOPBACK_LIBRARY="$<TARGET_FILE:vnic_loopback>"
)
add_dependencies(vnic_test belfry_cli vnic_loopback)

foreach(link infiniband roce)
  add_test(NAME vnic_${link}
    COMMAND belfry_cli vnic --link ${link} -- $<TARGET_FILE:vnic_test> --test-suite-exclude=programs)
endforeach()
add_test(NAME vnic_programs COMMAND belfry_cli vnic -- $<TARGET_FILE:vnic_test> --test-suite=programs)
