find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# All of the tool but its Installation. src/package/tool.cmake makes the executables.
add_library(belfry_commands OBJECT
  command_line.cpp
  info/compilers.cpp
  info/gpus.cpp
  info/info.cpp
  info/rdma_devices.cpp
  main.cpp
  replay/replay.cpp
  replay/timeline.cpp
  run/hub.cpp
  run/launcher.cpp
  run/outcome.cpp
  run/process_tree.cpp
  run/spawner.cpp
  search_path.cpp
  vnic.cpp
)
target_include_directories(belfry_commands PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(belfry_commands PRIVATE BELFRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(belfry_commands PRIVATE belfry CLI11::CLI11 ${BELFRY_IBVERBS} fmt::fmt
  nlohmann_json::nlohmann_json)

target_link_libraries(belfry_commands PRIVATE belfry_vnic_core)

target_sources(belfry_commands PRIVATE check/check.cpp check/report.cpp check/suppressions.cpp)
target_link_libraries(belfry_commands PRIVATE belfry_analysis)

add_subdirectory(decode)
target_link_libraries(belfry_commands PRIVATE belfry_decode)

add_subdirectory(cc)
target_link_libraries(belfry_commands PRIVATE belfry_driver)
