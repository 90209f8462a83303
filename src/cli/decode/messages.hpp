// The messages in which drivers and libraries report a failed completion.
#pragma once

#include <array>
#include <span>
#include <string_view>

namespace belfry::cli::decode {

/// Its patterns are those of pattern.hpp. roles.hpp says what the name of each value stands for.
struct Message {
  using Details = std::array<std::string_view, 10>;

  std::string_view source;
  std::string_view start;
  /// What may be in the message or in the lines right after it.
  Details details{};
  std::string_view note{};
};

/// Those whose printing code is known, and so the base and the meaning of each number.
std::span<const Message> known_messages();

/// What any program might print of an ibv_wc.
std::span<const Message> general_messages();

}  // namespace belfry::cli::decode
