belfry_add_layer(api ON backend SOURCES
  current_pe.cpp
  executor_options.cpp
  mpi_rendezvous.cpp
  shmem/announce.cpp
  shmem/atomics.cpp
  shmem/collectives.cpp
  shmem/reductions.cpp
  shmem/setup.cpp
  shmem/synchronization.cpp
  shmem/teams.cpp
  shmem/transfers.cpp
)
target_compile_definitions(belfry_api PRIVATE BELFRY_VERSION="${PROJECT_VERSION}")
