cmake_minimum_required(VERSION 3.25)
project(belfry VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "GPU-initiated OpenSHMEM, with a simulated NIC and a race checker")

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(multi_config)
  message(FATAL_ERROR "Belfry is built in one configuration at a time; use -G Ninja or "
    "-G 'Unix Makefiles', or install Belfry and use find_package(belfry)")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The tests and the packaging use dependencies that other folders find.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

set(BELFRY_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_FLAGS MATCHES -fsanitize)
  # g++'s manual warns that sanitizers make this one cry wolf.
  list(APPEND BELFRY_WARNINGS -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ takes each file of a bundle for a header. clang, which compiles for AMD, has no such warning.
  set(for_amd $<STREQUAL:$<TARGET_PROPERTY:BELFRY_PLATFORM>,hip>)
  list(APPEND BELFRY_WARNINGS $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:${for_amd}>>:-Wno-subobject-linkage>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # clang 19 finds one inside libstdc++ 12's own stable_sort.
  list(APPEND BELFRY_WARNINGS -Wno-deprecated-declarations)
endif()
add_compile_options(${BELFRY_WARNINGS})

include(src/package/layers.cmake)
add_subdirectory(hal)
add_subdirectory(sim)
add_subdirectory(src)

include(src/package/library.cmake)
include(src/package/tool.cmake)
include(src/package/functions.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(src/package/install.cmake)
include(src/package/cpack.cmake)

option(BELFRY_TESTS "Build the tests, which need doctest" ON)
if(BELFRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
