target_include_directories(belfry PUBLIC include)
# Nobody replaces one of its functions with another library's, so they may be inlined.
target_compile_options(belfry PRIVATE -fno-semantic-interposition)

target_sources(belfry PRIVATE
  alarm.cpp
  memory.cpp
  scheduler.cpp
  soft_nic/atomic_unit.cpp
  soft_nic/cqe_writer.cpp
  soft_nic/decoder.cpp
  soft_nic/host_rings.cpp
  soft_nic/ring_reader.cpp
  spares.cpp
  thread_state.cpp
)
add_subdirectory(cpu)
add_subdirectory(mlx5)
add_subdirectory(rdma)
add_subdirectory(verbs)
