target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  context_queues.cpp
  fault_text.cpp
  heap/heap_backing.cpp
  heap/program_variables.cpp
  heap/range_allocator.cpp
  heap/symmetric_heap.cpp
  heap/user_buffers.cpp
  host_runtime.cpp
  join/cluster.cpp
  join/nic_choice.cpp
  join/runtime.cpp
  launch/bootstrap.cpp
  launch/ending.cpp
  launch/inheritance.cpp
  launch/meeting.cpp
  launch/protocol.cpp
  pe.cpp
  recycling_pool.cpp
  scratch.cpp
  self_test.cpp
  send_queues.cpp
  settings.cpp
  settings_text.cpp
  side.cpp
  spellings/current_pe.cpp
  stats.cpp
  teams.cpp
  teams_memory.cpp
  teams_split.cpp
)

add_subdirectory(cli)
