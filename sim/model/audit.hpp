// Checks that queue words are published, by the order and scope that their code states rather than
// by what this processor happened to do.
//
// The writes that a task makes between two of its releases form an epoch. Each task, and the NIC,
// knows a set of epochs; fences and atomics pass those sets on as a GPU's memory model would. An
// epoch is forgotten once the last word of it has been consumed, so the sets stay as small as the
// work in flight.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include <boost/container/small_vector.hpp>

#include <belfry/hal/base/audit_hooks.hpp>

#include "hal/base/node_pool.hpp"
#include "hal/nic/nic.hpp"

namespace belfry::sim {

class Audit final : public hal::AuditHooks {
 public:
  /// `report` is told of the posters' mistakes. Those that the NIC runs into are returned to it.
  explicit Audit(hal::ErrorSink report) : report_(std::move(report)) {}

  std::uint64_t perform(const hal::AtomicAccess& access) override;
  void fence(hal::Scope scope, hal::FenceKind kind) override;
  void arrive(std::uint64_t mask) override;
  void depart(std::uint64_t mask) override;
  void will_write(const void* address, std::size_t bytes, hal::QueueWord what) override;
  /// The simulated NIC takes the worst case, in which all its queues share one register.
  void will_ring(const void* doorbell, std::uint64_t lanes) override;
  void will_read(const void* address, std::size_t bytes) override;

  /// Some of the 64 epochs from `64 * block` on. The lanes of a wave open theirs one after another.
  struct EpochBits {
    std::uint64_t block;
    std::uint64_t bits;
  };
  using Epochs = boost::container::small_vector<EpochBits, 2>;  ///< Sorted, with no empty block.

  /// What the last store to `word` published to a NIC that sees releases at `nic_scope`.
  Epochs published_by(const void* word, hal::Scope nic_scope);
  /// The NIC reads bytes, knowing `known`. Says who wrote them if they were not published. A
  /// payload is in host memory, so somebody must also have released it at system scope.
  std::optional<std::string> unpublished(const void* address, std::size_t bytes,
                                         const Epochs& known);
  /// Whether a poster has written these bytes since the NIC last released them.
  bool is_written(const void* address);
  /// The NIC has finished with these bytes.
  void release(const void* address, std::size_t bytes);
  /// The NIC writes bytes that a poster will read.
  void nic_writes(const void* address, std::size_t bytes);
  /// The NIC is about to store to `word`, with release.
  void nic_releases(const void* word);

 private:
  struct Actor {
    Epochs known;
    Epochs released_block;   ///< To its block, if its last release was no wider.
    Epochs released;         ///< To other posters, by the last fence.
    Epochs released_system;  ///< To the NIC, by the last system fence.
    Epochs loaded;           ///< What relaxed loads have seen, for a later fence to acquire.
    Epochs loaded_block;     ///< Likewise from its own block, for any fence.
    Epochs loaded_system;    ///< Likewise from the NIC, for a system fence.
    std::uint64_t open_epoch = 0;
  };

  /// What a reader of an atomic word can acquire.
  struct Carried {
    Epochs between_posters;
    Epochs to_nic;
    Epochs from_nic;
    /// What only `block` can acquire at block scope. No other block has written the word since.
    Epochs in_block;
    std::uint64_t block = 0;
  };

  /// The barriers of one set of lanes. A quick lane may come to the next before all have left this.
  struct Meeting {
    Epochs arriving;
    Epochs departing;
    unsigned arrived = 0;
    unsigned yet_to_depart = 0;
  };

  /// A lane, or a host thread if `thread` is negative.
  struct Writer {
    std::uint64_t block = 0;
    std::int64_t thread = -1;
  };

  struct Write {
    std::size_t bytes;
    std::uint64_t epoch;
    std::optional<hal::QueueWord> what;  ///< Nothing: the NIC wrote it.
    Writer writer;
  };
  using Writes = std::pmr::map<std::uintptr_t, Write>;

  /// The epochs of one block that have unconsumed writes.
  struct Live {
    std::uint64_t bits = 0;
    std::uint64_t released_system = 0;  ///< Those that a system fence has covered.
    std::array<std::uint32_t, 64> writes{};
  };

  static Writer caller();
  static std::string describe(const Writer& writer);

  Actor& actor();
  [[nodiscard]] std::uint64_t live_bits(std::uint64_t block) const;
  void forget_spent(Epochs& epochs) const;
  void learn(Epochs& into, const Epochs& from) const;
  /// `first` is first_overlap() of the address.
  void record(Writes::iterator first, const void* address, const Write& write);
  Writes::iterator first_overlap(std::uintptr_t start);
  Writes::iterator erase(Writes::iterator write);
  void erase_range(const void* address, std::size_t bytes);
  void sweep();

  hal::ErrorSink report_;
  std::atomic_flag held_;
  std::uint64_t last_epoch_ = 0;
  hal::NodePool nodes_;
  std::pmr::unordered_map<std::uint64_t, Live> live_{&nodes_};  ///< By block.
  Writes writes_{&nodes_};
  /// Where the last search ended. The next is mostly for the same segment or the one after it.
  Writes::iterator finger_ = writes_.end();
  std::pmr::unordered_map<std::uint64_t, Actor> actors_{&nodes_};
  std::pair<std::uint64_t, Actor*> last_actor_{};  ///< With its task's id.
  std::pmr::unordered_map<std::uintptr_t, Carried> words_{&nodes_};
  std::unordered_map<std::uint64_t, Meeting> meetings_;  ///< By wave and mask.
  Epochs nic_written_;
  std::size_t sweep_at_ = 0;
};

}  // namespace belfry::sim
