# HIP's package, for a project that `belfry cc` compiles.
include("${CMAKE_CURRENT_LIST_DIR}/../common.cmake")

set(HIP_VERSION ${hip_VERSION})
set(hip_INCLUDE_DIRS ${_belfry_headers})
set(HIP_INCLUDE_DIRS ${_belfry_headers})
set(hip_LIBRARIES hip::host hip::device)
set(HIP_LIBRARIES ${hip_LIBRARIES})

_belfry_stand_in(hip::amdhip64)
_belfry_stand_in(hip::host hip::amdhip64)
_belfry_stand_in(hip::device hip::host)
set_target_properties(hip::device PROPERTIES
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-xhip>")
