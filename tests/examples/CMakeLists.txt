# Unlike a host test it is wanted on every platform, since the programs that it runs have kernels.
belfry_test_program(examples_test programs_test.cpp)
target_link_libraries(examples_test PRIVATE test_process)
target_compile_definitions(examples_test PRIVATE
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>"
  PROGRAMS="$<TARGET_FILE_DIR:example_moe>"
)
set(examples moe jacobi hash_table)
foreach(name IN LISTS examples)
  belfry_kernel_program(example_${name} BRIEF ${PROJECT_SOURCE_DIR}/docs/examples/${name}.hip)
  add_dependencies(examples_test example_${name})
endforeach()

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
  --time-limit 840 $<TARGET_FILE:examples_test> -ts=verbs)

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
add_test(NAME tutorial.on_softroce COMMAND ${tutorial} vm)

set_tests_properties(examples.on_softroce tutorial.on_softroce PROPERTIES LABELS vm COST 50
  TIMEOUT 900 SKIP_REGULAR_EXPRESSION "softroce: this host cannot run the VM")
