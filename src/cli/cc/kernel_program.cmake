set(BELFRY_GPU cpu CACHE STRING "Where the kernels of tests and examples run: cpu, hip or cuda")
set_property(CACHE BELFRY_GPU PROPERTY STRINGS cpu hip cuda)
if(NOT BELFRY_GPU MATCHES "^(cpu|hip|cuda)$")
  message(FATAL_ERROR "BELFRY_GPU is '${BELFRY_GPU}'; it must be cpu, hip or cuda")
endif()
set(BELFRY_GPU_ARCHITECTURES "" CACHE STRING "GPUs to compile for, such as gfx942 or sm_90")

# Lists the sources of `program` in compile_commands.json, as C++ for the CPU platform, for
# clang-tidy and editors. The target is never built.
# thread_local stands for __shared__ because it, too, needs no capture and combines with static.
function(belfry_describe_kernel_sources program)
  set(target ${program}_description)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  list(FILTER ARGN INCLUDE REGEX "\\.(hip|cu)$")
  set_source_files_properties(${ARGN} PROPERTIES
    LANGUAGE CXX COMPILE_OPTIONS "-include;hip/hip_runtime.h")
  target_include_directories(${target} PRIVATE
    ${belfry_SOURCE_DIR}/hal/cpu/include $<TARGET_PROPERTY:${program},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PRIVATE
    BELFRY_GPU_CPU BELFRY_CC_REWRITE __belfry_global__= __belfry_device__=
    __belfry_shared__=thread_local
    $<TARGET_PROPERTY:${program},COMPILE_DEFINITIONS>)
endfunction()

# belfry_kernel_program(NAME [CPU_ONLY] SOURCES...)
#
# An executable target that `belfry cc` compiles and links for BELFRY_GPU. The usual
# target_include_directories, _compile_definitions, _compile_options and _link_libraries apply to
# it. With CPU_ONLY it is for the CPU executor whatever BELFRY_GPU says, and is built by default
# only if that is cpu.
function(belfry_kernel_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg CPU_ONLY "" "")
  set(gpu ${BELFRY_GPU})
  if(arg_CPU_ONLY)
    set(gpu cpu)
  endif()
  set(driver $<TARGET_FILE:belfry_cli> cc --gpu ${gpu})

  list(TRANSFORM BELFRY_GPU_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE flags)
  foreach(word IN LISTS CMAKE_CXX_COMPILER_LAUNCHER)
    list(APPEND flags --compiler-launcher ${word})
  endforeach()
  if(CMAKE_COMPILE_WARNING_AS_ERROR)
    list(APPEND flags -Werror)
  endif()
  # Named with -I, Belfry's own headers get the warnings too.
  if(NOT gpu STREQUAL hip)
    list(APPEND flags -I${belfry_SOURCE_DIR}/hal/${gpu}/include)
  endif()
  set(includes "$<FILTER:$<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
  set(definitions "$<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>")
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)

  set(objects "")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    file(RELATIVE_PATH shown ${belfry_SOURCE_DIR} ${source})
    string(REPLACE "/" "_" object ${shown})
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.objects/${object}.o)
    set(language CXX)
    set(standard c++${CMAKE_CXX_STANDARD})
    if(source MATCHES "\\.c$")
      set(language C)
      set(standard c11)
    endif()
    separate_arguments(build_flags UNIX_COMMAND
      "${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${configuration}}")
    # The tool only has to exist. Of its parts, just the driver can change an object.
    add_custom_command(OUTPUT ${object}
      COMMAND ${driver} -std=${standard} ${build_flags} ${flags}
              "$<TARGET_PROPERTY:${name},COMPILE_OPTIONS>"
              "-I$<JOIN:${includes},;-I>"
              "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} belfry_driver
      DEPFILE ${object}.d
      COMMENT "Building ${gpu} object for ${shown}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}.objects)

  add_executable(${name} ${objects})
  add_dependencies(${name} belfry_cli)
  target_link_libraries(${name} PRIVATE belfry)
  # CMake puts its own compiler next, where it becomes the value of the last option.
  set_target_properties(${name} PROPERTIES
    LINKER_LANGUAGE CXX
    CXX_LINKER_LAUNCHER "${belfry_BINARY_DIR}/bin/belfry;cc;--gpu;${gpu};--host-compiler")
  if(NOT gpu STREQUAL BELFRY_GPU)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  belfry_describe_kernel_sources(${name} ${arg_UNPARSED_ARGUMENTS})
endfunction()
