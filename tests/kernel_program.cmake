# Lists the sources of `program` in compile_commands.json, as C++ for the CPU platform, for
# clang-tidy and editors. The target is never built.
# thread_local stands for __shared__ because it, too, needs no capture and combines with static.
function(belfry_describe_kernel_sources program)
  set(target ${program}_description)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${target} PRIVATE
    ${belfry_SOURCE_DIR}/hal/gpu/cpu/include $<TARGET_PROPERTY:${program},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PRIVATE
    BELFRY_GPU_CPU BELFRY_CC_REWRITE __belfry_global__= __belfry_device__=
    __belfry_constant__= __belfry_managed__= __belfry_shared__=thread_local
    $<TARGET_PROPERTY:${program},COMPILE_DEFINITIONS>)
  target_compile_options(${target} PRIVATE "-D__belfry_launch_bounds__(...)=")
endfunction()

# Replaces the files with that suffix in the list `sources` by one that includes them all. CMake's
# unity builds would leave them out, for the options that belfry_add_executable gives each.
function(belfry_bundle_sources program suffix sources)
  set(members ${${sources}})
  list(FILTER members INCLUDE REGEX "\\.${suffix}$")
  list(LENGTH members count)
  if(count LESS 2 OR NOT BELFRY_BUNDLES)
    return()
  endif()
  list(REMOVE_ITEM ${sources} ${members})
  set(text "")
  foreach(member IN LISTS members)
    cmake_path(ABSOLUTE_PATH member NORMALIZE)
    string(APPEND text "#include \"${member}\"\n")
  endforeach()
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/Unity/${program}.${suffix})
  file(CONFIGURE OUTPUT ${bundle} CONTENT "${text}")
  set(${sources} ${${sources}} ${bundle} PARENT_SCOPE)
endfunction()

# Cuts the list `architectures` down to one member: at each call, the next.
function(belfry_next_architecture architectures)
  get_property(waiting GLOBAL PROPERTY BELFRY_WAITING_ARCHITECTURES)
  if(NOT waiting)
    set(waiting ${${architectures}})
  endif()
  list(POP_FRONT waiting next)
  set_property(GLOBAL PROPERTY BELFRY_WAITING_ARCHITECTURES "${waiting}")
  set(${architectures} "${next}" PARENT_SCOPE)
endfunction()

# belfry_kernel_program(NAME [CPU_ONLY] [CHECK] [APART] [BRIEF] [CXX17] [EVERY_ARCHITECTURE] SOURCES...)
#
# belfry_add_executable as the tests want it: with warnings from Belfry's headers, and known to the
# linter. With CPU_ONLY or CHECK it is for the CPU executor whatever BELFRY_GPU says, and is built by
# default only if that is cpu. With APART each source is a translation unit of its own.
# With BRIEF it is not optimized for the executor, since that would take longer than it runs.
# With CXX17 it is C++17, whose standard headers take a second less to read.
# Where kernels cannot run, it is compiled for one architecture, and for AMD it is optimized less.
# EVERY_ARCHITECTURE prevents both.
function(belfry_kernel_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "CPU_ONLY;CHECK;APART;BRIEF;CXX17;EVERY_ARCHITECTURE" "" "")
  set(gpu ${BELFRY_GPU})
  set(gpu_optimization -O2)
  if(arg_CPU_ONLY OR arg_CHECK)
    set(gpu cpu)
  elseif(NOT BELFRY_KERNELS_RUN AND NOT arg_EVERY_ARCHITECTURE)
    belfry_next_architecture(BELFRY_GPU_ARCHITECTURES)
    if(gpu STREQUAL hip)
      set(gpu_optimization -O1 "SHELL:-Xarch_host -O0")
    endif()
  endif()
  set(files ${arg_UNPARSED_ARGUMENTS})
  if(NOT arg_APART)
    belfry_bundle_sources(${name} hip files)
    belfry_bundle_sources(${name} cpp files)
    belfry_bundle_sources(${name} cu files)
  endif()
  list(FILTER ARGN INCLUDE REGEX "^CHECK$")
  belfry_add_executable(${name} GPU ${gpu} ${ARGN} ${files})
  if(NOT gpu STREQUAL cpu)
    target_compile_options(${name} PRIVATE ${gpu_optimization} -g0)
  elseif(NOT arg_BRIEF)
    target_compile_options(${name} PRIVATE -O1)
  endif()
  set_target_properties(${name} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF EXPORT_COMPILE_COMMANDS OFF)
  if(arg_CXX17)
    set_target_properties(${name} PROPERTIES CXX_STANDARD 17)
  endif()
  # Named with -I, the platform's headers get the warnings too.
  if(NOT gpu STREQUAL hip)
    target_compile_options(${name} PRIVATE -I${belfry_SOURCE_DIR}/hal/gpu/${gpu}/include)
  endif()
  if(arg_CHECK)
    target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-var-tracking>)
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS $<TARGET_FILE:belfry_check_hooks>)
  endif()
  if(NOT gpu STREQUAL BELFRY_GPU)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  belfry_describe_kernel_sources(${name} ${files})
endfunction()
