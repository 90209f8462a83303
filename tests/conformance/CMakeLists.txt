add_library(conformance_jobs STATIC jobs.cpp launched.cpp stall.cpp)
target_link_libraries(conformance_jobs PUBLIC belfry PRIVATE fmt::fmt)
belfry_cache_objects(conformance_jobs)

set(harness harness.hip heap_window.hip)
if(BELFRY_GPU STREQUAL cpu)
  list(APPEND harness ../mlx5/stand_in_gpu.hip)
  target_link_libraries(conformance_jobs PUBLIC stand_in_driver)
endif()

# Under the fuzz preset's sanitizers, optimizing would cost four times what it saves.
set(brief "")
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  set(brief BRIEF)
endif()

belfry_kernel_test(conformance ${brief}
  atomics_test.hip
  batch_test.hip
  buffer_test.hip
  collectives_test.hip
  context_test.hip
  errors_test.hip
  gpu_heap_blocking_test.hip
  gpu_heap_test.hip
  ${harness}
  heap_test.hip
  length_faults_test.hip
  lock_test.hip
  merging_test.hip
  ordering_faults_test.hip
  ordering_test.hip
  owned_test.hip
  queue_faults_test.hip
  queues_per_peer_test.hip
  reductions_test.hip
  scans_test.hip
  strided_test.hip
  symmetric_buffer_test.hip
  teams_test.hip
  tiles_test.hip
  traffic.hip
  transfers_test.hip
  values_test.hip
  waits_test.hip
)
target_link_libraries(conformance PRIVATE conformance_jobs)

# A sanitizer's shadow of 4 GiB would be too much.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  belfry_kernel_test(huge_transfer_test CPU_ONLY BRIEF ${harness} huge_test.hip)
  target_link_libraries(huge_transfer_test PRIVATE conformance_jobs)
endif()

# Processes of one node reach each other's GPU heaps through mappings of them.
if(BELFRY_KERNELS_RUN)
  foreach(pes 2 3)
    add_test(NAME conformance.gpu_heap.${pes}
      COMMAND belfry_cli run -n ${pes} --nic sim --heap-memory gpu --pes-per-node 2 --timeout 120
              $<TARGET_FILE:conformance> --source-file=*gpu_heap_*)
  endforeach()

  # On a real GPU the rings are otherwise the host's.
  add_test(NAME conformance.gpu_rings
    COMMAND belfry_cli run -n 2 --nic sim --heap-memory gpu --ring-memory gpu --timeout 120
            $<TARGET_FILE:conformance> --source-file=*gpu_heap_*)

  add_test(NAME conformance.stats
    COMMAND belfry_cli run -n 2 --nic sim --stats --timeout 120
            $<TARGET_FILE:conformance> "--test-case=a GPU heap grows*")
  set_tests_properties(conformance.stats PROPERTIES
    PASS_REGULAR_EXPRESSION "PE 1 to PE 0: 2 operations, 2 WQEs, 2 doorbells, 5608 bytes .1 WQEs and 1 doorbells an operation"
    FAIL_REGULAR_EXPRESSION "FAILURE")
endif()

# The whole suite takes minutes under the fuzz preset's sanitizers, and longer under ThreadSanitizer. So
# those presets run the jobs of two PEs and one job of three, without the cases that repeat a few calls
# many times.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link|-fsanitize=thread")
  set_tests_properties(conformance PROPERTIES DISABLED ON)
  add_dependencies(core_tests conformance)
  foreach(job "pes=2" "pes=3,per-node=2")
    add_test(NAME conformance.${job}
      COMMAND conformance "-tce=70?000*,*rings for another*,*return slots*,*ring full*")
    set_tests_properties(conformance.${job} PROPERTIES LABELS core COST 30 ENVIRONMENT CONFORMANCE_JOB=${job})
  endforeach()
endif()
