// How the proxy sleeps, and how posters and the device wake it.
#pragma once

#include <atomic>

#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/nic/rdma/port.hpp"

namespace belfry::hal::verbs {

class ProxyWaker {
 public:
  /// The doorbell of one ring. It takes no lock, so a lane of the CPU executor may ring it.
  class DoorbellSource : public DoorbellTrap {
   public:
    explicit DoorbellSource(ProxyWaker& waker) : waker_(&waker) {}
    void rung() final;

   private:
    friend ProxyWaker;
    ProxyWaker* waker_;
    std::atomic<bool> listed_{false};
    DoorbellSource* next_ = nullptr;
  };

  /// Makes the completion queue too, with room for `entries`.
  ProxyWaker(const rdma::Port& port, int entries);
  ~ProxyWaker();
  ProxyWaker(const ProxyWaker&) = delete;
  ProxyWaker& operator=(const ProxyWaker&) = delete;

  [[nodiscard]] ibv_cq& completions() const { return *completions_; }

  /// Calls `visit` with each DoorbellSource that has been rung since the last time.
  template <class Visitor>
  void collect(Visitor visit) {
    if (rung_.load() == nullptr) return;
    for (DoorbellSource* source = rung_.exchange(nullptr); source != nullptr;) {
      DoorbellSource* const next = source->next_;
      // Pairs with the exchange in rung(): `visit` sees a doorbell that finds the source listed.
      source->listed_.exchange(false);
      visit(*source);
      source = next;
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
  std::atomic<DoorbellSource*> rung_{nullptr};
};

}  // namespace belfry::hal::verbs
