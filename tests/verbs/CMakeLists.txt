# A build with sanitizers has no virtual device, and would be too slow in a VM.
if(NOT BELFRY_GPU STREQUAL cpu OR NOT TARGET belfry_vnic)
  return()
endif()

# The large pages leave holes between the executable's segments.
add_executable(verbs_pe verbs_pe.cpp)
target_link_libraries(verbs_pe PRIVATE belfry_api) # The archives, whose calls can be wrapped.
target_link_options(verbs_pe PRIVATE
  LINKER:--wrap=ibv_reg_mr_iova2,--wrap=ibv_create_qp,-z,max-page-size=0x200000)

belfry_test_program(verbs_test jobs_test.cpp proxy_test.cpp)
target_link_libraries(verbs_test PRIVATE test_process)
target_compile_definitions(verbs_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  CONFORMANCE="$<TARGET_FILE:conformance>"
  VERBS_PE="$<TARGET_FILE:verbs_pe>"
)
add_dependencies(verbs_test belfry_cli conformance verbs_pe)

# Some cases start virtual devices of their own. The rest use whichever device is there.
add_test(NAME verbs_own_device COMMAND verbs_test -ts=own-device)
add_test(NAME verbs_on_vnic COMMAND belfry_cli vnic -- $<TARGET_FILE:verbs_test> -tse=own-device)
# Emulated processors that spin for each other crawl when the host takes the core from one of them.
add_test(NAME verbs_on_softroce COMMAND ${PROJECT_SOURCE_DIR}/tests/softroce/softroce.sh
  --cpus 1 --time-limit 840 $<TARGET_FILE:verbs_test> -tse=own-device)
set_tests_properties(verbs_on_softroce PROPERTIES LABELS vm COST 100 TIMEOUT 900
  SKIP_REGULAR_EXPRESSION "softroce: this host cannot run the VM")
