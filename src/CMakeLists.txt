target_include_directories(belfry PUBLIC include)

find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED pmix)
target_link_libraries(belfry PRIVATE ${PMIX_LINK_LIBRARIES})
# Naming /usr/include would move it ahead of the C++ library's folder, and break #include_next.
list(REMOVE_ITEM PMIX_INCLUDE_DIRS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM PMIX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pmix_includes)
set_source_files_properties(launch/pmix.cpp TARGET_DIRECTORY belfry
  PROPERTIES COMPILE_OPTIONS "${pmix_includes}")

target_sources(belfry PRIVATE
  context_queues.cpp
  fault_text.cpp
  heap/heap_backing.cpp
  heap/program_variables.cpp
  heap/range_allocator.cpp
  heap/symmetric_heap.cpp
  heap/user_buffers.cpp
  host_runtime.cpp
  join/agreement.cpp
  join/checking.cpp
  join/cluster.cpp
  join/fault_spec.cpp
  join/nic_choice.cpp
  join/runtime.cpp
  join/seed_search.cpp
  join/seeding.cpp
  join/shared_variable.cpp
  join/simulation.cpp
  launch/bootstrap.cpp
  launch/ending.cpp
  launch/group.cpp
  launch/group_hub.cpp
  launch/inheritance.cpp
  launch/meeting.cpp
  launch/mpi_use.cpp
  launch/pmix.cpp
  launch/protocol.cpp
  launch/tree.cpp
  launch/tree_links.cpp
  launch/unique_id.cpp
  pe.cpp
  queue_numbers.cpp
  recycling_pool.cpp
  scratch.cpp
  self_test.cpp
  send_queues.cpp
  settings.cpp
  settings_table.cpp
  settings_text.cpp
  side.cpp
  spellings/current_pe.cpp
  spellings/shmem/announce.cpp
  spellings/shmem/atomics.cpp
  spellings/shmem/collectives.cpp
  spellings/shmem/reductions.cpp
  spellings/shmem/setup.cpp
  spellings/shmem/synchronization.cpp
  spellings/shmem/teams.cpp
  spellings/shmem/transfers.cpp
  stats.cpp
  teams.cpp
  teams_memory.cpp
  teams_split.cpp
)
set_source_files_properties(spellings/shmem/announce.cpp TARGET_DIRECTORY belfry
  PROPERTIES COMPILE_DEFINITIONS BELFRY_VERSION="${PROJECT_VERSION}")

add_subdirectory(cli)
