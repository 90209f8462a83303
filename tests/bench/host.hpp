#pragma once

#include <string>

#include "tests/bench/report.hpp"

namespace belfry::bench {

/// Every PE of a job of two or more calls it, between shmem_init() and shmem_finalize().
void measure_host(Report& report, const std::string& conditions);
/// Streams from PE 0 to PE 1, of the sizes and lengths that docs/performance.md gives ib_write_bw.
void measure_streams(Report& report, const std::string& conditions);

}  // namespace belfry::bench
