# The interpreter has no sanitizer's runtime, so it cannot load a library that needs one.
if(NOT BELFRY_GPU STREQUAL cpu OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Two extensions, as pybind11 builds them: one starts the job, and the other has the kernels.
foreach(name starter kernels)
  belfry_add_library(${name}_extension MODULE CHECK ${name}.hip)
  target_compile_definitions(${name}_extension PRIVATE BELFRY_NO_MPI)
  set_target_properties(${name}_extension PROPERTIES
    CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
  belfry_describe_kernel_sources(${name}_extension ${name}.hip)
endforeach()

belfry_host_test(shared_test extensions_test.cpp linking_test.cpp)
target_link_libraries(shared_test PRIVATE cc_sandbox)
target_compile_definitions(shared_test PRIVATE
  PYTHON="${Python3_EXECUTABLE}"
  KERNELS="$<TARGET_FILE:kernels_extension>"
  STARTER="$<TARGET_FILE:starter_extension>"
  PRELOADED_SHIM="$<TARGET_FILE:belfry_preloaded_libc_shim>"
)
add_dependencies(shared_test belfry_sealed kernels_extension starter_extension)
