// How the PEs of a job find each other, and how they end it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace belfry {

struct Invitation;
struct Rendezvous;
struct Settings;

struct Placement {
  int rank = 0;
  int size = 1;
};

class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  [[nodiscard]] virtual Placement placement() const = 0;

  /// Collective, and so also a barrier. Every PE gives the same number of bytes, possibly none, and
  /// gets everybody's in rank order. Does not return if the job fails meanwhile.
  virtual std::vector<std::byte> allgather(std::span<const std::byte> mine) = 0;
  /// The same, but it may give nothing if all gave the same bytes.
  virtual std::vector<std::byte> allgather_unless_equal(std::span<const std::byte> mine) {
    return allgather(mine);
  }

  /// Ends the job with `status`. Only the job's first cause is shown, and an empty one is not.
  /// Any task may call it at any time. It returns only where the PEs share a process.
  virtual void end_job(int status, std::string_view cause) = 0;

  /// This PE has finished with the others, so its exit is no longer a failure.
  virtual void leave() = 0;
};

/// This process's place in its job, known before it joins. Without a launcher it is PE 0 of 1.
/// Throws Error under a launcher that Belfry cannot work with.
Placement launcher_placement();

/// Joins the job that the launcher started. Throws Error if the launcher cannot be reached. A
/// process may join again once it has left. In a forked copy of a PE, leave() does nothing,
/// end_job() ends only the copy and allgather() throws Error.
std::unique_ptr<Bootstrap> join_launcher();

/// The same, with the time limit of `settings` rather than that of the environment.
std::unique_ptr<Bootstrap> join_launcher(const Settings& settings);

/// Joins the processes that hold the same unique ID, whatever started them. Throws Error for a bad
/// invitation, or if the ID's host is out of reach. If they do not all come in time, the job ends.
std::unique_ptr<Bootstrap> join_group(const Invitation& invitation, const Settings& settings);
/// The same for the processes of a rendezvous. Either kind may be on several hosts.
std::unique_ptr<Bootstrap> join_group(const Rendezvous& rendezvous, const Settings& settings);

}  // namespace belfry
