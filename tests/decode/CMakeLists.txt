belfry_host_test(decode_test cqe_test.cpp explain_test.cpp hex_test.cpp reports_test.cpp)
target_link_libraries(decode_test PRIVATE belfry_decode)

belfry_host_test(decode_command_test command_test.cpp)
target_link_libraries(decode_command_test PRIVATE test_process)
target_compile_definitions(decode_command_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  PROJECT_ROOT="${PROJECT_SOURCE_DIR}"
)
add_dependencies(decode_command_test belfry_cli)
