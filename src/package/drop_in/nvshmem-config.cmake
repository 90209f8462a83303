# NVSHMEM's package, for a project that `belfry cc` compiles.
include("${CMAKE_CURRENT_LIST_DIR}/../common.cmake")

set(NVSHMEM_INCLUDE_DIR ${_belfry_headers})
set(NVSHMEM_BIN_DIR "${_belfry_prefix}/bin")
get_filename_component(NVSHMEM_LIB_DIR "${_belfry_library}" DIRECTORY)

_belfry_stand_in(nvshmem::nvshmem_host)
_belfry_stand_in(nvshmem::nvshmem_device nvshmem::nvshmem_host)
_belfry_stand_in(nvshmem::nvshmem nvshmem::nvshmem_device)

# CMake's CUDA language runs nvcc itself, which must then be told what `belfry cc` would tell it.
if(CMAKE_CUDA_COMPILER_LOADED)
  if(CMAKE_CXX_COMPILER_LOADED AND
     NOT "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS}" MATCHES "--gpu[ =]+cuda")
    set(${CMAKE_FIND_PACKAGE_NAME}_FOUND FALSE)
    string(CONCAT ${CMAKE_FIND_PACKAGE_NAME}_NOT_FOUND_MESSAGE
      "CMake's CUDA language compiles for a real GPU, so give CXX='belfry cc --gpu cuda'. For the CPU "
      "executor, drop CUDA from project() and give the .cu files the property LANGUAGE CXX.")
    return()
  endif()
  # 64 registers fit blocks of 1,024 threads. Unlike the driver's --maxntid, this limit also reaches
  # the functions that a separable compilation compiles apart from their kernels.
  set(_belfry_options -DBELFRY_GPU_CUDA --expt-relaxed-constexpr --extended-lambda
    -maxrregcount=64 --pre-include=belfry/header_guard.h)
  set_target_properties(nvshmem::nvshmem_host PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_belfry_headers};${_belfry_cuda_headers}"
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CUDA>:${_belfry_options}>"
    INTERFACE_LINK_LIBRARIES "${_belfry_library}")
  set_property(TARGET nvshmem::nvshmem_host APPEND PROPERTY INTERFACE_COMPILE_FEATURES cuda_std_17)
endif()
