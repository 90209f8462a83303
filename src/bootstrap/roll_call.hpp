// How the PEs that hold one unique ID learn that they have all come, and on how many hosts.
//
// The first PE to arrive on the ID's own host takes the roll. The others of that host call it on a
// local socket, and the rest by TCP. Both ends of each call prove that they hold the ID. PEs on one
// host then go on to a hub, and PEs on several swap the cards of a tree.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/tree_links.hpp"
#include "src/bootstrap/unique_id.hpp"

namespace belfry::launch {

class RollCall {
 public:
  /// Collective. `own` are this host's addresses. If the PEs do not all come, or disagree about
  /// their ranks, the job ends with one message.
  RollCall(const Invitation& invitation, std::span<const SocketAddress> own,
           const Settings& settings);

  [[nodiscard]] bool spans_hosts() const { return spans_hosts_; }
  /// A CardExchange.
  Card exchange(const Card& mine);

 private:
  /// Gives the listening socket if this PE is to take the roll.
  Descriptor call_at_home(const UidSocket& socket);
  void call_from_afar(std::span<const SocketAddress> own);
  /// Answers the taker's greeting. False if it hangs up, as it does on the oldest of too many
  /// callers.
  bool ask_for_admission();
  void await_verdict();
  /// False if the taker has gone. Throws Error if it says nothing for too long.
  template <class T>
  bool hear(T& value);

  void take_roll(Descriptor local);
  void admit_all();
  void admit(Caller& caller);
  void take_calls();
  void require_all_alive() const;
  [[nodiscard]] std::string absence() const;
  /// Shows the cause, and ends this PE and all that have called it.
  [[noreturn]] void dismiss(std::string_view cause);

  Placement placement_;
  IdContents id_;
  std::chrono::milliseconds limit_;
  Deadline deadline_;
  bool spans_hosts_ = false;
  /// To the PE that takes the roll. Empty in that PE.
  Descriptor taker_;

  // The taker's.
  /// First a socket for each rank, which is empty until that PE has come; then the local listener,
  /// and then those for TCP.
  std::vector<Descriptor> sockets_;
  std::vector<Caller> callers_;
  int present_ = 1;
};

}  // namespace belfry::launch
