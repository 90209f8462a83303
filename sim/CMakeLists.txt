target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  address.cpp
  audit.cpp
  completion_queue.cpp
  explorer.cpp
  fabric.cpp
  injector.cpp
  nic.cpp
  packet.cpp
  port.cpp
  receive_ring.cpp
  receiver.cpp
  requester.cpp
  responder.cpp
  seeded/interpose_locks.cpp
  seeded/interpose_threads.cpp
  seeded/interpose_time.cpp
  seeded/schedule.cpp
  seeded/scheduler.cpp
  seeded/watchdog.cpp
  send_ring.cpp
  sender.cpp
  sender_packets.cpp
)
add_subdirectory(vnic)
