#include "src/bootstrap/roll_call.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>

#include <belfry/settings.hpp>

#include "hal/base/text.hpp"
#include "src/bootstrap/ending.hpp"

namespace belfry::launch {
namespace {

/// What the taker tells each PE: on its arrival, after the roll, and ahead of its parent's card.
enum class Verdict : std::uint8_t { admitted, one_host, several_hosts, end };

template <class T>
bool send_value(const Descriptor& socket, const T& value) {
  return send_all(socket.get(), std::as_bytes(std::span(&value, 1)));
}

template <class T>
bool receive_value(const Descriptor& socket, T& value) {
  return receive_all(socket.get(), std::as_writable_bytes(std::span(&value, 1)));
}

/// Makes a receive fail with EAGAIN after `limit`, which may be 0 for never. TCP's keep-alive would
/// not notice a process that is stopped.
Descriptor with_time_limit(Descriptor socket, std::chrono::milliseconds limit) {
  const timeval time{limit.count() / 1000, limit.count() % 1000 * 1000};
  if (socket) {
    checked(setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time),
            "limit the wait for another PE");
  }
  return socket;
}

bool is_tcp(const Descriptor& socket) {
  SocketAddress address{};
  socklen_t size = sizeof address;
  checked(getsockname(socket.get(), &address.any, &size), "admit another PE");
  return address.any.sa_family != AF_UNIX;
}

/// Empty if the address or the port cannot be had, which matters only if other hosts need it.
Descriptor listen_at(const SocketAddress& address) {
  constexpr int yes = 1;
  Descriptor socket = tcp_socket(address.any.sa_family);
  // The ID's maker may still hold the port.
  if (setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &yes, sizeof yes) != 0 ||
      bind(socket.get(), &address.any, size_of(address)) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return {};
  }
  return socket;
}

/// The taker holds a socket for every PE, and the usual soft limit is 1,024 in all.
void make_room_for_sockets(rlim_t count) {
  constexpr rlim_t spare = 768;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count + spare) return;
  limit.rlim_cur = std::min(limit.rlim_max, count + spare);
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string left_early(std::size_t rank) {
  return fmt::format("PE {} exited or was killed before all PEs had joined", rank);
}

}  // namespace

RollCall::RollCall(const Invitation& invitation, std::span<const SocketAddress> own,
                   const Settings& settings)
    : placement_{invitation.rank, invitation.size},
      id_(IdContents::of(invitation.id)),
      limit_(settings.join_timeout),
      deadline_(limit_) {
  if (placement_.size == 1) return;
  std::optional<Timer> timer;
  if (settings.timeout.count() != 0) {
    timer.emplace(settings.timeout, [rank = placement_.rank, limit = settings.timeout] {
      end_here(timeout_status,
               fmt::format("timed out after {}: PE {} is still waiting for the others to join",
                           text::show_duration(limit), rank),
               nullptr);
    });
  }
  if (!id_.is_home()) {
    call_from_afar(own);
  } else if (Descriptor local = call_at_home({invitation.id, UidSocket::Use::roll_call})) {
    take_roll(std::move(local));
    return;
  }
  await_verdict();
}

// The taker's own limit runs out first, since it knows who is missing.
template <class T>
bool RollCall::hear(T& value) {
  if (receive_value(taker_, value)) return true;
  if (errno != EAGAIN) return false;
  throw Error(fmt::format(
      "PE {} heard nothing for {} from the first PE on the unique ID's host; resume that process "
      "if it is stopped, or raise BELFRY_JOIN_TIMEOUT",
      placement_.rank, text::show_duration(2 * limit_)));
}

bool RollCall::ask_for_admission() {
  // A taker that has ended the job takes no answer, but its verdict can still be read.
  say(taker_, {id_.secrets.password, placement_});
  Verdict verdict{};
  if (!hear(verdict)) return false;
  if (verdict == Verdict::end) end_here(failure_status, {}, nullptr);
  return true;
}

