# Describes this build to `belfry cc`. Included once the library's target is complete.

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
  set(folder ${PROJECT_BINARY_DIR}/generated/amdgcn)
  file(MAKE_DIRECTORY ${folder})
  foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    file(CREATE_LINK ${library} ${folder}/${name} SYMBOLIC)
  endforeach()
  if(NOT EXISTS ${folder}/oclc_isa_version_942.bc)
    file(WRITE ${folder}/oclc_isa_version_942.ll
      "target triple = \"amdgcn-amd-amdhsa\"\n"
      "@__oclc_ISA_version = linkonce_odr protected addrspace(4) constant i32 9402\n")
    execute_process(COMMAND ${BELFRY_LLVM_AS} ${folder}/oclc_isa_version_942.ll
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${out} ${folder} PARENT_SCOPE)
endfunction()

block()
  # Real paths, because that is how g++ names system headers in its line markers.
  file(REAL_PATH ${PROJECT_SOURCE_DIR} root)
  belfry_quote(include_directories ${root}/hal/include ${root}/sim/include ${root}/src/include)
  belfry_quote(cpu_include_directory ${root}/hal/cpu/include)
  belfry_quote(cuda_include_directory ${root}/hal/cuda/include)
  belfry_quote(c_compiler ${CMAKE_C_COMPILER})
  belfry_quote(cxx_compiler ${CMAKE_CXX_COMPILER})

  set(libraries "")
  belfry_link_arguments(libraries belfry)
  belfry_quote(libraries ${libraries})
  belfry_quote(check_hooks $<TARGET_FILE:belfry_check_hooks>)

  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  list(FILTER flags INCLUDE REGEX "^(-f(no-)?sanitize|-fno-omit-frame-pointer$|--coverage$)")
  belfry_quote(sanitizer_flags ${flags})

  belfry_hip_device_libraries(folder)
  belfry_quote(hip_device_libraries ${folder})

  file(READ ${CMAKE_CURRENT_LIST_DIR}/installation.cpp.in template)
  string(CONFIGURE "${template}" text @ONLY)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/generated/installation.cpp CONTENT "${text}")
  set_property(DIRECTORY APPEND PROPERTY
    CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/installation.cpp.in)
endblock()
