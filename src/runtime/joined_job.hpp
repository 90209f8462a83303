#pragma once

#include <exception>

#include <belfry/host_runtime.hpp>

#include "src/bootstrap/bootstrap.hpp"

namespace belfry::detail {

/// The PE that a HostRuntime owns, with its part in a job of processes. src/backend/ makes it.
class JoinedJob {
 public:
  virtual ~JoinedJob() = default;
  [[nodiscard]] virtual Bootstrap& bootstrap() const = 0;
  /// Collective. Starts the PE, on the GPU that is current. A failure ends the job.
  virtual Pe& start() = 0;
  /// Collective. Finishes the PE and leaves the job. A failure ends the job.
  virtual void leave(const HostRuntime& runtime) = 0;

  /// Whether the caller is unwinding from an exception that was thrown after the join.
  [[nodiscard]] bool is_unwinding() const { return std::uncaught_exceptions() > exceptions_; }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace belfry::detail