Descriptor RollCall::call_at_home(const UidSocket& socket) {
  const auto due = hal::scheduler().now() + patience;
  for (;;) {
    if (Descriptor listener = socket.listen()) return listener;
    taker_ = with_time_limit(socket.connect(), 2 * limit_);
    Hello hello{};
    if (taker_ && hear(hello) && hello.secret == id_.secrets.greeting && ask_for_admission()) {
      return {};
    }
    taker_ = {};
    // The holder of the name is about to listen, or has just stopped.
    if (hal::scheduler().now() > due) {
      throw Error("the unique ID's socket is taken but does not answer; make a new ID");
    }
    sleep_for(std::chrono::milliseconds{1});
  }
}

// Nobody listens until a PE has arrived on the ID's host, so a call that fails is made again.
void RollCall::call_from_afar(std::span<const SocketAddress> own) {
  if (id_.addresses.empty()) {
    throw Error(fmt::format(
        "PE {} is not on the host, or in the container, that made the unique ID, and that one had "
        "no IP address; give it one, or correct its BELFRY_BOOTSTRAP_INTERFACE",
        placement_.rank));
  }
  constexpr std::chrono::milliseconds interval{50};
  const std::vector<SocketAddress> ways = ways_to(id_.addresses, own);
  std::vector<Caller> calls(ways.size());
  auto next_attempt = hal::scheduler().now();
  do {
    for (Caller& call : calls) {
      if (!call.socket || !call.proves(id_.secrets.greeting)) continue;
      taker_ = with_time_limit(as_link(std::move(call.socket)), 2 * limit_);
      if (ask_for_admission()) return;
    }
    if (hal::scheduler().now() < next_attempt) continue;
    next_attempt = hal::scheduler().now() + interval;
    for (std::size_t i = 0; i < ways.size(); ++i) {
      if (!calls[i].socket) calls[i] = {start_call(ways[i])};
    }
  } while (deadline_.await(calls, {}, interval));
  throw Error(fmt::format(
      "PE {} found no other at port {} of {} within {}; start a PE on the host that made the "
      "unique ID, let the hosts reach each other by TCP, or raise BELFRY_JOIN_TIMEOUT",
      placement_.rank, ntohs(ways[0].v4.sin_port), hosts_text(ways), text::show_duration(limit_)));
}

void RollCall::await_verdict() {
  Verdict verdict{};
  if (!hear(verdict)) {
    end_here(failure_status,
             fmt::format("PE {}: the job ended before all its PEs had joined", placement_.rank),
             nullptr);
  }
  if (verdict == Verdict::end) end_here(failure_status, {}, nullptr);
  spans_hosts_ = verdict == Verdict::several_hosts;
}

void RollCall::take_roll(Descriptor local) {
  // A new descriptor has the lowest free number, so the program holds at least that many.
  make_room_for_sockets(local.get() + placement_.size);
  sockets_.resize(placement_.size);
  sockets_.push_back(std::move(local));
  try {
    for (const SocketAddress& address : id_.addresses) {
      if (Descriptor listener = listen_at(address)) sockets_.push_back(std::move(listener));
    }
    admit_all();
  } catch (const Error& error) {
    dismiss(error.what());
  }
  // The listeners close first, so that a PE which starts again cannot reach them.
  sockets_.resize(placement_.size);
  callers_.clear();
  for (const Descriptor& socket : sockets_) {
    if (socket) send_value(socket, spans_hosts_ ? Verdict::several_hosts : Verdict::one_host);
  }
}

void RollCall::admit_all() {
  while (present_ < placement_.size) {
    if (!deadline_.await(callers_, sockets_)) throw Error(absence());
    require_all_alive();
    for (Caller& caller : callers_) {
      if (caller.proves(id_.secrets.password)) admit(caller);
    }
    std::erase_if(callers_, [](const Caller& caller) { return !caller.socket; });
    take_calls();
  }
}

