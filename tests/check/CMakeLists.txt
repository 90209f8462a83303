# --check cannot be combined with a sanitizer.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

# The programs become one executable, whose first argument picks one. Compiled and linked one by
# one they would take ten minutes.
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle)
file(GLOB host_programs CONFIGURE_DEPENDS programs/host/*.c)
file(GLOB kernel_programs CONFIGURE_DEPENDS programs/kernel/*.hip)
set(units ${bundle}/kernels.hip)
set(text "#include \"tests/check/programs/kernel/pair.hpp\"\n#include \"tests/check/bundle.hpp\"\n")
set(entries "")
foreach(path IN LISTS host_programs)
  cmake_path(GET path STEM name)
  file(GENERATE OUTPUT ${bundle}/${name}.c
    CONTENT "#define main ${name}_main\n#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
  list(APPEND units ${bundle}/${name}.c)
  string(APPEND text "extern \"C\" int ${name}_main(int, char**);\n")
  string(APPEND entries "  {\"host/${name}\", ${name}_main},\n")
endforeach()
foreach(path IN LISTS kernel_programs)
  cmake_path(GET path STEM name)
  string(APPEND text "namespace ${name} {\n#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n}\n")
  string(APPEND entries "  {\"kernel/${name}\", ${name}::main},\n")
endforeach()
file(GENERATE OUTPUT ${bundle}/kernels.hip
  CONTENT "${text}int main(int argc, char** argv) {\n  return run_chosen({\n${entries}  }, argc, argv);\n}\n")

function(checked_program name)
  belfry_kernel_program(${name} CHECK CXX17 ${ARGN})
  target_compile_definitions(${name} PRIVATE BELFRY_NO_MPI)
endfunction()

checked_program(check_pairs ${units})
target_compile_definitions(check_pairs PRIVATE _POSIX_C_SOURCE=200809L)
target_compile_options(check_pairs PRIVATE -fopenmp)
target_link_libraries(check_pairs PRIVATE gomp)

checked_program(checked_ring ${PROJECT_SOURCE_DIR}/docs/examples/ring.hip)
checked_program(checked_seed_example BRIEF ${PROJECT_SOURCE_DIR}/docs/examples/seed_test.hip)
checked_program(checked_seed_mistake BRIEF ${PROJECT_SOURCE_DIR}/docs/examples/seed_test.hip)
target_compile_definitions(checked_seed_mistake PRIVATE FORGET_FENCE)
checked_program(checked_cluster BRIEF cluster.cpp)
checked_program(checked_orderings BRIEF orderings.hip)
checked_program(checked_scopes BRIEF scopes.hip)
checked_program(bench_checking ../bench/checking.hip)
checked_program(bench_pending_puts ../bench/pending_puts.c)
set_target_properties(bench_checking bench_pending_puts PROPERTIES EXCLUDE_FROM_ALL ON)

belfry_host_test(check_test clock_test.cpp cluster_test.cpp command_test.cpp orderings_test.cpp pairs_test.cpp
  reports_test.cpp scopes_test.cpp stacks_test.cpp)
target_link_libraries(check_test PRIVATE belfry_results belfry_analysis test_process nlohmann_json::nlohmann_json)
target_compile_definitions(check_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  CHECKED_RING="$<TARGET_FILE:checked_ring>"
  CHECKED_CLUSTER="$<TARGET_FILE:checked_cluster>"
  CHECKED_ORDERINGS="$<TARGET_FILE:checked_orderings>"
  CHECKED_SCOPES="$<TARGET_FILE:checked_scopes>"
  SEED_EXAMPLE="$<TARGET_FILE:checked_seed_example>"
  SEED_MISTAKE="$<TARGET_FILE:checked_seed_mistake>"
  PAIRS="$<TARGET_FILE:check_pairs>"
  PROGRAMS="${CMAKE_CURRENT_SOURCE_DIR}/programs"
)
add_dependencies(check_test check_pairs checked_cluster checked_orderings checked_ring checked_scopes
  checked_seed_example checked_seed_mistake)
if(BELFRY_GPU STREQUAL cpu)
  add_test(NAME conformance.checked COMMAND belfry_cli check -n 3 --seeds 1 $<TARGET_FILE:conformance>)
endif()
set_tests_properties(check_test PROPERTIES COST 120) # The longest tests start first.
