// Memory through which `belfry run` collects every PE's survey of its lanes when the job is stuck.
//
//   asked    notified by the launcher at its timeout, or by the PE that finds a seeded hang
//   slot r   written by a thread of PE r, which starts with the PE's first kernel and only waits
#pragma once

#include <cstddef>
#include <utility>

#include "hal/base/mapping.hpp"

namespace belfry {

class LaneBoard {
 public:
  /// Makes one, and offers it to the processes that the caller starts from now on.
  static LaneBoard offer(int pes);
  /// The one that this process was offered, or null.
  static const LaneBoard* of_launcher();
  static std::size_t bytes_for(int pes);

  LaneBoard(hal::Mapping memory, int pes) : memory_(std::move(memory)), pes_(pes) {}

  /// Returns once the PEs have answered, or have had two seconds to.
  void ask() const;
  /// Waits until somebody asks, and then answers for PE `rank`.
  void answer(int rank) const;
  /// Says that answer() is about to be called.
  void promise_answer(int rank) const;
  /// Prints the answers, if anybody has asked.
  void print() const;

 private:
  struct Head;
  struct Slot;

  [[nodiscard]] Head& head() const;
  [[nodiscard]] Slot& slot(int rank) const;

  hal::Mapping memory_;
  int pes_;
};

}  // namespace belfry
