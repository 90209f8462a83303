// Each suite checks the data that it moves, and throws rather than report a figure for wrong data.
#pragma once

#include <functional>

#include <belfry/host_runtime.hpp>

#include "tests/bench/report.hpp"

namespace belfry::bench {

// Every PE of a job calls these. `conditions` says how the job's PEs reach each other.
void measure_kernels(Report& report, HostRuntime& runtime, const std::string& conditions);
void measure_moe(Report& report, HostRuntime& runtime, const std::string& conditions);

// These make their own PEs, or need none.
void measure_posting(Report& report);
void measure_consumed(Report& report);
void measure_seeds(Report& report);
void measure_scale(Report& report);
void measure_recycling(Report& report);

/// Such as "2 PEs, heap in host memory, by an RDMA device".
std::string describe_job(const HostRuntime& runtime);
bool host_reaches_heap(const HostRuntime& runtime);
/// Runs `body` as the current PE: once in the launcher's job, or else on each of two PEs that
/// share this process.
void as_pe(bool in_process, const std::function<void(HostRuntime&)>& body);

}  // namespace belfry::bench
