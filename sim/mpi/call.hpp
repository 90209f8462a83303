// One call of MPI, and how its arguments are read.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/mpi/session.hpp"

namespace belfry::sim::mpi {

class Call {
 public:
  Call(const char* function, Session& current)
      : name(function), session(current), abi(current.abi), rank(current.rank) {}

  [[nodiscard]] Buffer buffer(const void* data, int count, Handle type) const {
    if (count < 0) throw Error(fmt::format("a count is {}", count));
    if (abi.is_in_place(data)) throw Error("MPI_IN_PLACE is not allowed for that buffer");
    if (data == nullptr && count != 0) throw Error("a buffer is a null pointer");
    return {static_cast<std::byte*>(const_cast<void*>(data)),
            {static_cast<std::uint64_t>(count), abi.datatype(type)}};
  }

  /// An array with a part for each rank. If there are no `counts`, each has `count` elements. If
  /// there are no `offsets`, each follows the last.
  struct Array {
    const void* data;
    Handle type;
    int count = 0;
    std::optional<const int*> counts{};
    std::optional<const int*> offsets{};
  };

  [[nodiscard]] std::vector<Buffer> parts(const Array& array, const Communicator& members) const {
    const auto entry = [](const int* list, int index) {
      return read_argument<int>(list != nullptr ? list + index : nullptr);
    };
    std::vector<Buffer> all;
    std::ptrdiff_t offset = 0;
    for (int index = 0; index < members.size(); ++index) {
      const int count = array.counts ? entry(*array.counts, index) : array.count;
      if (array.offsets) offset = entry(*array.offsets, index);
      Buffer& part = all.emplace_back(buffer(array.data, count, array.type));
      if (count != 0) part.data += offset * part.signature.type().extent;
      offset += count;
    }
    return all;
  }

  static int member(const Communicator& members, int number) {
    if (number >= 0 && number < members.size()) return number;
    throw Error(fmt::format("there is no rank {} in a communicator of {}", number, members.size()));
  }

  static int tag(int number) {
    if (number < 0) throw Error(fmt::format("a tag is {}", number));
    return number;
  }

  [[nodiscard]] Wanted wanted(const Communicator& members, int source, int number) const {
    return {source == abi.any_source() ? std::nullopt : std::optional(member(members, source)),
            number == Abi::any_tag ? std::nullopt : std::optional(tag(number))};
  }

  [[nodiscard]] std::string with_root(const Communicator& members, int root) const {
    return fmt::format("{} with root {}", name, member(members, root));
  }

  const char* name;
  Session& session;
  const Abi& abi;
  Rank& rank;
};

using Array = Call::Array;

}  // namespace belfry::sim::mpi
