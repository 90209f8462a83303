// Runs NICs on their caller's thread, only when it asks, and by a clock that jumps over waits.
#pragma once

#include <list>

#include "hal/base/scheduler.hpp"

namespace belfry::sim {

class ManualScheduler final : public hal::Scheduler {
 public:
  /// While it lives, the calling task has this scheduler and no audit.
  class InUse {
   public:
    explicit InUse(ManualScheduler& scheduler);
    ~InUse();
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;

   private:
    hal::TaskLocals before_;
  };

  /// Runs the task that is due soonest, once. Gives false if all are waiting for their events.
  bool step();

  std::unique_ptr<hal::TaskHandle> attach(const std::string& name, hal::Event& event,
                                          std::function<Duration()> step) override;
  /// Throws Error: there is only the caller's stack.
  std::unique_ptr<hal::TaskHandle> spawn(const std::string& name, const hal::TaskLocals& locals,
                                         std::function<void()> body) override;
  /// Both take a step. They throw Error once it is plain that the wait can never end.
  void pause(std::uint32_t attempt) override;
  void wait(hal::Event& /*event*/, std::uint32_t /*seen*/, Duration /*limit*/) override {
    pause(0);
  }
  void notify(hal::Event& event) override { ++event.count; }
  Duration now() override { return now_; }

 private:
  class Task;

  std::list<Task*> tasks_;  ///< The one that ran last is at the back.
  Duration now_{};
  bool stepping_ = false;
  std::uint32_t idle_pauses_ = 0;
};

}  // namespace belfry::sim
