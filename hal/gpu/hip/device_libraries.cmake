# AMD's own runtime is HIP, so this platform needs no headers of Belfry's.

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
