// What a unique ID says, and the socket that it names.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <belfry/rendezvous.hpp>

#include "src/bootstrap/protocol.hpp"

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

/// Throws Error if the ID is not Belfry's or is for another host, or if the rank is out of range.
void validate(const Invitation& invitation);

/// What each PE of a rendezvous tells the others. PE 0's ID becomes the job's.
struct Introduction {
  Host host;
  UniqueId id;
};

/// Collective. Gives every PE's, in rank order. Throws Error.
std::vector<Introduction> introduce(const Rendezvous& rendezvous);

/// The ID's socket is in the abstract namespace, so nothing is left behind. That has no file
/// permissions: each end checks the other's user instead.
class UidSocket {
 public:
  explicit UidSocket(const UniqueId& id);

  /// Empty if another process has got there first.
  [[nodiscard]] Descriptor listen() const;
  /// Empty if nobody is listening.
  [[nodiscard]] Descriptor connect() const;
  /// Empty if the caller has gone, or was another user.
  static Descriptor accept(const Descriptor& listener);

 private:
  std::string name_;
};

}  // namespace belfry::launch
