# Each unit has its own copy of the default context's address, and all must be set.
belfry_kernel_program(rocshmem_pe APART BRIEF CXX17
  collectives_test.hip
  point_to_point_test.hip
  signatures_test.hip
)
target_link_libraries(rocshmem_pe PRIVATE test_main)
target_compile_definitions(rocshmem_pe PRIVATE BELFRY_NO_MPI)
# The counts of --stats show on which context, and how many times, a call acted.
add_test(NAME rocshmem_calls
  COMMAND belfry_cli run -n 3 --nic sim --stats --timeout 200 $<TARGET_FILE:rocshmem_pe>)
if(NOT BELFRY_KERNELS_RUN)
  set_tests_properties(rocshmem_calls PROPERTIES DISABLED ON)
endif()

belfry_kernel_program(rocshmem_starter BRIEF starter.hip)
target_compile_definitions(rocshmem_starter PRIVATE BELFRY_NO_MPI)
belfry_host_test(rocshmem_start_test start_test.cpp)
target_link_libraries(rocshmem_start_test PRIVATE test_process)
target_compile_definitions(rocshmem_start_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  SCRIPTED_PE="$<TARGET_FILE:rocshmem_starter>"
  $<$<STREQUAL:${BELFRY_GPU},cpu>:KERNELS_ON_CPU>
)
add_dependencies(rocshmem_start_test rocshmem_starter)

if(OPEN_MPI_FOUND AND BELFRY_MPIRUN)
  belfry_kernel_program(rocshmem_mpi_starter BRIEF CXX17 mpi_starter.hip)
  list(TRANSFORM OPEN_MPI_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  target_compile_options(rocshmem_mpi_starter PRIVATE ${mpi_includes})
  target_include_directories(rocshmem_mpi_starter_description SYSTEM PRIVATE
    ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(rocshmem_mpi_starter PRIVATE ${OPEN_MPI_LINK_LIBRARIES})
  target_sources(rocshmem_start_test PRIVATE mpi_test.cpp)
  target_compile_definitions(rocshmem_start_test PRIVATE
    MPIRUN="${BELFRY_MPIRUN}"
    MPI_STARTER="$<TARGET_FILE:rocshmem_mpi_starter>"
  )
  add_dependencies(rocshmem_start_test rocshmem_mpi_starter)
else()
  message(STATUS "No Open MPI here: rocSHMEM's start-up through MPI is not tested")
endif()
