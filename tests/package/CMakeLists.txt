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
target_compile_definitions(package_test PRIVATE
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
  # It builds the library and the tool again.
  add_test(NAME package_test.fetch COMMAND package_test -ts=fetch)
  set_tests_properties(package_test.fetch PROPERTIES LABELS fetch COST 110 TIMEOUT 1800)
else()
  add_test(NAME package_test COMMAND package_test -ts=gpu)
endif()
