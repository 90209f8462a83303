belfry_kernel_program(amd_kernels EVERY_ARCHITECTURE kernels.hip)
target_compile_options(amd_kernels PRIVATE -gline-tables-only)

# The stand-in HIP runtime, with the table that an AMD program would make of it.
block()
  list(POP_FRONT BELFRY_GPU_ARCHITECTURES first)
  set(BELFRY_GPU_ARCHITECTURES "${first}")
  belfry_add_library(stand_in_hip GPU hip amd_calls.hip stand_in_hip.cpp)
endblock()
set_target_properties(stand_in_hip PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
set_property(SOURCE stand_in_hip.cpp APPEND PROPERTY COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)
belfry_describe_kernel_sources(stand_in_hip amd_calls.hip)
add_library(stand_in_hip_runtime_description OBJECT EXCLUDE_FROM_ALL stand_in_hip.cpp)
target_link_libraries(stand_in_hip_runtime_description PRIVATE belfry)

belfry_kernel_program(amd_job CPU_ONLY BRIEF CXX17 job.hip)
target_link_libraries(amd_job PRIVATE stand_in_hip)

belfry_test_program(amd_test atomics_test.cpp disassembly.cpp doorbell_test.cpp runtime_test.cpp
  side_work_test.cpp workarounds_test.cpp)
target_link_libraries(amd_test PRIVATE stand_in_hip test_process)
list(JOIN BELFRY_GPU_ARCHITECTURES " " architectures)
target_compile_definitions(amd_test PRIVATE
  AMD_KERNELS="$<TARGET_FILE:amd_kernels>" AMD_ARCHITECTURES="${architectures}"
  PACKAGE_FILES="${PROJECT_BINARY_DIR}/staged" SOURCE_TREE="${PROJECT_SOURCE_DIR}"
  BELFRY_TOOL="$<TARGET_FILE:belfry_cli>" SCRIPTED_PE="$<TARGET_FILE:amd_job>")
add_dependencies(amd_test amd_job amd_kernels belfry_cli)

# The other presets list the sources for clang-tidy, but have no AMD code to read.
if(BELFRY_GPU STREQUAL hip)
  add_test(NAME amd_test COMMAND amd_test)
else()
  set_target_properties(amd_job amd_kernels amd_test PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
