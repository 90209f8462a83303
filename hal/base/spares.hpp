// Address space that short jobs hand on to each other. Mapping memory and first touching it take
// far longer than a small job does.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace belfry::hal {

/// Mapping uses the one in the calling task's locals. It must be owned by a shared_ptr.
class Spares : public std::enable_shared_from_this<Spares> {
 public:
  enum class Use : std::uint8_t { zeroed, thread_stack, lane_stacks, completions };

  /// Areas of one kind can stand in for each other.
  struct Kind {
    Use use = Use::zeroed;
    std::size_t bytes = 0;
    /// Whatever else must match, such as an alignment.
    std::size_t shape = 0;

    auto operator<=>(const Kind&) const = default;
  };

  Spares();
  ~Spares();
  Spares(const Spares&) = delete;
  Spares& operator=(const Spares&) = delete;

  /// Null if there is none. Unless its use is `zeroed`, it is as its last user left it.
  std::byte* take(const Kind& kind);
  /// Becomes the owner of a private anonymous mapping.
  void keep(const Kind& kind, std::byte* area) noexcept;

 private:
  /// The pages of an area that may hold anything but zeroes.
  struct Touched {
    std::vector<std::size_t> pages;
    /// The process's page faults before the list was made. Touching another page takes one more.
    long faults = 0;
  };

  bool wipe(std::byte* area, std::size_t bytes);

  std::mutex mutex_;
  std::map<Kind, std::vector<std::byte*>> areas_;
  std::map<std::byte*, Touched> touched_;
  std::optional<long> faults_;  ///< Counted after the last keep().
};

}  // namespace belfry::hal
