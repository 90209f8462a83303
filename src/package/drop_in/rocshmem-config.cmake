# rocSHMEM's package, for a project that `belfry cc` compiles.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-config.cmake")

set(rocshmem_INCLUDE_DIRS ${_belfry_headers})
set(ROCSHMEM_INCLUDE_DIRS ${_belfry_headers})
set(rocshmem_LIBRARIES roc::rocshmem)
set(ROCSHMEM_LIBRARIES roc::rocshmem)

# Belfry needs no relocatable device code, but rocSHMEM's programs may have come to rely on it.
_belfry_stand_in(roc::rocshmem hip::device)
set_target_properties(roc::rocshmem PROPERTIES
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-fgpu-rdc>"
  INTERFACE_LINK_OPTIONS -fgpu-rdc)
