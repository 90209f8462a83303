find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(belfry_cli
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
set_target_properties(belfry_cli PROPERTIES OUTPUT_NAME belfry)
target_include_directories(belfry_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(belfry_cli PRIVATE BELFRY_VERSION="${PROJECT_VERSION}")
target_link_libraries(belfry_cli PRIVATE belfry CLI11::CLI11 ${BELFRY_IBVERBS} fmt::fmt
  nlohmann_json::nlohmann_json)

target_link_libraries(belfry_cli PRIVATE belfry_vnic_core)
if(TARGET belfry_vnic)
  add_dependencies(belfry_cli belfry_vnic)
endif()

target_sources(belfry_cli PRIVATE check/check.cpp check/report.cpp check/suppressions.cpp)
target_link_libraries(belfry_cli PRIVATE belfry_analysis)
add_dependencies(belfry_cli belfry_check_hooks)

add_subdirectory(decode)
target_link_libraries(belfry_cli PRIVATE belfry_decode)

add_subdirectory(cc)
target_link_libraries(belfry_cli PRIVATE belfry_driver)
