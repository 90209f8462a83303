belfry_host_test(path_test path_test.cpp)
