belfry_host_test(layout_test include_directions_test.cpp public_headers_test.cpp)
target_compile_definitions(layout_test PRIVATE PROJECT_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(layout_test PRIVATE cc_sandbox)
