// Runs one piece of test code as each kind of caller that the API has.
#pragma once

#include <array>
#include <cstdint>

#include "tests/conformance/harness.hpp"

namespace belfry::test {

enum class Caller : std::uint8_t { host, thread, wave, partial_wave, work_group };

inline constexpr std::array all_callers{Caller::host, Caller::thread, Caller::wave,
                                        Caller::partial_wave, Caller::work_group};

inline doctest::String name_of(Caller caller) {
  constexpr std::array names{"the host", "a thread", "a wave", "a partial wave", "a work-group"};
  return names.at(static_cast<std::size_t>(caller));
}

constexpr std::size_t shared_words = 1536;

/// If `code` has a member `shared`, it is pointed at that many words of shared memory.
template <class Group, class Code>
__global__ void call_as(BasicContext<Group> context, Verdict* verdict, Code code) {
  if constexpr (requires { code.shared; }) {
    __shared__ std::uint64_t words[shared_words];
    code.shared = words;
  }
  code(context, verdict);
}

/// Calls `code(BasicContext<Group>, Verdict*)` on all the threads of one caller, and waits for it.
/// `Group` gives their rank(), size() and sync().
template <class Code>
void run_as(const Runtime& runtime, Caller caller, const Code& code) {
  const Context context = runtime.context();
  Verdict* verdict = verdict_of(runtime);
  switch (caller) {
    case Caller::host: code(context, verdict); break;
    case Caller::thread:
      run_kernel(runtime, call_as<detail::Thread, Code>, {1, 1}, context, verdict, code);
      break;
    case Caller::wave:
    case Caller::partial_wave:
      run_kernel(runtime, call_as<detail::Wave, Code>,
                 {1, caller == Caller::wave ? wave_width() : 5}, context.wave(), verdict, code);
      break;
    case Caller::work_group:
      run_kernel(runtime, call_as<detail::WorkGroup, Code>, {1, wave_width() + 3},
                 context.work_group(), verdict, code);
      break;
  }
}

/// Calls `body(Runtime&, Caller)` for each caller, in each job.
template <class Body>
void for_each_caller(const Needs& needs, Body body) {
  for_each_job(needs, [&](Runtime& runtime) {
    for (const Caller caller : all_callers) {
      INFO("called by ", name_of(caller));
      body(runtime, caller);
    }
  });
}

}  // namespace belfry::test
