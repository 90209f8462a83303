// What a unique ID says, and the sockets that it names.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/protocol.hpp"
#include "src/bootstrap/sockets.hpp"

namespace belfry::launch {

/// Processes with equal values can reach each other's sockets and map each other's memory.
struct Host {
  std::array<char, 40> boot;
  std::uint64_t network_namespace;
  std::uint64_t process_namespace;
  std::uint64_t user;
  std::array<char, 40> name;  ///< Only for messages.

  static Host current();

  bool operator==(const Host& other) const {
    return boot == other.boot && network_namespace == other.network_namespace &&
           process_namespace == other.process_namespace && user == other.user;
  }
};

std::string name_of(const Host& host);

/// What a unique ID holds.
struct IdContents {
  /// Of its local sockets. Any user of the host can list those, so this is no secret.
  std::uint64_t name;
  Secrets secrets;
  /// Tells the Host that made it from every other.
  std::uint64_t home;
  /// Where other hosts reach that one, all on one port. The ID has room for 64 bytes of addresses.
  std::vector<SocketAddress> addresses;

  /// The ID must be valid.
  static IdContents of(const UniqueId& id);
  [[nodiscard]] UniqueId packed() const;
  /// Whether this process is on the host that made the ID, in the same namespaces, as the same
  /// user.
  [[nodiscard]] bool is_home() const;
};

/// Throws Error if the ID is not Belfry's, or if the rank is out of range.
void validate(const Invitation& invitation);

/// What each PE of a rendezvous tells the others. PE 0's ID becomes the job's if they are all
/// on one host, so it names no port.
struct Introduction {
  Host host;
  UniqueId id;
};

/// Collective. Gives every PE's, in rank order. Throws Error.
std::vector<Introduction> introduce(const Rendezvous& rendezvous);

/// The ID's local sockets are in the abstract namespace, so nothing is left behind. That has no
/// file permissions: each end checks the other's user instead.
class UidSocket {
 public:
  /// The roll call's carries a stream, and the hub's packets.
  enum class Use : std::uint8_t { roll_call, hub };

  UidSocket(const UniqueId& id, Use use);

  /// Empty if another process has got there first.
  [[nodiscard]] Descriptor listen() const;
  /// Empty if nobody is listening.
  [[nodiscard]] Descriptor connect() const;
  /// Empty if the caller has gone, or was another user.
  static Descriptor accept(const Descriptor& listener);

 private:
  [[nodiscard]] Descriptor make() const;

  std::string name_;
  int type_;
};

}  // namespace belfry::launch
