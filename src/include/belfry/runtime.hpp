#pragma once

#include <belfry/context.hpp>
#include <belfry/detail/program_calls.hpp>
#include <belfry/host_runtime.hpp>
#include <belfry/settings.hpp>

namespace belfry {
inline namespace BELFRY_PLATFORM {

/// One PE of a job. Its kernels run on the GPU that is current when it is made.
class Runtime : public HostRuntime {
 public:
  /// Collective. Joins the job that launched this process. Throws Error if the settings are bad or
  /// there is no job to join. Once the job is joined, a failure ends it with one message.
  explicit Runtime(const Settings& settings = Settings::from_environment())
      : HostRuntime(settings, &detail::calls_with_self_test()) {}
  /// These two join a job that no launcher describes: see rendezvous.hpp.
  explicit Runtime(const Rendezvous& rendezvous,
                   const Settings& settings = Settings::from_environment())
      : HostRuntime(settings, &detail::calls_with_self_test(), rendezvous) {}
  explicit Runtime(const Invitation& invitation,
                   const Settings& settings = Settings::from_environment())
      : HostRuntime(settings, &detail::calls_with_self_test(), invitation) {}
  explicit Runtime(detail::Pe& started) : HostRuntime(started) {}

  /// The default context, for host threads and for kernels.
  [[nodiscard]] Context context() const { return Context(default_context()); }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
