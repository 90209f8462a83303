belfry_kernel_program(belfry_bench consumed.hip job.hip kernels.hip moe.hip posting.hip recycling.hip scale.hip seeds.hip)
add_library(bench_host OBJECT host.cpp main.cpp report.cpp)
target_compile_options(belfry_bench PRIVATE -O2)
set_source_files_properties(host.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(bench_host PRIVATE belfry CLI11::CLI11 nlohmann_json::nlohmann_json)
belfry_cache_objects(bench_host)
target_link_libraries(belfry_bench PRIVATE bench_host)

add_executable(other_bench EXCLUDE_FROM_ALL host.cpp other_library.cpp report.cpp)
target_link_libraries(other_bench PRIVATE belfry nlohmann_json::nlohmann_json)

# These pass or fail by the data that was moved, never by a timing.
set(bench $<TARGET_FILE:belfry_bench> --quick)
add_test(NAME bench.alone COMMAND ${bench} --json posting consumed seeds scale recycling)
add_test(NAME bench.in_process COMMAND ${bench} --in-process)
add_test(NAME bench.sim COMMAND belfry_cli run -n 3 --nic sim --transport dc --stats ${bench})
add_test(NAME bench.ipc COMMAND belfry_cli run -n 2 --nic sim --pes-per-node 2 ${bench}
  host kernels moe streams)
if(TARGET belfry_vnic)
  foreach(nic IN ITEMS mlx5 verbs)
    add_test(NAME bench.${nic} COMMAND belfry_cli vnic --
      $<TARGET_FILE:belfry_cli> run -n 2 --nic ${nic} --pes-per-node 1 ${bench})
  endforeach()
endif()
if(NOT BELFRY_KERNELS_RUN)
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES DISABLED ON)
endif()
