#pragma once

#include <string>

#include "tests/bench/report.hpp"

namespace belfry::bench {

/// Every PE of a job of two or more calls it, between shmem_init() and shmem_finalize().
void measure_host(Report& report, const std::string& conditions);

}  // namespace belfry::bench
