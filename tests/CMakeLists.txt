find_package(doctest REQUIRED)
# Most tests wait for the library or for other processes, and take far longer to optimize than to run.
add_compile_options(-O0)
# Some require a report to name their own lines.
add_compile_options($<$<CONFIG:Release>:-g1>)
include(kernel_program.cmake)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC belfry doctest::doctest)
belfry_cache_objects(test_main)

# clang refuses a precompiled header if any sanitizer differs, as they do in the fuzz preset.
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

add_library(test_process STATIC support/process.cpp)
target_link_libraries(test_process PUBLIC belfry PRIVATE doctest::doctest)
# Executables reuse its precompiled header, so it is compiled as they are.
set_target_properties(test_process PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(test_process PRIVATE -fPIE)
target_precompile_headers(test_process PRIVATE support/common_headers.hpp)

# Whether programs built for BELFRY_GPU can run here. The devices are the GPU drivers' own.
set(BELFRY_KERNELS_RUN ON)
if((BELFRY_GPU STREQUAL hip AND NOT EXISTS /dev/kfd) OR
   (BELFRY_GPU STREQUAL cuda AND NOT EXISTS /dev/nvidiactl))
  set(BELFRY_KERNELS_RUN OFF)
  message(STATUS "No ${BELFRY_GPU} GPU here: kernel tests are compiled and linked, but not run")
endif()

# A doctest program made of plain C++ files. It may include the library's private headers. One with
# its own -O option must set DISABLE_PRECOMPILE_HEADERS.
function(belfry_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main)
  target_precompile_headers(${name} REUSE_FROM test_process)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${BELFRY_BUNDLES} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The same, registered as a test.
function(belfry_host_test name)
  belfry_test_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  # The GPU platform makes no difference to it, so the presets for one leave it out.
  if(NOT BELFRY_GPU STREQUAL cpu)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

# belfry_kernel_test(NAME [CPU_ONLY] SOURCES...): a doctest program built as by
# belfry_kernel_program. It is compiled and linked for any platform, and run if the machine has it.
function(belfry_kernel_test name)
  belfry_kernel_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_main)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  if(NOT BELFRY_KERNELS_RUN OR (CPU_ONLY IN_LIST ARGN AND NOT BELFRY_GPU STREQUAL cpu))
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

# belfry_core_tests(NAMES...): the fuzz preset runs these too, under its sanitizers.
add_custom_target(core_tests)
function(belfry_core_tests)
  add_dependencies(core_tests ${ARGN})
  set_tests_properties(${ARGN} PROPERTIES LABELS core)
endfunction()

# The tests give mpirun Open MPI's options.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OPEN_MPI ompi-c)
list(REMOVE_ITEM OPEN_MPI_INCLUDE_DIRS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
find_program(BELFRY_MPIRUN NAMES mpirun.openmpi mpirun)

add_subdirectory(cc)
add_subdirectory(layout)
add_subdirectory(lint)
add_subdirectory(reference)
add_library(stand_in_driver SHARED EXCLUDE_FROM_ALL mlx5/stand_in_driver.cpp)
target_include_directories(stand_in_driver PUBLIC ${PROJECT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/hal/include)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
# As with the real driver, its callers spell its parameters' types in their own way.
target_compile_options(stand_in_driver PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
add_subdirectory(cli)
add_subdirectory(executor)
add_subdirectory(memory)
add_subdirectory(conformance)
add_subdirectory(bench)
add_subdirectory(amd)
add_subdirectory(model)
add_subdirectory(sim)
add_subdirectory(wire)
add_subdirectory(jobs)
add_subdirectory(rocshmem)
add_subdirectory(nvshmem)
add_subdirectory(mpi)
add_subdirectory(openshmem)
add_subdirectory(launchers)
add_subdirectory(seeded)
add_subdirectory(check)
add_subdirectory(examples)
add_subdirectory(vnic)
add_subdirectory(rdma)
add_subdirectory(verbs)
add_subdirectory(mlx5)
add_subdirectory(decode)
add_subdirectory(shared)
add_subdirectory(package)
add_subdirectory(fuzz)
