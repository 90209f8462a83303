target_sources(belfry PRIVATE channel.cpp record/calls.cpp record/reporter.cpp)

# An archive of their own, so that only a program built with --check defines ThreadSanitizer's names.
add_library(belfry_check_hooks STATIC hooks/accesses.cpp hooks/library.cpp hooks/openmp.cpp)
target_include_directories(belfry_check_hooks PRIVATE $<TARGET_PROPERTY:belfry,INCLUDE_DIRECTORIES>)
# They run at every load and store, and only ever in an executable.
target_compile_options(belfry_check_hooks PRIVATE -ftls-model=initial-exec)
# Unoptimized, they would call the program's instrumented copies of inline functions, and so themselves.
target_compile_options(belfry_check_hooks PRIVATE -O2)

add_library(belfry_analysis STATIC
  analysis.cpp
  analysis_calls.cpp
  clock.cpp
  finding.cpp
  flags.cpp
  gatherings.cpp
  hangs.cpp
  memory_map.cpp
  operations.cpp
  races.cpp
  shadow.cpp
  sources.cpp
  threads.cpp
)
target_include_directories(belfry_analysis PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(belfry_analysis PUBLIC belfry fmt::fmt)
