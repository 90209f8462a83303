# An archive of their own, so that only a program built with --check defines ThreadSanitizer's names.
belfry_add_part(belfry_check_hooks STATIC
  hooks/accesses.cpp
  hooks/formats.cpp
  hooks/library.cpp
  hooks/openmp.cpp
  hooks/openmp_tasks.cpp
  hooks/openmp_thread_number.cpp
  hooks/streams.cpp
  hooks/strings.cpp
)
# The OpenMP files need libgomp, so they must stay members that only OpenMP programs take.
get_target_property(sources belfry_check_hooks SOURCES)
list(FILTER sources EXCLUDE REGEX openmp)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP common)
set_target_properties(belfry_check_hooks PROPERTIES UNITY_BUILD_MODE GROUP)
# Unoptimized, they would call the program's instrumented copies of inline functions, and so themselves.
# ThreadSanitizer's instrumentation would call them too.
target_compile_options(belfry_check_hooks PRIVATE -O2 -fno-sanitize=thread)

belfry_add_part(belfry_analysis STATIC
  analysis.cpp
  analysis_calls.cpp
  barriers.cpp
  clock.cpp
  collective_calls.cpp
  debug_info.cpp
  finding.cpp
  flags.cpp
  group_calls.cpp
  hangs.cpp
  history.cpp
  links.cpp
  memory_map.cpp
  messages.cpp
  operations.cpp
  race_report.cpp
  races.cpp
  scopes.cpp
  shadow.cpp
  sources.cpp
  threads.cpp
)
