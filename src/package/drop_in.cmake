# Makes PREFIX/lib/belfry look like an installation of ROCm and NVSHMEM to a project's CMake files.

# belfry_add_drop_in(PREFIX HEADERS CUDA_HEADERS SHARED_LIBRARY). A relative path starts from the
# prefix, wherever that is when a project is configured.
function(belfry_add_drop_in prefix HEADERS CUDA_HEADERS SHARED_LIBRARY)
  set(from ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/drop_in)
  set(root ${prefix}/lib/belfry)
  set(rocm_version 7.2.0)
  foreach(row "hip;${rocm_version}" "rocshmem;3.7.0" "nvshmem;3.4.5")
    list(POP_FRONT row package version)
    set(stem ${root}/lib/cmake/${package}/${package}-config)
    configure_file(${from}/${package}-config.cmake ${stem}.cmake COPYONLY)
    configure_file(${from}/version.cmake.in ${stem}-version.cmake @ONLY)
  endforeach()

  foreach(name HEADERS CUDA_HEADERS SHARED_LIBRARY)
    list(TRANSFORM ${name} PREPEND "\${_belfry_prefix}/" REGEX "^[a-z]")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${from}/common.cmake.in)
  file(READ ${from}/common.cmake.in text)
  # file(GENERATE) knows where the build tree's library is.
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT ${root}/lib/cmake/common.cmake CONTENT "${text}")

  # rocSHMEM's projects look for these two before project(). hipcc is not in bin/, where it would
  # hide the real one from those who have that folder on PATH.
  file(CONFIGURE OUTPUT ${root}/.info/version CONTENT "${rocm_version}\n")
  file(CREATE_LINK ../../bin/belfry ${root}/hipcc SYMBOLIC)
endfunction()
