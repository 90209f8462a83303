// A PE that is a process of its own.
#include <fmt/core.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <exception>
#include <filesystem>

#include <belfry/host_runtime.hpp>

#include "hal/verbs/nic.hpp"
#include "sim/model/nic.hpp"
#include "src/join/agreement.hpp"
#include "src/join/mlx5_options.hpp"
#include "src/join/seeding.hpp"
#include "src/join/simulation.hpp"
#include "src/launch/bootstrap.hpp"
#include "src/launch/gather.hpp"
#include "src/launch/mpi_use.hpp"
#include "src/pe.hpp"

namespace belfry {
namespace {

/// Collective.
Trace join_trace(Bootstrap& bootstrap, const Simulation& simulation) {
  const auto [rank, size] = bootstrap.placement();
  const std::string& path = simulation.settings.trace;
  if (path.empty()) return nullptr;
  Trace trace = rank == 0 ? start_trace(simulation.settings, simulation.options, size) : nullptr;
  // The PEs may be in different folders.
  std::array<char, PATH_MAX> absolute{};
  if (trace) std::filesystem::absolute(path).native().copy(absolute.data(), absolute.size() - 1);
  const auto first = gather(bootstrap, absolute)[0];
  return trace ? trace : sim::trace::Writer::join(first.data());
}

std::unique_ptr<detail::Pe> make_pe(Bootstrap& bootstrap, const Simulation& simulation,
                                    const hal::GpuCalls* calls) {
  const Settings& settings = simulation.settings;
  const Placement placement = bootstrap.placement();
  const hal::Processor gpu{calls, calls == nullptr ? 0 : calls->current_device()};
  const Agreement agreement = agree(bootstrap, settings, gpu);
  const NicChoice& choice = agreement.choice;
  return std::make_unique<detail::Pe>(
      bootstrap, settings, agreement.topology,
      [&](hal::ErrorSink report) -> std::unique_ptr<hal::Nic> {
        if (choice.kind == NicKind::mlx5) {
          return hal::mlx5::open_nic(choice.path, mlx5_options(settings, placement.rank, gpu),
                                     std::move(report));
        }
        if (choice.kind == NicKind::verbs) {
          return hal::verbs::open_nic(
              {choice.path, placement.rank, placement.size, gpu.is_real_gpu()}, std::move(report));
        }
        return std::make_unique<sim::Nic>(
            std::make_shared<sim::Fabric>(placement.size, sim::Fabric::Reach::one_host),
            placement.rank, simulation.options, std::move(report),
            tap_for(join_trace(bootstrap, simulation), placement.rank));
      });
}

}  // namespace

struct HostRuntime::Job {
  /// `meeting` is nothing, for the launcher's whole job, or what join_group() takes.
  Job(const Settings& given, const hal::GpuCalls* gpu, const auto&... meeting) {
    const Simulation simulation(given);
    const Settings& settings = simulation.settings;
    const bool real_gpu = gpu != nullptr && !gpu->emulated;
    prepare_seeding(settings, sizeof...(meeting) == 0, real_gpu);
    if constexpr (sizeof...(meeting) == 0) {
      bootstrap = join_launcher(settings);
    } else {
      bootstrap = join_group(meeting..., settings);
    }
    try {
      launch::refuse_separate_mpi_worlds();
      start_seeding(bootstrap, settings, real_gpu);
      pe = make_pe(*bootstrap, simulation, gpu);
      pe->start();
    } catch (const std::exception& error) {
      bootstrap->end_job(EXIT_FAILURE,
                         fmt::format("PE {}: {}", bootstrap->placement().rank, error.what()));
      throw;
    }
  }

  std::unique_ptr<Bootstrap> bootstrap;
  std::unique_ptr<detail::Pe> pe;
  int exceptions = std::uncaught_exceptions();
};

HostRuntime::HostRuntime(std::unique_ptr<Job> job)
    : job_(std::move(job)), pe_(job_->pe.get()), context_(pe_->default_context()) {}

HostRuntime::HostRuntime(const Settings& settings, const hal::GpuCalls* gpu)
    : HostRuntime(std::make_unique<Job>(settings, gpu)) {}

HostRuntime::HostRuntime(const Settings& settings, const hal::GpuCalls* gpu,
                         const Rendezvous& rendezvous)
    : HostRuntime(std::make_unique<Job>(settings, gpu, rendezvous)) {}

HostRuntime::HostRuntime(const Settings& settings, const hal::GpuCalls* gpu,
                         const Invitation& invitation)
    : HostRuntime(std::make_unique<Job>(settings, gpu, invitation)) {}

HostRuntime::HostRuntime(detail::Pe& pe) : pe_(&pe), context_(pe.default_context()) {}

HostRuntime::~HostRuntime() {
  if (!job_) return;
  if (std::uncaught_exceptions() > job_->exceptions) {
    // The others may be waiting for this PE anywhere, so it cannot meet them, and they may still be
    // using its memory. Its exit will end the job.
    [[maybe_unused]] const Job* abandoned = job_.release();
    return;
  }
  try {
    launch::refuse_separate_mpi_worlds();  // A library of the program may have started MPI since.
    pe_->finish();
    if (pe_->settings().stats) print_stats();
    pe_->stop();
    if (const auto* nic = dynamic_cast<sim::Nic*>(&pe_->nic())) warn_of_unstruck_faults(*nic);
    job_->pe.reset();
    job_->bootstrap->leave();
  } catch (const std::exception& error) {
    job_->bootstrap->end_job(EXIT_FAILURE, error.what());
  }
}

}  // namespace belfry
