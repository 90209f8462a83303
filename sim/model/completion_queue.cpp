#include "sim/model/completion_queue.hpp"

#include <cstddef>

namespace belfry::sim {

void CompletionQueue::push(const Completion& completion) {
  if (audit_ != nullptr) {
    hal::mlx5::Cqe& entry = next_entry();
    // Nobody reads more of a successful entry than its tail.
    if (completion.syndrome != hal::Syndrome::none) {
      audit_->nic_writes(&entry, offsetof(hal::mlx5::Cqe, tail));
    }
    audit_->nic_releases(&entry.tail);
  }
  CqeWriter::push(completion);
}

}  // namespace belfry::sim
