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
  fault_text.cpp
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
  memory/heap_backing.cpp
  memory/program_variables.cpp
  memory/range_allocator.cpp
  memory/recycling_pool.cpp
  memory/scratch.cpp
  memory/symmetric_heap.cpp
  memory/user_buffers.cpp
  pe.cpp
  queues/context_queues.cpp
  queues/queue_numbers.cpp
  queues/self_test.cpp
  queues/send_queues.cpp
  settings/settings.cpp
  settings/table.cpp
  settings/text.cpp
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
  teams/host_arrays.cpp
  teams/split.cpp
  teams/teams.cpp
)
set_source_files_properties(spellings/shmem/announce.cpp TARGET_DIRECTORY belfry
  PROPERTIES COMPILE_DEFINITIONS BELFRY_VERSION="${PROJECT_VERSION}")

add_subdirectory(cli)
