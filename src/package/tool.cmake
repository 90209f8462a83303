# Links the tool, telling it where the rest of Belfry is. Included after library.cmake.

include(${CMAKE_CURRENT_LIST_DIR}/drop_in.cmake)

# Sets `out` to the items as a list of C++ string literals.
function(belfry_quote out)
  list(TRANSFORM ARGN REPLACE "^.+$" "R\"belfry(\\0)belfry\"")
  list(JOIN ARGN ", " text)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# belfry_add_tool(TARGET PREFIX HEADERS... CPU_HEADERS ...), with a keyword for each path of an
# Installation. It makes PREFIX/bin/belfry, and OpenSHMEM's names for it in PREFIX/lib/belfry/bin.
# A relative path starts from the prefix, wherever that is when the tool runs.
function(belfry_add_tool target prefix)
  set(paths CPU_HEADERS CUDA_HEADERS HIP_DEVICE_LIBRARIES SHARED_LIBRARY LIBC_SHIM
    PRELOADED_LIBC_SHIM MPI_SHIM CHECK_HOOKS VIRTUAL_DEVICE)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "${paths}" "HEADERS;STATIC_LIBRARIES")
  foreach(name IN LISTS paths ITEMS HEADERS STATIC_LIBRARIES)
    belfry_quote(${name} ${arg_${name}})
  endforeach()
  belfry_quote(C_COMPILER ${CMAKE_C_COMPILER})
  belfry_quote(CXX_COMPILER ${CMAKE_CXX_COMPILER})
  belfry_quote(SANITIZER_FLAGS ${belfry_sanitizer_flags})
  set(template ${PROJECT_SOURCE_DIR}/src/cli/cc/installation.cpp.in)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${template})
  file(READ ${template} text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT ${prefix}/generated/installation.cpp CONTENT "${text}")

  add_executable(${target} ${prefix}/generated/installation.cpp)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME belfry RUNTIME_OUTPUT_DIRECTORY ${prefix}/bin)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE belfry_commands)

  file(MAKE_DIRECTORY ${prefix}/lib/belfry/bin)
  foreach(name oshcc oshc++ oshrun)
    file(CREATE_LINK ../../../bin/belfry ${prefix}/lib/belfry/bin/${name} SYMBOLIC)
  endforeach()
  belfry_add_drop_in(${prefix} "${arg_HEADERS}" ${arg_CUDA_HEADERS} ${arg_SHARED_LIBRARY})
endfunction()

separate_arguments(belfry_sanitizer_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
list(FILTER belfry_sanitizer_flags
  INCLUDE REGEX "^(-f(no-)?sanitize|-fno-omit-frame-pointer$|--coverage$)")
belfry_hip_device_libraries(belfry_hip_device_libraries)

block()
  # Real paths, because that is how g++ names system headers in its line markers.
  file(REAL_PATH ${PROJECT_SOURCE_DIR} root)
  belfry_add_tool(belfry_cli ${PROJECT_BINARY_DIR}
    HEADERS ${root}/hal/include ${root}/sim/include ${root}/src/include
    CPU_HEADERS ${root}/hal/gpu/cpu/include
    CUDA_HEADERS ${root}/hal/gpu/cuda/include
    HIP_DEVICE_LIBRARIES ${belfry_hip_device_libraries}
    SHARED_LIBRARY $<TARGET_FILE:belfry::belfry>
    STATIC_LIBRARIES ${belfry_sealed}/libbelfry.a ${belfry_system_libraries}
    LIBC_SHIM $<TARGET_FILE:belfry_libc_shim>
    PRELOADED_LIBC_SHIM $<TARGET_FILE:belfry_preloaded_libc_shim>
    MPI_SHIM $<TARGET_FILE:belfry_mpi_shim>
    CHECK_HOOKS $<TARGET_FILE:belfry_check_hooks>
    VIRTUAL_DEVICE lib/libbelfry_vnic.so)
endblock()
add_executable(belfry::tool ALIAS belfry_cli)
add_dependencies(belfry_cli ${belfry_linked} belfry_check_hooks belfry_preloaded_libc_shim
  belfry_mpi_shim)
if(TARGET belfry_vnic)
  add_dependencies(belfry_cli belfry_vnic)
endif()

# What functions.cmake needs to know. Objects wait for the whole tool, but of its parts only the
# driver can change them.
set(belfry_driver_stamp ${PROJECT_BINARY_DIR}/generated/driver.stamp)
add_custom_command(OUTPUT ${belfry_driver_stamp}
  COMMAND ${CMAKE_COMMAND} -E touch ${belfry_driver_stamp} DEPENDS belfry_driver belfry_rewriter VERBATIM)
add_custom_target(belfry_compiler DEPENDS ${belfry_driver_stamp})
add_dependencies(belfry_compiler belfry_cli)
set_target_properties(belfry_cli PROPERTIES
  BELFRY_PATH ${PROJECT_BINARY_DIR}/bin/belfry BELFRY_OBJECT_DEPENDS ${belfry_driver_stamp})
