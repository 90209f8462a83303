// The two kinds of task that a SeededScheduler starts: a Thread has a stack, and a Stepper is a
// function that the holder of the turn calls.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "sim/seeded/scheduler.hpp"

namespace belfry::sim {

class SeededScheduler::Thread final : public hal::TaskHandle {
 public:
  Thread(SeededScheduler& owner, TaskId id, const std::string& name, hal::TaskLocals locals,
         std::function<void()> body)
      : owner_(&owner) {
    locals.scheduler = &owner;
    thread_ = hal::free_running().spawn(name, locals, [this, id, run = std::move(body)] {
      owner_->enter(id);
      run();
      owner_->notify(ended_);
      owner_->exit();
    });
  }

  ~Thread() override {
    while (ended_.count == 0) owner_->wait(ended_, 0, forever);
  }

  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

 private:
  SeededScheduler* owner_;
  hal::Event ended_;
  std::unique_ptr<hal::TaskHandle> thread_;
};

/// A Stepper needs a thread of its own only when another process hands it the turn, or after a
/// release. So it gets one only once either can happen.
class SeededScheduler::Stepper final : public hal::TaskHandle {
 public:
  Stepper(SeededScheduler& owner, const std::string& name, hal::Event& event,
          std::function<Duration()> step)
      : owner_(&owner), id_(owner.add(name)), name_(name), event_(&event), step_(std::move(step)) {
    if (id_ >= owner.steppers_.size()) owner.steppers_.resize(id_ + 1);
    owner.steppers_[id_] = this;
    const hal::OwnCalls own;
    const std::scoped_lock lock(owner.threadless_mutex_);
    if (owner.is_shared() || owner.schedule_->released) {
      start_thread();
    } else {
      owner.threadless_.push_back(this);
    }
  }

  ~Stepper() override {
    const bool holds = owner_->holds();
    if (holds) owner_->steppers_[id_] = nullptr;
    {
      const hal::OwnCalls own;
      const std::scoped_lock lock(owner_->threadless_mutex_);
      std::erase(owner_->threadless_, this);
    }
    stopping_ = true;
    owner_->notify(*event_);
    if (holds && !thread_) owner_->schedule_->remove(id_);
    thread_.reset();
  }

  void start_thread() {
    thread_.emplace(*owner_, id_, name_, hal::TaskLocals{}, [this] { serve(); });
  }

  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  /// Takes the task's turn.
  void run() {
    Schedule& schedule = owner_->schedule();
    schedule.end_wait(id_, *event_);
    const std::uint32_t seen = event_->count;
    const Duration idle_for = step();
    if (idle_for > Duration{} && event_->count == seen) {
      schedule.wait(id_, *event_, idle_for);
    } else {
      schedule.note_progress();
    }
  }

 private:
  Duration step() {
    const hal::OwnCalls own;
    const std::scoped_lock lock(stepping_);  // A release may come in mid-step.
    return step_();
  }

  void serve() {
    while (!stopping_ && owner_->holds()) {
      run();
      owner_->give_way(id_);
    }
    for (std::uint32_t seen = event_->count; !stopping_; seen = event_->count) {
      if (const Duration idle_for = step(); idle_for > Duration{}) {
        owner_->wait(*event_, seen, idle_for);
      }
    }
  }

  SeededScheduler* owner_;
  TaskId id_;
  std::string name_;
  hal::Event* event_;
  std::function<Duration()> step_;
  std::mutex stepping_;
  std::atomic<bool> stopping_{false};
  std::optional<Thread> thread_;
};

}  // namespace belfry::sim
