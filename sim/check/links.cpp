#include "sim/check/links.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace belfry::sim::check {
namespace {

using Means = Step::Means;

const char* name_of_order(hal::Ordering ordering) {
  constexpr std::array names{
      "relaxed or volatile", "acquire", "acquire", "release", "acq_rel", "seq_cst"};
  return names.at(ordering.order);
}

const char* fence_for(Scope scope) {
  if (scope == Scope::system) return "__threadfence_system()";
  return scope == Scope::device ? "__threadfence()" : "__threadfence_block()";
}

/// `far` is the access, or the step of the chain, on the side of `step` away from its partner.
void judge_half(const Step& step, const Epoch& far, Scope needed, const History& history,
                std::vector<JudgedStep>& judged) {
  const bool sends = step.kind == Step::Kind::send;
  const ClockId& id = step.epoch.id;
  JudgedStep own{step, describe(step)};
  std::optional<JudgedStep> fenced;
  const bool orders = sends ? step.ordering.releases() : step.ordering.acquires();
  // The start and the end of a kernel are fences.
  const bool crosses_kernels =
      id.in_kernel() && (far.id.owner != id.owner || far.id.kernel != id.kernel);

  if (step.means == Means::plain) {
    own.remedy = sends ? "set the flag with a release store, or with a fence and a volatile store"
                       : "poll the flag with wait_until, test, or a volatile or atomic load";
  } else if (step.ordering.scope < needed) {
    own.remedy =
        fmt::format("give the flag's {} {} scope{}", sends ? "store" : "load", name_of(needed),
                    orders  ? ""
                    : sends ? ", and make it a release"
                            : ", and make it an acquire");
  } else if (!orders && !crosses_kernels) {
    std::optional<Step> fence = sends ? history.fence_between(far, step.epoch, /*releases=*/true)
                                      : history.fence_between(step.epoch, far, /*releases=*/false);
    // Wave barriers have fences of their own, which were never meant for a flag.
    if (fence && fence->ordering.scope < std::min(needed, Scope::work_group)) fence.reset();
    if (fence) fenced = {*fence, describe(*fence)};
    if (!fence && !id.in_kernel()) {
      own.remedy = "make the flag's store a release, or put a fence before it";
    } else if (!fence) {
      own.remedy = fmt::format(fmt::runtime(sends ? "make the flag's store a release at {} scope, "
                                                    "or call {} between the access and it"
                                                  : "make the flag's load an acquire at {} scope, "
                                                    "or call {} between it and the access"),
                               name_of(needed), fence_for(needed));
    } else if (fence->ordering.scope < needed) {
      fenced->remedy =
          fmt::format("give the fence {} scope, as {} has", name_of(needed), fence_for(needed));
    }
  }
  own.is_cause = !own.remedy.empty() || (fenced && !fenced->remedy.empty());
  if (fenced && sends) judged.push_back(*fenced);
  judged.push_back(own);
  if (fenced && !sends) judged.push_back(*fenced);
}

}  // namespace

std::string describe(const Step& step) {
  const std::string scope =
      step.epoch.id.in_kernel() ? fmt::format(" at {} scope", name_of(step.ordering.scope)) : "";
  if (step.kind == Step::Kind::fence) return "fences" + scope;
  const bool sends = step.kind == Step::Kind::send;
  switch (step.means) {
    case Means::store:
    case Means::modify:
      if (!sends && !step.epoch.id.in_kernel()) return "loads that flag";
      return fmt::format("{} flag{}, in {} order", sends ? "writes a" : "loads that", scope,
                         name_of_order(step.ordering));
    case Means::plain:
      return sends ? "writes a flag with a plain store" : "reads that flag with a plain load";
    case Means::call: return sends ? "updates a flag" : "sees that update";
    case Means::long_put: return "puts a word that is polled, among others";
    case Means::lock: return sends ? "clears a lock" : "takes that lock";
    case Means::collective: return sends ? "enters a collective" : "leaves that collective";
    case Means::message: return sends ? "makes a call of MPI" : "hears of that call";
    default: return sends ? "hands over to another thread or a stream" : "takes over";
  }
}

std::vector<JudgedStep> judge(std::span<const History::Hop> hops, const Epoch& from,
                              const Epoch& to, Threads& threads) {
  std::vector<JudgedStep> judged;
  for (std::size_t i = 0; i < hops.size(); ++i) {
    const auto& [send, receive] = hops[i];
    const Scope needed = send.means == Means::call || send.means == Means::long_put
                             ? Scope::system
                             : threads.owners().between(send.epoch.id, receive.epoch.id);
    judge_half(send, i == 0 ? from : hops[i - 1].receive.epoch, needed, threads.history(), judged);
    judge_half(receive, i + 1 == hops.size() ? to : hops[i + 1].send.epoch, needed,
               threads.history(), judged);
  }
  return judged;
}

}  // namespace belfry::sim::check
