add_executable(scripted_pe EXCLUDE_FROM_ALL scripted_pe.cpp)
target_link_libraries(scripted_pe PRIVATE belfry fmt::fmt)

belfry_host_test(cli_test
  bootstrap_test.cpp
  cleanup_test.cpp
  command_line_test.cpp
  info_test.cpp
  settings_test.cpp
  ${PROJECT_SOURCE_DIR}/src/cli/info/gpus.cpp
)
target_link_libraries(cli_test PRIVATE test_process)
target_compile_definitions(cli_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  SCRIPTED_PE="$<TARGET_FILE:scripted_pe>"
  COMMAND_LINE_MANUAL="${PROJECT_SOURCE_DIR}/docs/command-line.md"
)
if(TARGET belfry_vnic)
  target_compile_definitions(cli_test PRIVATE HAS_VNIC)
endif()
add_dependencies(cli_test belfry_cli scripted_pe)
