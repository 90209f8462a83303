#include "sim/model/connection.hpp"

#include <algorithm>
#include <iterator>

namespace belfry::sim {

Connection::Connection(const Options& options, const hal::QueueRequest& request, int pes)
    : type_(request.type) {
  const auto fabric = std::make_shared<Fabric>(pes, Fabric::Reach::one_process);
  for (int pe = 0; pe < pes; ++pe) {
    nics_.emplace_back(fabric, pe, options,
                       [this](const std::string& cause) { reports_ += cause + '\n'; });
  }
  near_end_ = nic(0).create_queues(request);
  pair_ = near_end_->pair(0);
  std::vector<std::byte> addresses;
  for (Nic& each : nics_) std::ranges::copy(each.address(), std::back_inserter(addresses));
  for (Nic& each : nics_) each.set_peers(addresses);
  if (type_ == hal::QueueType::rc) {
    far_end_ = nic(1).create_queues({.depth = 2});
    near_end_->connect(0, 1, far_end_->pair(0).qpn);
    far_end_->connect(0, 0, pair_.qpn);
  }
}

Connection::~Connection() {
  for (Nic& each : nics_) each.stop();
}

std::vector<hal::mlx5::Segment> Connection::address_vector(int pe) const {
  if (type_ == hal::QueueType::rc) return {};
  const hal::mlx5::AddressVector vector = nics_.front().address_vector(pe);
  return {vector.segments, vector.segments + nics_.front().traits().address_segments};
}

}  // namespace belfry::sim
