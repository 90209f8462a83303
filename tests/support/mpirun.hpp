// Runs a job under the real MPI.
#pragma once

#include "tests/cli/jobs.hpp"

namespace belfry::test {

/// Keeps Open MPI on shared memory and loopback, and lets it run in a container.
inline ProcessOptions local_mpi() {
  return {.environment = {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                          "OMPI_MCA_memory=^patcher", "OMPI_MCA_oob_tcp_if_include=lo",
                          "OMPI_MCA_btl=self,vader", "OMPI_MCA_pml=ob1", "BELFRY_NIC=sim",
                          // Open MPI does not free all that it allocates.
                          "LSAN_OPTIONS=detect_leaks=0"}};
}

inline ProcessResult mpirun(int ranks, const Words& command) {
  return run_process(Words{MPIRUN, "--oversubscribe", "-n", std::to_string(ranks)} + command,
                     local_mpi());
}

}  // namespace belfry::test
