# cmake -DCC=COMPILER -DMODEL=posting.pml -P check.cmake, from a scratch directory.
cmake_minimum_required(VERSION 3.25)

find_program(SPIN spin)
if(NOT SPIN)
  message(FATAL_ERROR "The model checker is missing; install the package spin")
endif()

# Searches the model with the given macros defined. Sets `report` to what the verifier printed.
function(search optimisation)
  list(TRANSFORM ARGN PREPEND -D)
  # Spin hands the model's path to a shell, so it gets a plain name.
  file(COPY_FILE ${MODEL} posting.pml)
  file(REMOVE pan.c pan)
  execute_process(COMMAND ${SPIN} ${ARGN} -a posting.pml COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CC} ${optimisation} -w -DSAFETY -DNOFAIR -DMEMLIM=2048 -o pan pan.c
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ./pan -n -w23 OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(report "${output}" PARENT_SCOPE)
endfunction()

# The whole state space of `workload` is free of errors, and holds each of the rare cases named.
function(verify workload)
  search(-O1 ${workload})
  if(NOT report MATCHES "errors: 0\n" OR report MATCHES "not completed|too small|out of memory")
    message(FATAL_ERROR "${workload} failed; see spin -D${workload} -t -p posting.pml\n${report}")
  endif()
  foreach(event IN LISTS ARGN)
    if(NOT report MATCHES "reached ${event}\n")
      message(FATAL_ERROR "${workload} never reaches ${event}\n${report}")
    endif()
  endforeach()
  string(REGEX MATCH "[0-9.e+]+ states, stored" states "${report}")
  list(JOIN ARGN ", " events)
  message(STATUS "${workload}: no errors in ${states}; reached ${events}")
endfunction()

# With `mutant`, the search stops at an error that matches `expected`.
function(refute mutant workload expected)
  search(-O0 ${workload} ${mutant})
  string(REGEX MATCH "pan:1: [^\n]*" error "${report}")
  if(NOT error MATCHES "${expected}")
    message(FATAL_ERROR "${mutant} should have failed with '${expected}'\n${report}")
  endif()
  message(STATUS "${mutant} is caught: ${error}")
endfunction()

verify(MIXED full_ring wrapped_wqe ringing_for_others ringing_on_the_way token_refused cq_lap
  idle_but_followed awaited_handover)
verify(WAVES full_ring wrapped_wqe ringing_for_others ringing_on_the_way split_wave far_behind)
verify(CROWD full_ring token_refused token_ahead)
verify(LAPS full_ring cq_lap reused_end)
verify(OWNED full_ring wrapped_wqe cq_lap lock_given_back)

refute(NO_ROOM_CHECK MIXED "assertion violated.*ring")
refute(NO_TOKEN MIXED "assertion violated.*ring")
refute(NO_TAKE_BACK MIXED "invalid end state|assertion violated.*reserved")
refute(NO_HANDOVER MIXED "assertion violated.*(dbrec|doorbell)")
refute(ONE_LAP_OF_ENDS LAPS "assertion violated.*completed")
refute(NO_TICKET_CHECK LAPS "assertion violated.*found")
refute(AHEAD_WITHOUT_ROOM CROWD "invalid end state")
refute(BLOCK_IN_LOOP WAVES "invalid end state")
refute(NO_LOCK OWNED "assertion violated")
refute(UNLOCK_BEFORE_DOORBELL OWNED "assertion violated.*(dbrec|doorbell)")
