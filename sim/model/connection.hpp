// One queue pair of PE 0's NIC, and the NICs that it can reach, with no job around them.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "sim/model/nic.hpp"

namespace belfry::sim {

class Connection {
 public:
  /// An RC queue pair leads to PE 1. The NICs belong to the calling task's scheduler.
  Connection(const Options& options, const hal::QueueRequest& request, int pes = 2);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] Nic& nic(int pe) { return nics_.at(pe); }
  [[nodiscard]] const hal::QueuePair& pair() const { return pair_; }
  /// The segments that a WQE for `pe` needs after its control segment. On RC there are none.
  [[nodiscard]] std::vector<hal::mlx5::Segment> address_vector(int pe) const;
  /// What the NICs have reported, a line each.
  [[nodiscard]] const std::string& reports() const { return reports_; }

 private:
  hal::QueueType type_;
  std::string reports_;
  std::deque<Nic> nics_;
  std::unique_ptr<hal::QueueSet> near_end_;
  std::unique_ptr<hal::QueueSet> far_end_;
  hal::QueuePair pair_{};
};

}  // namespace belfry::sim