/// Takes the caller's socket unless it throws, so that a PE that is refused is still told to end.
void RollCall::admit(Caller& caller) {
  const auto [rank, size] = caller.hello.placement;
  if (size != placement_.size || rank < 0 || rank >= size) {
    throw Error(fmt::format("PE {} says that the job has {} PEs, but another says {}", rank, size,
                            placement_.size));
  }
  if (rank == placement_.rank || sockets_[rank]) {
    throw Error(fmt::format(
        "two processes joined as PE {}; give each its own rank, and each job its own unique ID",
        rank));
  }
  const bool from_afar = is_tcp(caller.socket);
  sockets_[rank] = with_time_limit(
      from_afar ? as_link(std::move(caller.socket)) : std::move(caller.socket), limit_);
  send_value(sockets_[rank], Verdict::admitted);
  spans_hosts_ = spans_hosts_ || from_afar;
  ++present_;
}

void RollCall::take_calls() {
  for (std::size_t i = placement_.size; i < sockets_.size(); ++i) {
    pollfd listener{sockets_[i].get(), POLLIN, 0};
    if (poll(&listener, 1, 0) <= 0) continue;
    const bool is_local = std::cmp_equal(i, placement_.size);
    Descriptor socket = is_local ? UidSocket::accept(sockets_[i])
                                 : Descriptor(accept4(listener.fd, nullptr, nullptr, SOCK_CLOEXEC));
    if (!is_local && !socket && (errno == EMFILE || errno == ENFILE))
      checked(-1, "admit another PE");
    greet(std::move(socket), {id_.secrets.greeting, placement_}, callers_);
  }
}

/// A PE that has been admitted says nothing until the verdict, so any news is of its end.
void RollCall::require_all_alive() const {
  std::vector<pollfd> admitted(placement_.size);
  for (std::size_t i = 0; i < admitted.size(); ++i) admitted[i] = {sockets_[i].get(), POLLIN, 0};
  if (poll(admitted.data(), admitted.size(), 0) <= 0) return;
  const auto gone = std::ranges::find_if(admitted, [](pollfd one) { return one.revents != 0; });
  throw Error(left_early(gone - admitted.begin()));
}

std::string RollCall::absence() const {
  int missing = 0;
  while (missing == placement_.rank || sockets_[missing]) ++missing;
  const bool listens = std::ssize(sockets_) > placement_.size + 1;
  return fmt::format(
      "only {} of {} PEs joined within {}, and PE {} is missing; give each the same unique ID, or "
      "raise BELFRY_JOIN_TIMEOUT{}",
      present_, placement_.size, text::show_duration(limit_), missing,
      id_.addresses.empty()
          ? ""
          : fmt::format(". PEs on other hosts need TCP port {} of {}{}",
                        ntohs(id_.addresses[0].v4.sin_port), hosts_text(id_.addresses),
                        listens ? "" : ", which could not be opened"));
}

// The cause is shown before any PE exits, since a launcher may then kill this one.
void RollCall::dismiss(std::string_view cause) {
  print_cause(cause);
  for (int rank = 0; rank < placement_.size; ++rank) {
    if (sockets_[rank]) send_value(sockets_[rank], Verdict::end);
  }
  for (const Caller& caller : callers_) {
    if (caller.socket) send_value(caller.socket, Verdict::end);
  }
  end_here(failure_status, {}, nullptr);
}

Card RollCall::exchange(const Card& mine) {
  if (taker_) {
    // If the taker has gone, the verdict says so.
    send_value(taker_, mine);
    await_verdict();
    Card parents{};
    if (!hear(parents)) throw Error("the job ended before all its PEs had joined");
    taker_ = {};
    return parents;
  }
  std::vector<Card> cards(placement_.size, mine);
  for (std::size_t rank = 0; rank < cards.size(); ++rank) {
    if (!sockets_[rank] || receive_value(sockets_[rank], cards[rank])) continue;
    dismiss(errno != EAGAIN ? left_early(rank)
                            : fmt::format("PE {} joined but then said nothing for {}; resume it if "
                                          "it is stopped, or raise BELFRY_JOIN_TIMEOUT",
                                          rank, text::show_duration(limit_)));
  }
  for (int rank = 0; rank < placement_.size; ++rank) {
    const Descriptor& socket = sockets_[rank];
    if (socket && send_value(socket, Verdict::several_hosts))
      send_value(socket, cards[parent_of(rank)]);
  }
  sockets_.clear();
  return cards[parent_of(placement_.rank)];
}

}  // namespace belfry::launch
