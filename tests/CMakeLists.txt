find_package(doctest REQUIRED)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC belfry doctest::doctest fmt::fmt)
target_include_directories(test_main PUBLIC ${PROJECT_SOURCE_DIR})

# A doctest program made of plain C++ files. It may include the library's private headers.
function(belfry_host_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
