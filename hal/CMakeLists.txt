target_include_directories(belfry PUBLIC include)
# Nobody replaces one of its functions with another library's, so they may be inlined.
target_compile_options(belfry PRIVATE -fno-semantic-interposition)

target_sources(belfry PRIVATE
  alarm.cpp
  atomic_unit.cpp
  cqe_writer.cpp
  decoder.cpp
  host_rings.cpp
  memory.cpp
  ring_reader.cpp
  scheduler.cpp
  spares.cpp
  thread_state.cpp
)
add_subdirectory(cpu)
add_subdirectory(mlx5)
add_subdirectory(rdma)
add_subdirectory(verbs)
