belfry_host_test(layout_test include_directions_test.cpp public_headers_test.cpp)
target_compile_definitions(layout_test PRIVATE PROJECT_ROOT="${PROJECT_SOURCE_DIR}"
  C_COMPILER="${CMAKE_C_COMPILER}" CXX_COMPILER="${CMAKE_CXX_COMPILER}")
target_link_libraries(layout_test PRIVATE cc_sandbox)

# Each layer is linked with only those below it, so a call that goes up fails the build. A sanitizer's
# own calls are left for the executable to define.
if(BELFRY_GPU STREQUAL cpu AND NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  foreach(layer IN LISTS belfry_layers)
    add_library(${layer}_alone MODULE $<TARGET_OBJECTS:${layer}>)
    set_target_properties(${layer}_alone PROPERTIES
      LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${layer}_alone PRIVATE ${layer})
    target_link_options(${layer}_alone PRIVATE LINKER:--no-undefined,--strip-all)
  endforeach()
endif()
