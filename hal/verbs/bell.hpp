// How the proxy sleeps, and how posters and the device wake it.
#pragma once

#include <atomic>

#include <belfry/hal/queue_pair.hpp>

#include "hal/rdma/port.hpp"
#include "hal/scheduler.hpp"

namespace belfry::hal::verbs {

class Bell {
 public:
  /// The doorbell of one ring. It takes no lock, so a lane of the CPU executor may ring it.
  class Rope : public DoorbellTrap {
   public:
    explicit Rope(Bell& bell) : bell_(&bell) {}
    void rung() final;

   private:
    friend Bell;
    Bell* bell_;
    std::atomic<bool> listed_{false};
    Rope* next_ = nullptr;
  };

  /// Makes the completion queue too, with room for `entries`.
  Bell(const rdma::Port& port, int entries);
  ~Bell();
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;

  [[nodiscard]] ibv_cq& completions() const { return *completions_; }

  /// Calls `visit` with each Rope that has been rung since the last time.
  template <class Visitor>
  void collect(Visitor visit) {
    if (rung_.load() == nullptr) return;
    for (Rope* rope = rung_.exchange(nullptr); rope != nullptr;) {
      Rope* const next = rope->next_;
      // Pairs with the exchange in rung(): `visit` sees a doorbell that finds the rope listed.
      rope->listed_.exchange(false);
      visit(*rope);
      rope = next;
    }
  }

  /// Gives true if completions from now on will end a sleep but earlier ones will not, so that the
  /// caller must poll once more.
  bool arm();
  /// Returns on a doorbell, a completion or wake(), or after `limit`.
  void sleep(Scheduler::Duration limit);
  void wake() const;

 private:
  rdma::Owned<ibv_comp_channel> channel_;
  rdma::Owned<ibv_cq> completions_;
  int event_;
  bool armed_ = false;
  std::atomic<bool> sleeping_{false};
  std::atomic<Rope*> rung_{nullptr};
};

}  // namespace belfry::hal::verbs
