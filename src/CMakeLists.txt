target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  fault_text.cpp
  heap/range_allocator.cpp
  heap/symmetric_heap.cpp
  join/cluster.cpp
  join/nic_choice.cpp
  join/runtime.cpp
  launch/bootstrap.cpp
  launch/ending.cpp
  launch/inheritance.cpp
  launch/meeting.cpp
  launch/protocol.cpp
  pe.cpp
  send_queues.cpp
  settings.cpp
  settings_text.cpp
  side.cpp
  spellings/current_pe.cpp
  stats.cpp
)

add_subdirectory(cli)
