# What `cmake --install` copies. No installed file names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)

block()
  set(here ${CMAKE_CURRENT_LIST_DIR})
  set(stage ${PROJECT_BINARY_DIR}/staged)

  # A folder of their own keeps <shmem.h>, <rocshmem/> and <hip/> from hiding other libraries'.
  install(DIRECTORY hal/include/ sim/include/ src/include/ DESTINATION include/belfry)
  install(DIRECTORY hal/gpu/cpu/include/ DESTINATION include/belfry/platform/cpu)
  install(DIRECTORY hal/gpu/cuda/include/ DESTINATION include/belfry/platform/cuda)

  # As a file it is not stripped, and the checker needs the names of its functions.
  install(FILES $<TARGET_FILE:belfry_sealed> ${belfry_sealed}/libbelfry.a DESTINATION lib)
  install(FILES ${belfry_sealed}/libbelfry_check_hooks.a ${belfry_sealed}/libbelfry_libc_shim.a
    DESTINATION lib/belfry)
  install(TARGETS belfry_preloaded_libc_shim belfry_mpi_shim DESTINATION lib/belfry)

  set(device_libraries "")
  if(belfry_hip_device_libraries)
    set(device_libraries lib/belfry/amdgcn)
    install(DIRECTORY ${belfry_hip_device_libraries}/ DESTINATION ${device_libraries}
      FILES_MATCHING PATTERN *.bc)
  endif()

  belfry_add_tool(belfry_installed_cli ${stage}
    HEADERS include/belfry
    CPU_HEADERS include/belfry/platform/cpu
    CUDA_HEADERS include/belfry/platform/cuda
    HIP_DEVICE_LIBRARIES ${device_libraries}
    SHARED_LIBRARY lib/libbelfry.so
    STATIC_LIBRARIES lib/libbelfry.a ${belfry_system_libraries}
    LIBC_SHIM lib/belfry/libbelfry_libc_shim.a
    PRELOADED_LIBC_SHIM lib/belfry/libbelfry_libc_shim.so
    MPI_SHIM lib/belfry/libbelfry_mpi_shim.so
    CHECK_HOOKS lib/belfry/libbelfry_check_hooks.a
    VIRTUAL_DEVICE lib/belfry/libbelfry_vnic.so)
  set_target_properties(belfry_installed_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS belfry_installed_cli DESTINATION bin)
  install(DIRECTORY ${stage}/lib/belfry DESTINATION lib)

  add_custom_target(belfry_installable ALL)
  add_dependencies(belfry_installable belfry_installed_cli belfry_sealed belfry_preloaded_libc_shim
    belfry_mpi_shim)
  if(TARGET belfry_vnic)
    install(TARGETS belfry_vnic DESTINATION lib/belfry)
    add_dependencies(belfry_installable belfry_vnic)
  endif()

  # The C++ runtime is named for the sake of programs that are linked as C.
  set(link_arguments -lstdc++ -lm -pthread ${belfry_sanitizer_flags})
  configure_package_config_file(${here}/belfry-config.cmake.in ${stage}/belfry-config.cmake
    INSTALL_DESTINATION lib/cmake/belfry NO_SET_AND_CHECK_MACRO)
  write_basic_package_version_file(${stage}/belfry-config-version.cmake
    COMPATIBILITY SameMinorVersion)
  install(FILES ${stage}/belfry-config.cmake ${stage}/belfry-config-version.cmake
    ${here}/functions.cmake DESTINATION lib/cmake/belfry)
  list(JOIN link_arguments " " link_arguments)
  # hipcc would compile a library that is named by its path.
  list(TRANSFORM belfry_system_libraries REPLACE "^(.*)/lib([^/]*)\\.(so|a)$" "-L\\1 -l\\2"
    OUTPUT_VARIABLE private_libraries)
  list(JOIN private_libraries " " private_libraries)
  foreach(package belfry belfry-hip)
    configure_file(${here}/${package}.pc.in ${stage}/${package}.pc @ONLY)
    install(FILES ${stage}/${package}.pc DESTINATION lib/pkgconfig)
  endforeach()

  install(FILES src/cli/gdb/belfry_gdb.py DESTINATION share/belfry)
  install(FILES README.md LICENSE DESTINATION share/doc/belfry)
  install(DIRECTORY docs DESTINATION share/doc/belfry)
endblock()
