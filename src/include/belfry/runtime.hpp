#pragma once

#include <belfry/context.hpp>
#include <belfry/hal/gpu_runtime.hpp>
#include <belfry/host_runtime.hpp>
#include <belfry/settings.hpp>

namespace belfry {
inline namespace BELFRY_PLATFORM {

/// One PE of a job. Its kernels run on the GPU that is current when it is made.
class Runtime : public HostRuntime {
 public:
  explicit Runtime(const Settings& settings = Settings::from_environment())
      : HostRuntime(settings, &hal::gpu_calls()) {}
  explicit Runtime(const Rendezvous& rendezvous,
                   const Settings& settings = Settings::from_environment())
      : HostRuntime(settings, &hal::gpu_calls(), rendezvous) {}
  explicit Runtime(const Invitation& invitation,
                   const Settings& settings = Settings::from_environment())
      : HostRuntime(settings, &hal::gpu_calls(), invitation) {}
  explicit Runtime(detail::Pe& started) : HostRuntime(started) {}

  /// The default context, for host threads and for kernels.
  [[nodiscard]] Context context() const { return Context(default_context()); }
};

}  // namespace BELFRY_PLATFORM
}  // namespace belfry
