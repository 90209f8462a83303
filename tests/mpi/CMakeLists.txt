# A seed needs the CPU executor, and --check cannot be combined with a sanitizer.
if(NOT TARGET rocshmem_mpi_starter OR NOT BELFRY_GPU STREQUAL cpu OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

list(TRANSFORM OPEN_MPI_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
foreach(name calls pairs)
  belfry_kernel_program(mpi_${name} CHECK BRIEF ${name}.c)
  target_compile_options(mpi_${name} PRIVATE ${mpi_includes})
  target_include_directories(mpi_${name}_description SYSTEM PRIVATE ${OPEN_MPI_INCLUDE_DIRS})
  target_link_libraries(mpi_${name} PRIVATE ${OPEN_MPI_LINK_LIBRARIES})
endforeach()

list(GET OPEN_MPI_LINK_LIBRARIES 0 mpi_library)
belfry_host_test(seeded_mpi_test seeded_mpi_test.cpp)
target_link_libraries(seeded_mpi_test PRIVATE test_process nlohmann_json::nlohmann_json)
target_compile_definitions(seeded_mpi_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  CALLS="$<TARGET_FILE:mpi_calls>"
  PAIRS="$<TARGET_FILE:mpi_pairs>"
  PAIRS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/pairs.c"
  MPIRUN="${BELFRY_MPIRUN}"
  MPI_LIBRARY="${mpi_library}"
  MPI_SHIM="$<TARGET_FILE:belfry_mpi_shim>"
  MPI_STARTER="$<TARGET_FILE:rocshmem_mpi_starter>"
)
add_dependencies(seeded_mpi_test mpi_calls mpi_pairs rocshmem_mpi_starter)
