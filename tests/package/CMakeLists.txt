# A package is not made from a build with sanitizers.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

belfry_test_program(package_test
  cmake_test.cpp
  drop_in_test.cpp
  fetch_test.cpp
  install_test.cpp
  rivals_test.cpp
  symbols_test.cpp
  user.cpp
)
target_link_libraries(package_test PRIVATE cc_sandbox)
list(JOIN BELFRY_GPU_ARCHITECTURES "," architectures)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
target_compile_definitions(package_test PRIVATE
  BUILD_CACHE="${BELFRY_CACHE}"
  BUILD_FLAGS="${CMAKE_CXX_FLAGS_${build_type}}"
  BUILD_TREE="${PROJECT_BINARY_DIR}"
  SOURCE_TREE="${PROJECT_SOURCE_DIR}"
  TESTED_ARCHITECTURES="${architectures}"
  TESTED_GPU="${BELFRY_GPU}"
  UNSEALED_LIBRARY="$<TARGET_FILE:belfry>"
  VERSION="${PROJECT_VERSION}"
)
add_dependencies(package_test belfry_installable)

if(BELFRY_GPU STREQUAL cpu)
  add_test(NAME package_test COMMAND package_test -tse=fetch,gpu)
  set_tests_properties(package_test PROPERTIES COST 25)
  # It builds the library and the tool again, which takes minutes if they are not in the cache.
  add_test(NAME package_test.fetch COMMAND package_test -ts=fetch)
  set_tests_properties(package_test.fetch PROPERTIES LABELS fetch COST 20 TIMEOUT 1800)
else()
  add_test(NAME package_test COMMAND package_test -ts=gpu)
endif()
