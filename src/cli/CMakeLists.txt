find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# `belfry cc`. Of the tool's parts, only these two can change a kernel's object file.
belfry_add_part(belfry_rewriter STATIC
  cc/assembly.cpp
  cc/assembly_amd.cpp
  cc/assembly_instruction.cpp
  cc/assembly_ptx.cpp
  cc/cuda/merge.cpp
  cc/cuda/one_sided.cpp
  cc/cuda/pass.cpp
  cc/cuda/survey.cpp
  cc/device_variables.cpp
  cc/edits.cpp
  cc/files.cpp
  cc/kernel_entries.cpp
  cc/launches.cpp
  cc/parameters.cpp
  cc/positions/expressions.cpp
  cc/positions/followed.cpp
  cc/positions/functions.cpp
  cc/positions/pass.cpp
  cc/positions/polls.cpp
  cc/positions/statements.cpp
  cc/positions/syntax.cpp
  cc/positions/volatiles.cpp
  cc/rewriter.cpp
  cc/shared_declaration.cpp
  cc/shared_memory.cpp
  cc/statement_walk.cpp
  cc/tokens.cpp
  cc/type_names.cpp
  cc/variable_declaration.cpp
)
belfry_add_part(belfry_driver STATIC
  cc/cc.cpp
  cc/checking.cpp
  cc/cpu_toolchain.cpp
  cc/cuda_toolchain.cpp
  cc/gpu_options.cpp
  cc/hip_toolchain.cpp
  cc/installation.cpp
  cc/request.cpp
  cc/response_files.cpp
  cc/rival_headers.cpp
  cc/rocm.cpp
  cc/toolchain.cpp
  cc/workspace.cpp
)
target_link_libraries(belfry_driver PRIVATE belfry_rewriter)

belfry_add_part(belfry_decode STATIC
  decode/classify.cpp
  decode/completion.cpp
  decode/cqe.cpp
  decode/decode.cpp
  decode/dumps.cpp
  decode/explain.cpp
  decode/fields.cpp
  decode/hex.cpp
  decode/hex_line.cpp
  decode/hex_lines.cpp
  decode/lines.cpp
  decode/messages.cpp
  decode/pattern.cpp
  decode/reports.cpp
  decode/rows.cpp
  decode/subject.cpp
  decode/syndromes.cpp
  decode/wqe.cpp
)

# What the tool makes of findings, and the files that it writes for the user.
belfry_add_part(belfry_results STATIC
  check/coverage.cpp
  check/groups.cpp
  check/json.cpp
  check/report.cpp
  check/sarif.cpp
  check/suppressions.cpp
  check/text.cpp
  results_file.cpp
)
target_link_libraries(belfry_results PRIVATE nlohmann_json::nlohmann_json belfry_analysis)

# The rest of the tool but its Installation. src/package/tool.cmake makes the executables.
belfry_add_part(belfry_commands OBJECT
  check/check.cpp
  check/checked_run.cpp
  check/repeated_input.cpp
  check/search.cpp
  command_line.cpp
  info/compilers.cpp
  info/gpus.cpp
  info/info.cpp
  info/rdma_devices.cpp
  main.cpp
  preload.cpp
  replay/replay.cpp
  replay/timeline.cpp
  run/launcher.cpp
  run/process_tree.cpp
  run/spawner.cpp
  vnic.cpp
)
target_link_libraries(belfry_commands PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json
  belfry_results belfry_analysis belfry_decode belfry_driver belfry_vnic_core belfry_backend)
foreach(target belfry_commands belfry_results)
  target_compile_definitions(${target} PRIVATE BELFRY_VERSION="${PROJECT_VERSION}")
endforeach()

# These do little but wait for other processes and print, and would be slow to optimize.
foreach(target belfry_commands belfry_decode belfry_driver belfry_results)
  target_compile_options(${target} PRIVATE -Og)
endforeach()

# No fuzz target calls these, and with a sanitizer's checks in them they take minutes to optimize.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  foreach(target belfry_analysis belfry_api belfry_commands belfry_driver belfry_results)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()
