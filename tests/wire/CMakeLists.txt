belfry_host_test(wire_test bytes_test.cpp property_test.cpp)
target_link_libraries(wire_test PRIVATE test_bench)

belfry_core_tests(wire_test)
