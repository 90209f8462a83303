# Lists the sources of `program` in compile_commands.json, as C++ for the CPU platform, for
# clang-tidy and editors. The target is never built.
# thread_local stands for __shared__ because it, too, needs no capture and combines with static.
function(belfry_describe_kernel_sources program)
  set(target ${program}_description)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${target} PRIVATE
    ${belfry_SOURCE_DIR}/hal/cpu/include $<TARGET_PROPERTY:${program},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PRIVATE
    BELFRY_GPU_CPU BELFRY_CC_REWRITE __belfry_global__= __belfry_device__=
    __belfry_shared__=thread_local
    $<TARGET_PROPERTY:${program},COMPILE_DEFINITIONS>)
endfunction()

# belfry_kernel_program(NAME [CPU_ONLY] [CHECK] SOURCES...)
#
# belfry_add_executable as the tests want it: with warnings from Belfry's headers, and known to the
# linter. With CPU_ONLY or CHECK it is for the CPU executor whatever BELFRY_GPU says, and is built by
# default only if that is cpu.
function(belfry_kernel_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CPU_ONLY;CHECK" "" "")
  set(gpu ${BELFRY_GPU})
  if(arg_CPU_ONLY OR arg_CHECK)
    set(gpu cpu)
  endif()
  list(REMOVE_ITEM ARGN CPU_ONLY)
  belfry_add_executable(${name} GPU ${gpu} ${ARGN})
  set_target_properties(${name} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF EXPORT_COMPILE_COMMANDS OFF)
  # Named with -I, the platform's headers get the warnings too.
  if(NOT gpu STREQUAL hip)
    target_compile_options(${name} PRIVATE -I${belfry_SOURCE_DIR}/hal/${gpu}/include)
  endif()
  if(arg_CHECK)
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:belfry_check_hooks>)
  endif()
  if(NOT gpu STREQUAL BELFRY_GPU)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  belfry_describe_kernel_sources(${name} ${arg_UNPARSED_ARGUMENTS})
endfunction()
