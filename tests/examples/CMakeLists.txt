# Unlike a host test it is wanted on every platform, since the programs that it runs have kernels.
belfry_test_program(examples_test programs_test.cpp)
target_link_libraries(examples_test PRIVATE test_process)
target_compile_definitions(examples_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  PROGRAMS="$<TARGET_FILE_DIR:example_moe>"
)
set(examples moe jacobi hash_table)
foreach(name IN LISTS examples)
  belfry_kernel_program(example_${name} BRIEF CXX17 ${PROJECT_SOURCE_DIR}/docs/examples/${name}.hip)
  add_dependencies(examples_test example_${name})
endforeach()

# The interpreter has no sanitizer's runtime, so it cannot load a library that needs one.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(folder ${PROJECT_SOURCE_DIR}/docs/examples/pytorch)
  block()
    if(NOT BELFRY_KERNELS_RUN)
      belfry_next_architecture(BELFRY_GPU_ARCHITECTURES)
    endif()
    belfry_add_library(example_extension MODULE ${folder}/extension.hip)
  endblock()
  target_compile_definitions(example_extension PRIVATE BELFRY_NO_MPI)
  if(NOT BELFRY_GPU STREQUAL cpu)
    target_compile_options(example_extension PRIVATE -O2 -g0)
  endif()
  set_target_properties(example_extension PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF)
  belfry_describe_kernel_sources(example_extension ${folder}/extension.hip)
  belfry_test_program(pytorch_test pytorch_test.cpp)
  target_link_libraries(pytorch_test PRIVATE cc_sandbox)
  target_compile_definitions(pytorch_test PRIVATE
    EXAMPLE_FOLDER="${folder}" EXTENSION="$<TARGET_FILE:example_extension>")
  add_dependencies(pytorch_test example_extension)
  if(BELFRY_KERNELS_RUN)
    add_test(NAME examples.pytorch COMMAND pytorch_test)
    set_tests_properties(examples.pytorch PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()

add_test(NAME examples COMMAND examples_test -tse=executor,checked,verbs,mlx5)
if(NOT BELFRY_KERNELS_RUN)
  set_tests_properties(examples PROPERTIES DISABLED ON)
elseif(TARGET belfry_vnic)
  add_test(NAME examples.mlx5 COMMAND examples_test -ts=mlx5)
endif()
if(NOT BELFRY_GPU STREQUAL cpu)
  return()
endif()
add_test(NAME examples.seeded COMMAND examples_test -ts=executor)

# A build with sanitizers has neither --check nor a virtual device, and would be too slow in a VM.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()
foreach(name IN LISTS examples)
  checked_program(checked_${name} BRIEF ${PROJECT_SOURCE_DIR}/docs/examples/${name}.hip)
  add_dependencies(examples_test checked_${name})
endforeach()
add_test(NAME examples.checked COMMAND examples_test -ts=checked)
add_test(NAME examples.on_softroce COMMAND ${PROJECT_SOURCE_DIR}/tests/softroce/softroce.sh
  --cpus 1 --time-limit 840 $<TARGET_FILE:examples_test> -ts=verbs)

set(tutorial ${CMAKE_CURRENT_SOURCE_DIR}/tutorial.sh $<TARGET_FILE:belfry_cli>
  ${PROJECT_SOURCE_DIR}/docs/tutorial.md)
if(OPEN_MPI_FOUND AND BELFRY_MPIRUN)
  add_test(NAME tutorial COMMAND ${tutorial} mpi)
  set_tests_properties(tutorial PROPERTIES ENVIRONMENT
    "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_oob_tcp_if_include=lo")
else()
  message(STATUS "No Open MPI here: the tutorial's mpirun is not tested")
  add_test(NAME tutorial COMMAND ${tutorial})
endif()
add_test(NAME tutorial.on_softroce COMMAND ${tutorial} vm alone)

set_tests_properties(examples.on_softroce tutorial.on_softroce PROPERTIES LABELS vm COST 50
  TIMEOUT 900 SKIP_REGULAR_EXPRESSION "softroce: this host cannot run the VM")
