// The host suite, for any OpenSHMEM library. From the top of the source tree:
//
//   oshc++ -std=c++20 -O2 -I. tests/bench/{other_library,host,report}.cpp -o other_bench
#include <shmem.h>

#include <array>
#include <cstdio>

#include "tests/bench/host.hpp"

int main() {
  using belfry::bench::Report;
  shmem_init();
  try {
    belfry::bench::require(shmem_n_pes() > 1, "this needs 2 PEs or more");
    std::array<char, SHMEM_MAX_NAME_LEN> name{};
    shmem_info_get_name(name.data());
    Report report(shmem_my_pe() == 0 ? Report::Format::table : Report::Format::silent);
    belfry::bench::measure_host(report, name.data());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    shmem_global_exit(1);
  }
  shmem_finalize();
}
