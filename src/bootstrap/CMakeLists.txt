belfry_add_layer(bootstrap ON settings SOURCES
  bootstrap.cpp
  ending.cpp
  group.cpp
  hub.cpp
  hub_client.cpp
  in_process.cpp
  inheritance.cpp
  lane_report.cpp
  lobby.cpp
  mpi_use.cpp
  outcome.cpp
  pmix.cpp
  protocol.cpp
  roll_call.cpp
  sockets.cpp
  tree.cpp
  tree_links.cpp
  unique_id.cpp
)

find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED pmix>=4.2)
target_link_libraries(belfry_bootstrap PUBLIC ${PMIX_LINK_LIBRARIES})
# Naming /usr/include would move it ahead of the C++ library's folder, and break #include_next.
list(REMOVE_ITEM PMIX_INCLUDE_DIRS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
target_include_directories(belfry_bootstrap SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
