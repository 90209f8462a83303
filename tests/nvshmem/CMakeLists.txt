belfry_kernel_program(nvshmem_pe BRIEF
  collectives_test.hip
  point_to_point_test.hip
  runtime_test.hip
  signatures_test.hip
)
target_link_libraries(nvshmem_pe PRIVATE test_main)
add_test(NAME nvshmem_calls
  COMMAND belfry_cli run -n 3 --nic sim --pes-per-node 2 --timeout 200 $<TARGET_FILE:nvshmem_pe>)
if(NOT BELFRY_KERNELS_RUN)
  set_tests_properties(nvshmem_calls PROPERTIES DISABLED ON)
endif()
if(BELFRY_GPU STREQUAL cpu)
  add_test(NAME nvshmem_calls_seeded
    COMMAND belfry_cli run -n 3 --seed 1 --timeout 200 $<TARGET_FILE:nvshmem_pe>)
endif()

# --check cannot be combined with a sanitizer.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  belfry_kernel_program(nvshmem_scripted_pe CPU_ONLY BRIEF scripted_pe.hip)
else()
  belfry_kernel_program(nvshmem_scripted_pe CHECK BRIEF scripted_pe.hip)
endif()
belfry_host_test(nvshmem_jobs_test jobs_test.cpp settings_test.cpp)
target_link_libraries(nvshmem_jobs_test PRIVATE test_process)
target_compile_definitions(nvshmem_jobs_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  SCRIPTED_PE="$<TARGET_FILE:nvshmem_scripted_pe>"
)
add_dependencies(nvshmem_jobs_test nvshmem_scripted_pe)

if(OPEN_MPI_FOUND AND BELFRY_MPIRUN)
  list(TRANSFORM OPEN_MPI_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
  target_compile_options(nvshmem_scripted_pe PRIVATE ${mpi_includes})
  target_include_directories(nvshmem_scripted_pe_description SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(nvshmem_scripted_pe PRIVATE ${OPEN_MPI_LINK_LIBRARIES})
  target_compile_definitions(nvshmem_scripted_pe PRIVATE WITH_MPI OMPI_SKIP_MPICXX)
  target_compile_definitions(nvshmem_jobs_test PRIVATE MPIRUN="${BELFRY_MPIRUN}")
else()
  message(STATUS "No Open MPI here: NVSHMEM's start-up through MPI is not tested")
endif()
