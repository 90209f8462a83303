#include "sim/model/requester.hpp"

#include "sim/model/explorer.hpp"

namespace belfry::sim {

Requester::Requester(Environment& nic, const hal::QueuePair& pair, CompletionQueue& completions,
                     const Setup& setup)
    : nic_(&nic), pair_(pair), sender_(nic, pair, completions, setup) {
  pair_.trap = this;
}

Requester::~Requester() {
  if (waiting_) --nic_->waiting_queues;
  if (nic_->explorer != nullptr) nic_->explorer->forget(*this);
}

void Requester::rung() { ring(Sender::Doorbell::own); }

bool Requester::poll_doorbell() {
  if (!sender_.has_new_doorbell()) return false;
  ring(Sender::Doorbell::own, Landing::at_end_of_poll);
  return true;
}

void Requester::take_shared_doorbell() { ring(Sender::Doorbell::shared); }

void Requester::resume() {
  drive([&](Sender&) { run_in_order(); });
}

bool Requester::has_work() {
  const std::scoped_lock lock(mutex_);
  return sender_.in_flight() != 0 || sender_.can_fetch();
}

Marks Requester::marks() {
  const std::scoped_lock lock(mutex_);
  return sender_.marks();
}

void Requester::ring(Sender::Doorbell doorbell, Landing landing) {
  drive([&](Sender& sender) {
    sender.take_doorbell(doorbell);
    run_in_order(landing);
  });
  if (nic_->explorer != nullptr) nic_->explorer->attend(*this);
}

void Requester::run_in_order(Landing landing) {
  if (nic_->explorer != nullptr) return;
  bool must_wait = false;
  while (!must_wait && !nic_->frozen) {
    if (sender_.can_complete()) {
      sender_.complete();
    } else if (sender_.in_flight() != 0) {
      must_wait = !sender_.transmit(0, sender_.flight(0).sent, UINT32_MAX);
    } else if (sender_.can_fetch() && !nic_->stalled) {
      sender_.run_streak();
      if (sender_.can_fetch()) sender_.fetch();
    } else {
      break;
    }
  }
  if (landing == Landing::at_end_of_poll) {
    must_land_ = sender_.must_land();
  } else if (sender_.must_land()) {
    sender_.land_streak();
  }
  sender_.flush_completions();
  if (must_wait == waiting_) return;
  waiting_ = must_wait;
  nic_->waiting_queues += must_wait ? 1 : -1;
  // The answer may have come before the NIC's task could tell that anybody was waiting for it.
  if (must_wait) hal::scheduler().notify(nic_->port->state().work);
}

}  // namespace belfry::sim
