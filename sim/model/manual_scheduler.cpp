#include "sim/model/manual_scheduler.hpp"

#include <algorithm>
#include <utility>

#include <belfry/hal/base/error.hpp>
#include <belfry/hal/nic/mlx5.hpp>

namespace belfry::sim {

class ManualScheduler::Task final : public hal::TaskHandle {
 public:
  Task(ManualScheduler& owner, hal::Event& event, std::function<Duration()> step)
      : owner_(&owner), event_(&event), step_(std::move(step)) {
    owner.tasks_.push_back(this);
  }
  ~Task() override { owner_->tasks_.remove(this); }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  [[nodiscard]] Duration due() const {
    return event_->count != seen_ ? owner_->now_ : std::max(due_, owner_->now_);
  }

  void run() {
    seen_ = event_->count;
    const Duration idle_for = step_();
    due_ = idle_for == forever ? forever : owner_->now_ + idle_for;
  }

 private:
  ManualScheduler* owner_;
  hal::Event* event_;
  std::function<Duration()> step_;
  std::uint32_t seen_ = 0;
  Duration due_{};
};

ManualScheduler::InUse::InUse(ManualScheduler& scheduler) : before_(hal::current_task()) {
  hal::current_task().scheduler = &scheduler;
  hal::current_task().audit_hooks = nullptr;
}

ManualScheduler::InUse::~InUse() { static_cast<hal::TaskLocals&>(hal::current_task()) = before_; }

bool ManualScheduler::step() {
  const auto next = std::ranges::min_element(tasks_, {}, &Task::due);
  if (next == tasks_.end() || (*next)->due() == forever) return false;
  now_ = (*next)->due();
  tasks_.splice(tasks_.end(), tasks_, next);
  // What the NIC does is no access of the poster's.
  const InUse unobserved(*this);
  stepping_ = true;
  (*next)->run();
  stepping_ = false;
  return true;
}

std::unique_ptr<hal::TaskHandle> ManualScheduler::attach(const std::string& /*name*/,
                                                         hal::Event& event,
                                                         std::function<Duration()> step) {
  return std::make_unique<Task>(*this, event, std::move(step));
}

std::unique_ptr<hal::TaskHandle> ManualScheduler::spawn(const std::string& name,
                                                        const hal::TaskLocals& /*locals*/,
                                                        std::function<void()> /*body*/) {
  throw Error("the task " + name + " needs a thread, and these NICs run on their caller's");
}

void ManualScheduler::pause(std::uint32_t /*attempt*/) {
  if (stepping_) return;  // A NIC that polls does this at the end of each step.
  // A poster may need a poll for each CQE that has been written already.
  idle_pauses_ = step() ? 0 : idle_pauses_ + 1;
  if (idle_pauses_ > hal::mlx5::max_depth) {
    throw Error("a wait cannot end: no NIC has anything left to do");
  }
}

}  // namespace belfry::sim
