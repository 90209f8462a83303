# Links the tool, telling it where the rest of Belfry is. Included after library.cmake.

# Sets `out` to the items as a list of C++ string literals.
function(belfry_quote out)
  list(TRANSFORM ARGN REPLACE "^.+$" "R\"belfry(\\0)belfry\"")
  list(JOIN ARGN ", " text)
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

# Appends to the list `out` the linker arguments for `item`: a target, a path, a flag or a name.
function(belfry_link_arguments out item)
  string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
  if(TARGET "${item}")
    get_target_property(type ${item} TYPE)
    if(type MATCHES "^(STATIC|SHARED|UNKNOWN)_LIBRARY$")
      list(APPEND ${out} "$<TARGET_LINKER_FILE:${item}>")
    endif()
    get_property(needs TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
    foreach(need IN LISTS needs)
      belfry_link_arguments(${out} "${need}")
    endforeach()
  elseif(item MATCHES "^::@" OR item STREQUAL "")
    # CMake's own mark around items that were linked from another directory.
  elseif(item MATCHES "::|\\$<")
    message(FATAL_ERROR "belfry cc cannot be told how to link ${item}; make it a GLOBAL target")
  elseif(item MATCHES "^[-/]")
    list(APPEND ${out} "${item}")
  else()
    list(APPEND ${out} "-l${item}")
  endif()
  set(${out} "${${out}}" PARENT_SCOPE)
endfunction()

# The distributions' AMD device libraries predate gfx942, which needs only one more constant. Sets
# `out` to a folder that has them and it, or to nothing if they or LLVM's assembler are missing.
function(belfry_hip_device_libraries out)
  set(${out} "" PARENT_SCOPE)
  file(GLOB libraries CONFIGURE_DEPENDS
    /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode/*.bc
    /usr/lib/llvm-*/lib/clang/*/amdgcn/bitcode/*.bc)
  find_program(BELFRY_LLVM_AS llvm-as-19)
  if(NOT libraries OR NOT BELFRY_LLVM_AS)
    return()
  endif()
  set(folder ${PROJECT_BINARY_DIR}/generated/device_libraries)
  file(MAKE_DIRECTORY ${folder})
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(CREATE_LINK ${library} ${folder}/${name} SYMBOLIC)
  endforeach()
  if(NOT EXISTS ${folder}/oclc_isa_version_942.bc)
    file(WRITE ${folder}/oclc_isa_version_942.ll
      "target triple = \"amdgcn-amd-amdhsa\"\n"
      "@__oclc_ISA_version = linkonce_odr protected addrspace(4) constant i32 9402\n")
    execute_process(COMMAND ${BELFRY_LLVM_AS} oclc_isa_version_942.ll
      WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${out} ${folder} PARENT_SCOPE)
endfunction()

# belfry_add_tool(TARGET PREFIX HEADERS... CPU_HEADERS ...), with a keyword for each path of an
# Installation. It makes PREFIX/bin/belfry, and OpenSHMEM's names for it in PREFIX/lib/belfry/bin.
# A relative path starts from the prefix, wherever that is when the tool runs.
function(belfry_add_tool target prefix)
  set(paths CPU_HEADERS CUDA_HEADERS HIP_DEVICE_LIBRARIES CHECK_HOOKS VIRTUAL_DEVICE)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "${paths}" "HEADERS;LIBRARIES")
  foreach(name IN LISTS paths ITEMS HEADERS LIBRARIES)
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
endfunction()

separate_arguments(belfry_sanitizer_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
list(FILTER belfry_sanitizer_flags
  INCLUDE REGEX "^(-f(no-)?sanitize|-fno-omit-frame-pointer$|--coverage$)")
belfry_hip_device_libraries(belfry_hip_device_libraries)

block()
  # Real paths, because that is how g++ names system headers in its line markers.
  file(REAL_PATH ${PROJECT_SOURCE_DIR} root)
  set(libraries "")
  belfry_link_arguments(libraries belfry::belfry)
  belfry_add_tool(belfry_cli ${PROJECT_BINARY_DIR}
    HEADERS ${root}/hal/include ${root}/sim/include ${root}/src/include
    CPU_HEADERS ${root}/hal/cpu/include
    CUDA_HEADERS ${root}/hal/cuda/include
    HIP_DEVICE_LIBRARIES ${belfry_hip_device_libraries}
    LIBRARIES ${libraries}
    CHECK_HOOKS $<TARGET_FILE:belfry_check_hooks>
    VIRTUAL_DEVICE lib/libbelfry_vnic.so)
endblock()
add_executable(belfry::tool ALIAS belfry_cli)
add_dependencies(belfry_cli belfry_check_hooks)
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(belfry_cli belfry_sealed)
endif()
if(TARGET belfry_vnic)
  add_dependencies(belfry_cli belfry_vnic)
endif()

# What functions.cmake needs to know. Objects wait for the whole tool, but of its parts only the
# driver can change them.
set(belfry_driver_stamp ${PROJECT_BINARY_DIR}/generated/driver.stamp)
add_custom_command(OUTPUT ${belfry_driver_stamp}
  COMMAND ${CMAKE_COMMAND} -E touch ${belfry_driver_stamp} DEPENDS belfry_driver VERBATIM)
add_custom_target(belfry_compiler DEPENDS ${belfry_driver_stamp})
add_dependencies(belfry_compiler belfry_cli)
set_target_properties(belfry_cli PROPERTIES
  BELFRY_PATH ${PROJECT_BINARY_DIR}/bin/belfry BELFRY_OBJECT_DEPENDS ${belfry_driver_stamp})
