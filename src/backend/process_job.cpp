// A PE that is a process of its own.
#include "src/backend/process_job.hpp"

#include <fmt/core.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>

#include <belfry/host_runtime.hpp>

#include "hal/nic/mlx5/nic.hpp"
#include "hal/nic/verbs/nic.hpp"
#include "sim/model/nic.hpp"
#include "src/backend/agreement.hpp"
#include "src/backend/gpu_placement.hpp"
#include "src/bootstrap/bootstrap.hpp"
#include "src/bootstrap/gather.hpp"
#include "src/bootstrap/mpi_use.hpp"
#include "src/runtime/pe.hpp"
#include "src/testing/seeding.hpp"
#include "src/testing/simulation.hpp"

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

/// `advice` receives lines for the user, which matter only if the job starts.
std::unique_ptr<detail::Pe> make_pe(Bootstrap& bootstrap, const Simulation& simulation,
                                    const hal::GpuCalls* calls, std::vector<std::string>& advice) {
  Settings settings = simulation.settings;
  const Placement placement = bootstrap.placement();
  const hal::Processor gpu{calls, calls == nullptr ? 0 : calls->current_device()};
  Agreement agreement = agree(bootstrap, settings, gpu);
  const NicChoice& choice = agreement.choice;
  if (choice.kind == NicKind::mlx5) {
    advice = place_in_gpu(bootstrap, choice.path, settings, agreement.topology);
  }
  return std::make_unique<detail::Pe>(
      bootstrap, settings, agreement.topology,
      [&](hal::ErrorSink report) -> std::unique_ptr<hal::Nic> {
        if (choice.kind == NicKind::mlx5) {
          return hal::mlx5::open_nic(choice.path,
                                     {.rank = placement.rank,
                                      .dc = settings.transport == Transport::dc,
                                      .gpu = gpu,
                                      .relay = settings.doorbell_relay},
                                     std::move(report));
        }
        if (choice.kind == NicKind::verbs) {
          return hal::verbs::open_nic(
              {choice.path, placement.rank, placement.size, gpu.is_real_gpu()}, std::move(report));
        }
        return std::make_unique<sim::Nic>(
            std::make_shared<sim::Fabric>(placement.size, sim::Fabric::Reach::one_host),
            placement.rank, simulation.options, std::move(report),
            trace_hooks_for(join_trace(bootstrap, simulation), placement.rank));
      });
}

class ProcessJob final : public detail::JoinedJob {
 public:
  /// `meeting` is nothing, for the launcher's whole job, or what join_group() takes.
  ProcessJob(const Settings& given, const hal::GpuCalls* gpu, const auto&... meeting)
      : simulation_(given), gpu_(gpu) {
    const Settings& settings = simulation_.settings;
    const bool real_gpu = gpu != nullptr && !gpu->emulated;
    prepare_seeding(settings, sizeof...(meeting) == 0, real_gpu);
    if constexpr (sizeof...(meeting) == 0) {
      bootstrap_ = join_launcher(settings);
    } else {
      bootstrap_ = join_seeded_group(meeting..., settings);
    }
    or_end_job([&] {
      launch::refuse_separate_mpi_worlds();
      start_seeding(bootstrap_, settings, real_gpu);
    });
  }

  [[nodiscard]] Bootstrap& bootstrap() const override { return *bootstrap_; }

  detail::Pe& start() override {
    or_end_job([&] {
      std::vector<std::string> advice;
      pe_ = make_pe(*bootstrap_, simulation_, gpu_, advice);
      pe_->start();
      for (const std::string& line : advice) fmt::print(stderr, "belfry: {}\n", line);
    });
    return *pe_;
  }

  void leave(const HostRuntime& runtime) override {
    try {
      launch::refuse_separate_mpi_worlds();  // A library of the program may have started MPI since.
      pe_->finish();
      if (pe_->settings().stats) runtime.print_stats();
      pe_->stop();
      if (const auto* nic = dynamic_cast<sim::Nic*>(&pe_->nic())) warn_of_unstruck_faults(*nic);
      pe_.reset();
      bootstrap_->leave();
    } catch (const std::exception& error) {
      bootstrap_->end_job(EXIT_FAILURE, error.what());
    }
  }

 private:
  void or_end_job(const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      bootstrap_->end_job(EXIT_FAILURE,
                          fmt::format("PE {}: {}", bootstrap_->placement().rank, error.what()));
      throw;
    }
  }

  Simulation simulation_;
  const hal::GpuCalls* gpu_;
  std::unique_ptr<Bootstrap> bootstrap_;
  std::unique_ptr<detail::Pe> pe_;
};

}  // namespace

std::unique_ptr<detail::JoinedJob> join_job(const Settings& settings, const hal::GpuCalls* gpu) {
  return std::make_unique<ProcessJob>(settings, gpu);
}

std::unique_ptr<detail::JoinedJob> join_job(const Settings& settings, const hal::GpuCalls* gpu,
                                            const Rendezvous& rendezvous) {
  return std::make_unique<ProcessJob>(settings, gpu, rendezvous);
}

std::unique_ptr<detail::JoinedJob> join_job(const Settings& settings, const hal::GpuCalls* gpu,
                                            const Invitation& invitation) {
  return std::make_unique<ProcessJob>(settings, gpu, invitation);
}

HostRuntime::HostRuntime(const Settings& settings, const hal::GpuCalls* gpu)
    : HostRuntime(join_job(settings, gpu)) {}

HostRuntime::HostRuntime(const Settings& settings, const hal::GpuCalls* gpu,
                         const Rendezvous& rendezvous)
    : HostRuntime(join_job(settings, gpu, rendezvous)) {}

HostRuntime::HostRuntime(const Settings& settings, const hal::GpuCalls* gpu,
                         const Invitation& invitation)
    : HostRuntime(join_job(settings, gpu, invitation)) {}

}  // namespace belfry
