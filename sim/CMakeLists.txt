belfry_add_layer(sim ON hal SOURCES
  check/channel.cpp
  check/record/calls.cpp
  check/record/mpi.cpp
  check/record/reporter.cpp
  check/record/sites.cpp
  check/record/unwinder.cpp
  model/address.cpp
  model/audit.cpp
  model/bare_queue_pair.cpp
  model/completion_queue.cpp
  model/connection.cpp
  model/explorer.cpp
  model/fabric.cpp
  model/indirect_key.cpp
  model/injector.cpp
  model/manual_scheduler.cpp
  model/nic.cpp
  model/packet.cpp
  model/port.cpp
  model/receive_ring.cpp
  model/receiver.cpp
  model/requester.cpp
  model/responder.cpp
  model/send_ring.cpp
  model/sender.cpp
  model/sender_local.cpp
  model/sender_packets.cpp
  model/sender_streak.cpp
  model/withheld.cpp
  mpi/abi.cpp
  mpi/board.cpp
  mpi/calls.cpp
  mpi/datatypes.cpp
  mpi/exchanges.cpp
  mpi/rank.cpp
  mpi/session.cpp
  seeded/confinement.cpp
  seeded/interpose.cpp
  seeded/interpose_c11.cpp
  seeded/interpose_locks.cpp
  seeded/interpose_threads.cpp
  seeded/interpose_time.cpp
  seeded/leak_check.cpp
  seeded/schedule.cpp
  seeded/scheduler.cpp
  seeded/watchdog.cpp
  trace/file.cpp
  trace/record.cpp
  trace/recorder.cpp
  trace/replay.cpp
  trace/stage.cpp
)
find_package(Boost REQUIRED CONFIG)
target_link_libraries(belfry_sim PRIVATE Boost::headers)

# What redefines the C library's blocking functions, as an archive to link and a module to preload.
# It is loaded into any program, so it has no sanitizer's code and needs no C++ library.
belfry_add_part(belfry_libc_shim STATIC seeded/libc_shim.cpp)
target_compile_options(belfry_libc_shim PRIVATE -fno-sanitize=all)
set_target_properties(belfry_libc_shim PROPERTIES INTERFACE_LINK_LIBRARIES "" UNITY_BUILD OFF)
add_library(belfry_preloaded_libc_shim MODULE $<TARGET_OBJECTS:belfry_libc_shim>)
set_target_properties(belfry_preloaded_libc_shim PROPERTIES OUTPUT_NAME belfry_libc_shim LINKER_LANGUAGE C)
target_link_options(belfry_preloaded_libc_shim PRIVATE -fno-sanitize=all LINKER:--no-undefined)

# The same for MPI's functions, which is only ever preloaded.
belfry_add_part(belfry_mpi_shim MODULE mpi/shim.cpp)
set_target_properties(belfry_mpi_shim PROPERTIES LINKER_LANGUAGE C UNITY_BUILD OFF LINK_LIBRARIES "")
target_include_directories(belfry_mpi_shim PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(belfry_mpi_shim PRIVATE -fno-sanitize=all -fno-exceptions -O0 -g0)
target_link_options(belfry_mpi_shim PRIVATE -fno-sanitize=all LINKER:--no-undefined)

add_subdirectory(check)
add_subdirectory(vnic)
