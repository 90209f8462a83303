# Archives, so that a target holds only what it exercises.
add_library(fuzzed INTERFACE)
target_link_libraries(fuzzed INTERFACE belfry_decode belfry_rewriter belfry_vnic_core belfry_testing)

add_custom_target(fuzzers)

# What is not fuzzed keeps the other sanitizers, but compiles and runs far sooner without libFuzzer's.
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  foreach(part api backend bootstrap driver runtime settings)
    target_compile_options(belfry_${part} PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
  endforeach()
  # This preset uses the tool only to compile, so these are never run.
  foreach(part analysis commands results)
    target_compile_options(belfry_${part} PRIVATE -fno-sanitize=all -g0)
  endforeach()
  target_compile_options(belfry_hal PRIVATE
    -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/not_fuzzed.txt)
  get_target_property(programs core_tests MANUALLY_ADDED_DEPENDENCIES)
  foreach(program IN LISTS programs ITEMS test_main)
    target_compile_options(${program} PRIVATE -fno-sanitize=fuzzer-no-link)
  endforeach()
endif()

# belfry_fuzzer(NAME RUNS SOURCES...): the libFuzzer program fuzz_NAME, and a test that gives it RUNS
# inputs from a fixed seed. It starts from seeds/NAME/ and uses NAME.dict, if they exist.
function(belfry_fuzzer name runs)
  if(NOT CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    # The linter needs to be told how the files would be compiled.
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
    target_link_libraries(fuzz_${name} PRIVATE fuzzed)
    return()
  endif()
  add_executable(fuzz_${name} ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE fuzzed)
  target_compile_options(fuzz_${name} PRIVATE -O1)
  set_target_properties(fuzz_${name} PROPERTIES UNITY_BUILD ${BELFRY_BUNDLES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run.sh
    $<TARGET_FILE:fuzz_${name}> --fresh -seed=1 -runs=${runs})
  set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endfunction()

belfry_fuzzer(example 1000 ${PROJECT_SOURCE_DIR}/docs/examples/bare_queue_pair_fuzzer.cpp)
belfry_fuzzer(hex 5000 hex.cpp)
belfry_fuzzer(operations 5000 operations.cpp)
belfry_fuzzer(rewriter 40000 rewriter.cpp)
belfry_fuzzer(ring 15000 ring.cpp)
belfry_fuzzer(trace 5000 trace.cpp ${PROJECT_SOURCE_DIR}/src/cli/replay/timeline.cpp)
belfry_fuzzer(vnic 5000 vnic.cpp vnic_script.cpp)

# The unit tests of the builder, the decoder and the model, on the same instrumented objects.
if(CMAKE_CXX_FLAGS MATCHES -fcoverage-mapping)
  set(covering_sources ../main.cpp ../sim/bench.cpp)
  foreach(program sim_test wire_test)
    get_target_property(sources ${program} SOURCES)
    get_target_property(directory ${program} SOURCE_DIR)
    list(TRANSFORM sources PREPEND ${directory}/ REGEX "^[^/]")
    list(APPEND covering_sources ${sources})
  endforeach()
  add_executable(covering_tests ${covering_sources})
  target_compile_options(covering_tests PRIVATE -O0 -fno-sanitize=all)
  target_link_libraries(covering_tests PRIVATE fuzzed doctest::doctest)
endif()
