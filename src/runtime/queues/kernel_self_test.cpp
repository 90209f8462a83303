#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <belfry/detail/kernel_trial.hpp>
#include <belfry/hal/base/error.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/mlx5/completions.hpp"
#include "src/bootstrap/gather.hpp"
#include "src/runtime/memory/nic_addresses.hpp"
#include "src/runtime/queues/context_queues.hpp"
#include "src/runtime/queues/self_test.hpp"
#include "src/runtime/queues/self_test_finding.hpp"
#include "src/runtime/queues/send_queues.hpp"

namespace belfry {
namespace {

using detail::KernelTrial;

constexpr std::uint32_t lanes = KernelTrial::lanes;
/// Room for the three WQEs of a lane, at two WQEBBs each.
constexpr std::uint32_t trial_depth = 8;

/// What a PE tells the others. On RC, `qpns` lists each lane's sending QP, then each lane's
/// receiving QP.
struct TrialAddresses {
  std::uint32_t key;
  std::array<std::uint32_t, std::size_t{2} * lanes> qpns;
};

std::unique_ptr<hal::Registration> register_words(hal::Nic& nic, const hal::NicPages& words) {
  try {
    return nic.register_memory({.bytes = words.bytes(),
                                .address = nic_addresses::self_test,
                                .access = hal::Access::all(),
                                .owner = words.owner()});
  } catch (const Error& error) {
    if (!words.owner().is_real_gpu()) throw;
    throw Error(fmt::format("{}; --heap-memory host needs none of that", error.what()));
  }
}

/// Until `ended`, tells each lane when its latest WQE has been in flight for `limit`.
void mark_overdue(KernelTrial::Report& report, std::chrono::milliseconds limit, hal::Event& ended) {
  std::array<std::uint32_t, lanes> seen{};
  std::array<decltype(hal::scheduler().now()), lanes> since{};
  while (ended.count == 0) {
    for (std::uint32_t lane = 0; lane < lanes; ++lane) {
      const std::uint32_t posted = __atomic_load_n(&report.posted[lane], __ATOMIC_RELAXED);
      const auto now = hal::scheduler().now();
      if (std::exchange(seen.at(lane), posted) != posted) since.at(lane) = now;
      if (now - since.at(lane) >= limit) {
        __atomic_store_n(&report.overdue[lane], posted, __ATOMIC_RELAXED);
      }
    }
    hal::scheduler().wait(ended, 0, std::chrono::milliseconds{10});
  }
}

/// Runs the kernel, and gives each of its WQEs `limit` to complete.
void run_within(std::chrono::milliseconds limit, const hal::Processor& gpu,
                const KernelTrial& trial) {
  struct Deadline {
    hal::Event ended;
    std::unique_ptr<hal::TaskHandle> task;
    ~Deadline() { hal::scheduler().notify(ended); }
  } deadline;
  deadline.task =
      hal::scheduler().spawn("belfry-trial", {.scheduler = hal::current_task().scheduler},
                             [&] { mark_overdue(*trial.report, limit, deadline.ended); });
  gpu.calls->run_self_test(gpu.device, &trial);
}

TrialFinding finding_of(const KernelTrial::Report& report, const hal::QueueSet& pairs,
                        const hal::Processor& gpu) {
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    if (report.outcomes[lane] == detail::TrialOutcome::passed) continue;
    TrialFinding finding{.outcome = report.outcomes[lane],
                         .step = report.steps[lane],
                         .distance = static_cast<std::uint8_t>(lane + 1),
                         .in_kernel = true};
    finding.syndrome = hal::first_syndrome(pairs.pair(lane), gpu);
    return finding;
  }
  return {};
}

}  // namespace

void kernel_self_test(hal::Nic& nic, Bootstrap& bootstrap, const Settings& settings,
                      const hal::Processor& gpu, std::chrono::milliseconds limit) {
  if (gpu.calls->run_self_test == nullptr) {
    throw Error("the program has no kernel for the NIC's self-test; start it with belfry::Runtime");
  }
  const auto [rank, size] = bootstrap.placement();
  const bool dc = settings.transport == Transport::dc;
  const bool in_gpu = settings.heap_memory == HeapMemory::gpu;
  const hal::NicPages report(gpu, /*in_gpu=*/false, sizeof(KernelTrial::Report));
  const hal::NicPages words(gpu, in_gpu, sizeof(KernelTrial::Words));
  const auto registration = register_words(nic, words);
  const std::uint32_t count = dc ? lanes : 2 * lanes;
  const auto pairs = nic.create_queues({.type = dc ? hal::QueueType::dci : hal::QueueType::rc,
                                        .count = count,
                                        .depth = trial_depth,
                                        .poster = gpu,
                                        .in_gpu = has_rings_in_gpu(gpu, settings),
                                        .watched = false});
  TrialAddresses mine{registration->rkey(), {}};
  for (std::uint32_t i = 0; i < count; ++i) mine.qpns.at(i) = pairs->number(i);
  const std::vector<TrialAddresses> addresses = gather(bootstrap, mine);

  const hal::NicTraits traits = nic.traits();
  hal::DeviceArray<hal::AddressVector> vectors(gpu, lanes);
  std::vector<hal::QueuePair> senders;
  KernelTrial trial{};
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    const int distance = static_cast<int>(lane + 1) % size;
    const int target = (rank + distance) % size;
    const int origin = (rank + size - distance) % size;
    if (dc) {
      vectors.write(lane, nic.address_vector(target));
    } else {
      pairs->connect(lane, target, addresses[target].qpns.at(lanes + lane));
      pairs->connect(lanes + lane, origin, addresses[origin].qpns.at(lane));
    }
    senders.push_back(pairs->pair(lane));
    const auto name = [&](std::size_t row, std::uint32_t key) {
      return detail::NicAddress{nic_addresses::self_test + row + lane * sizeof(std::uint64_t),
                                hal::Mkey(key)};
    };
    trial.to[lane] = {name(offsetof(KernelTrial::Words, target), addresses[target].key),
                      vectors.data() + lane, dc ? traits.address_segments : 0};
    trial.sources[lane] = name(offsetof(KernelTrial::Words, source), registration->lkey());
    trial.fetched[lane] = name(offsetof(KernelTrial::Words, fetched), registration->lkey());
  }
  const SendQueues queues(gpu, senders, traits.first_count, /*count_doorbells=*/false);
  trial.queues = queues.data();
  trial.words = reinterpret_cast<KernelTrial::Words*>(words.data());
  trial.report = reinterpret_cast<KernelTrial::Report*>(report.data());
  trial.in_gpu = in_gpu;
  trial.flushes = in_gpu && traits.needs_flush;

  meet_all(bootstrap);
  run_within(limit, gpu, trial);
  require_all_passed(bootstrap, finding_of(*trial.report, *pairs, gpu));
}

}  // namespace belfry
