#pragma once

#include <cstdint>
#include <memory>

#include <belfry/detail/state.hpp>
#include <belfry/settings.hpp>

#include "hal/nic.hpp"
#include "src/bootstrap.hpp"
#include "src/send_queues.hpp"

namespace belfry {

/// The queues of some contexts of one side: on RC one to each PE, on DC a few for all.
class ContextQueues {
 public:
  /// Collective. `contexts` is at least 1, and the same on every PE.
  ContextQueues(std::uint32_t contexts, std::uint32_t depth, const hal::Processor& poster,
                const Settings& settings, hal::Nic& nic, Bootstrap& bootstrap);

  /// Gives the queues of one of the contexts to `state`.
  void assign(std::uint32_t context, detail::ContextState& state) const;
  [[nodiscard]] const SendQueues& all() const { return queues_; }
  void add_doorbells(Stats& stats) const;

 private:
  bool dc_;
  std::uint32_t each_;
  std::unique_ptr<hal::QueueSet> pairs_;
  SendQueues queues_;
};

}  // namespace belfry
