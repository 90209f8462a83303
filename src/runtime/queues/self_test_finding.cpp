#include "src/runtime/queues/self_test_finding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/gather.hpp"

namespace belfry {
namespace {

using hal::Syndrome;
using Outcome = detail::TrialOutcome;
using Step = detail::TrialStep;

std::string operation_of(const TrialFinding& finding) {
  constexpr std::array steps{"a write", "an inline write", "a read", "a flush"};
  constexpr std::array ops{"add", "and", "or", "xor", "swap", "compare-swap"};
  if (finding.step != Step::atomic) return steps.at(static_cast<std::size_t>(finding.step));
  return fmt::format("an atomic {} of {} bytes", ops.at(static_cast<std::size_t>(finding.op)),
                     finding.width);
}

std::string symptom_of(const TrialFinding& finding) {
  switch (finding.outcome) {
    case Outcome::timed_out: return "never completed";
    case Outcome::error: return fmt::format("failed with {}", hal::name(finding.syndrome));
    case Outcome::wrong_reply: return "gave the wrong old value";
    default: return "left the wrong data";
  }
}

const char* remedy_for(const TrialFinding& finding) {
  // The kernel's test runs only once the host's has passed, so its failure lies between the GPU and
  // the card.
  if (finding.in_kernel && finding.outcome == Outcome::timed_out) {
    return "The GPU's doorbell may not reach the card: try --doorbell-relay, then --ring-memory "
           "host, and turn off ACS and the IOMMU between the two";
  }
  if (finding.in_kernel && finding.syndrome != Syndrome::retries_exceeded) {
    return "The card may not reach the GPU's memory: try --heap-memory host and --ring-memory "
           "host, and turn off ACS and the IOMMU between the two";
  }
  if (finding.syndrome == Syndrome::retries_exceeded) {
    return "Check that the hosts reach each other with ibv_rc_pingpong, and compare what `belfry "
           "info` shows on them; --device, --gid-index and --partition-key choose another path";
  }
  if (finding.step == Step::atomic) {
    return "Update the card's firmware, or use --nic verbs, which needs no masked atomics";
  }
  return "Look for the driver's messages in dmesg, and try --transport rc or --nic verbs";
}

}  // namespace

void require_all_passed(Bootstrap& bootstrap, const TrialFinding& mine) {
  const std::vector<TrialFinding> all = gather(bootstrap, mine);
  // A failed queue pair flushes its WQEs, and its peer may too. A flushed WQE is only a symptom, so
  // prefer any other failure.
  const auto first = std::ranges::min_element(all, {}, [](const TrialFinding& finding) {
    return std::pair(finding.outcome == Outcome::passed, finding.syndrome == Syndrome::flushed);
  });
  if (first->outcome == Outcome::passed) return;
  const auto pe = static_cast<std::size_t>(first - all.begin());
  throw Error(fmt::format("the NIC failed its self-test: from {}PE {} to PE {}, {} {}. {}",
                          first->in_kernel ? "a kernel of " : "", pe,
                          (pe + first->distance) % all.size(), operation_of(*first),
                          symptom_of(*first), remedy_for(*first)));
}

}  // namespace belfry
