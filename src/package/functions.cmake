# The functions that find_package(belfry) and FetchContent give to a project.

set(BELFRY_GPU cpu CACHE STRING "Where kernels run: cpu, hip or cuda")
set_property(CACHE BELFRY_GPU PROPERTY STRINGS cpu hip cuda)
set(BELFRY_GPU_ARCHITECTURES "" CACHE STRING "GPUs to compile for, such as gfx942 or sm_90")

# belfry_add_executable(NAME [GPU cpu|hip|cuda] [CHECK] SOURCES...)
#
# An ordinary executable target, but that `belfry cc` compiles and links it. GPU is BELFRY_GPU unless
# given. CHECK builds it for `belfry check`, and so for the CPU.
function(belfry_add_executable name)
  belfry_add_target(executable ${name} ${ARGN})
endfunction()

# belfry_add_library(NAME [MODULE] [GPU cpu|hip|cuda] [CHECK] SOURCES...)
#
# The same for a shared library or, with MODULE, for one that is only loaded by dlopen().
function(belfry_add_library name)
  belfry_add_target(library ${name} ${ARGN})
endfunction()

function(belfry_add_target kind name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "CHECK;MODULE" GPU "")
  set(sources ${arg_UNPARSED_ARGUMENTS})
  if(DEFINED arg_GPU OR arg_KEYWORDS_MISSING_VALUES)
    set(gpu "${arg_GPU}")
  elseif(arg_CHECK)
    set(gpu cpu)
  else()
    set(gpu "${BELFRY_GPU}")
  endif()
  set(call "belfry_add_${kind}(${name})")
  if(NOT gpu MATCHES "^(cpu|hip|cuda)$")
    message(FATAL_ERROR "${call}: '${gpu}' is no platform; GPU and BELFRY_GPU take cpu, hip or cuda")
  elseif(arg_CHECK AND NOT gpu STREQUAL "cpu")
    message(FATAL_ERROR "${call}: CHECK runs kernels on the CPU executor; drop GPU ${gpu}")
  elseif(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "${call}: add CXX to the languages of project(), as Belfry links as C++")
  elseif(NOT sources)
    message(FATAL_ERROR "${call}: list its source files after its name")
  endif()

  if(kind STREQUAL "executable")
    add_executable(${name} ${sources})
  elseif(arg_MODULE)
    add_library(${name} MODULE ${sources})
  else()
    add_library(${name} SHARED ${sources})
  endif()
  target_link_libraries(${name} PRIVATE belfry::belfry)
  target_compile_features(${name} PRIVATE cxx_std_17)
  if(TARGET belfry_compiler)
    add_dependencies(${name} belfry_compiler)
  endif()
  get_target_property(driver_file belfry::tool BELFRY_OBJECT_DEPENDS)
  set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS "${driver_file}")
  list(FILTER sources INCLUDE REGEX "\\.(hip|cu)$")
  set_property(SOURCE ${sources} PROPERTY LANGUAGE CXX)
  # `belfry cc` knows a .cu file by its name, whatever language CMake gives.
  list(FILTER sources INCLUDE REGEX "\\.hip$")
  foreach(source IN LISTS sources)
    # Several executables may share a source, whose properties they share too.
    get_property(options SOURCE "${source}" PROPERTY COMPILE_OPTIONS)
    if(NOT "hip/hip_runtime.h" IN_LIST options)
      set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS -include hip/hip_runtime.h)
    endif()
  endforeach()

  get_target_property(tool belfry::tool BELFRY_PATH)
  set(driver "${tool}" cc --gpu ${gpu})
  if(arg_CHECK)
    list(APPEND driver --check)
  endif()
  foreach(architecture IN LISTS BELFRY_GPU_ARCHITECTURES)
    list(APPEND driver --offload-arch=${architecture})
  endforeach()
  set(compiler "${driver}")
  foreach(word IN LISTS CMAKE_CXX_COMPILER_LAUNCHER)
    list(APPEND compiler --compiler-launcher "${word}")
  endforeach()
  # CMake puts its own compiler after a launcher, where it becomes the value of the last option.
  set_target_properties(${name} PROPERTIES
    C_COMPILER_LAUNCHER "env;BELFRY_CC=${CMAKE_C_COMPILER};${compiler};--host-compiler"
    CXX_COMPILER_LAUNCHER "${compiler};--host-compiler"
    CXX_LINKER_LAUNCHER "${driver};--host-compiler"
    LINKER_LANGUAGE CXX BELFRY_PLATFORM ${gpu})
endfunction()

# belfry_add_test(NAME name PES count [CHECK] [OPTIONS options...] COMMAND program arguments...)
#
# A test that `belfry run` starts, or with CHECK `belfry check`, given OPTIONS. The program is a
# target or a path.
function(belfry_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg CHECK "NAME;PES" "OPTIONS;COMMAND")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR DEFINED arg_UNPARSED_ARGUMENTS
     OR NOT "${arg_PES}" MATCHES "^[1-9][0-9]*$")
    list(JOIN ARGV " " typed)
    message(FATAL_ERROR "belfry_add_test(${typed}): the form is\n"
      " belfry_add_test(NAME name PES count [CHECK] [OPTIONS options...] COMMAND program arguments...)")
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    # Not by a list operation, which would split an argument that has a semicolon.
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(arg_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()
  set(action run)
  if(arg_CHECK)
    set(action check)
  endif()
  add_test(NAME "${arg_NAME}"
    COMMAND $<TARGET_FILE:belfry::tool> ${action} -n ${arg_PES} ${arg_OPTIONS} -- ${arg_COMMAND})
  set_tests_properties("${arg_NAME}" PROPERTIES PROCESSORS ${arg_PES})
endfunction()
