# The parts that the targets exercise, apart from the rest of the library, which takes minutes to
# instrument.
string(JOIN "|" fuzzed_paths "hal/(cpu/|soft_nic/)?[^/]+" "sim/(model|trace|vnic)/.+"
  src/queues/send_queues "src/cli/decode/.+" "src/cli/cc/(edits|launches|rewriter|shared_.+|tokens)")
set(fuzzed_sources executor_options.cpp)
foreach(library belfry belfry_decode belfry_driver belfry_vnic_core)
  get_target_property(sources ${library} SOURCES)
  get_target_property(directory ${library} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    if(path MATCHES "^(${fuzzed_paths})\\.cpp$")
      list(APPEND fuzzed_sources ${source})
    endif()
  endforeach()
endforeach()
add_library(fuzzed STATIC EXCLUDE_FROM_ALL ${fuzzed_sources})
target_include_directories(fuzzed PUBLIC $<TARGET_PROPERTY:belfry,INCLUDE_DIRECTORIES>)
set_source_files_properties(${PROJECT_SOURCE_DIR}/hal/cpu/blocks.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/hal/cpu/include)
target_compile_definitions(fuzzed PUBLIC _GLIBCXX_ASSERTIONS $<TARGET_PROPERTY:belfry,COMPILE_DEFINITIONS>)
target_link_libraries(fuzzed PUBLIC Boost::context fmt::fmt Threads::Threads)

add_custom_target(fuzzers)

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
