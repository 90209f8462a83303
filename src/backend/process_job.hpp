#pragma once

#include <memory>

#include "src/runtime/joined_job.hpp"

namespace belfry {

// Collective. These join a job as HostRuntime's constructors do, but leave the PE unstarted.
std::unique_ptr<detail::JoinedJob> join_job(const Settings& settings, const hal::GpuCalls* gpu);
std::unique_ptr<detail::JoinedJob> join_job(const Settings& settings, const hal::GpuCalls* gpu,
                                            const Rendezvous& rendezvous);
std::unique_ptr<detail::JoinedJob> join_job(const Settings& settings, const hal::GpuCalls* gpu,
                                            const Invitation& invitation);

}  // namespace belfry
