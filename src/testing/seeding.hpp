// Puts the processes of a job under one seeded schedule.
#pragma once

#include <memory>

#include <belfry/settings.hpp>

#include "hal/base/mapping.hpp"
#include "src/bootstrap/bootstrap.hpp"

namespace belfry {

/// The schedule that `belfry run` makes. Its processes enter it before main(), so that it orders
/// all their output. Under other launchers the schedule starts when the library does.
class LauncherSchedule {
 public:
  LauncherSchedule(std::uint64_t seed, int processes);

  /// Call it in the process that is about to become PE `rank`.
  void bequeath(int rank) const;

 private:
  hal::Mapping memory_;
};

/// Call it before joining a job. `through_launcher`: the job is all that the launcher started.
void prepare_seeding(const Settings& settings, bool through_launcher, bool real_gpu);

/// Like join_group(), but if the program has started the seed's MPI its PEs meet through that, and
/// so stay under the launcher's schedule.
std::unique_ptr<Bootstrap> join_seeded_group(const Invitation& invitation,
                                             const Settings& settings);
std::unique_ptr<Bootstrap> join_seeded_group(const Rendezvous& rendezvous,
                                             const Settings& settings);

/// Collective. If there is a seed, it replaces `bootstrap` with one that lets other tasks run.
void start_seeding(std::unique_ptr<Bootstrap>& bootstrap, const Settings& settings, bool real_gpu);

}  // namespace belfry
