belfry_host_test(launchers_test agreement_test.cpp scale_test.cpp tree_test.cpp)
target_link_libraries(launchers_test PRIVATE test_process)
target_compile_definitions(launchers_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  SCRIPTED_PE="$<TARGET_FILE:scripted_pe>"
)
add_dependencies(launchers_test scripted_pe)

add_executable(launched_pe launched_pe.c)
target_link_libraries(launched_pe PRIVATE belfry)
target_compile_definitions(launchers_test PRIVATE LAUNCHED_PE="$<TARGET_FILE:launched_pe>")
add_dependencies(launchers_test launched_pe)

# A build with sanitizers has no virtual device.
if(TARGET belfry_vnic)
  target_sources(launchers_test PRIVATE simulator_test.cpp)
  target_compile_definitions(launchers_test PRIVATE
    HAS_VNIC CONFORMANCE="$<TARGET_FILE:conformance>")
  add_dependencies(launchers_test conformance)
endif()

if(OPEN_MPI_FOUND AND BELFRY_MPIRUN)
  add_executable(launched_mpi_pe launched_pe.c)
  target_compile_definitions(launched_mpi_pe PRIVATE WITH_MPI)
  target_include_directories(launched_mpi_pe SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(launched_mpi_pe PRIVATE belfry ${OPEN_MPI_LINK_LIBRARIES})
  target_sources(launchers_test PRIVATE mpirun_test.cpp)
  target_compile_definitions(launchers_test PRIVATE
    MPIRUN="${BELFRY_MPIRUN}"
    LAUNCHED_MPI_PE="$<TARGET_FILE:launched_mpi_pe>"
  )
  add_dependencies(launchers_test launched_mpi_pe)
else()
  message(STATUS "No Open MPI here: start-up under mpirun is not tested")
endif()
