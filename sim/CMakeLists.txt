target_include_directories(belfry PUBLIC include)
target_sources(belfry PRIVATE
  address.cpp
  audit.cpp
  completion_queue.cpp
  fabric.cpp
  nic.cpp
  packet.cpp
  port.cpp
  receive_ring.cpp
  receiver.cpp
  requester.cpp
  responder.cpp
  send_ring.cpp
)
add_subdirectory(vnic)
