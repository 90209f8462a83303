#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <belfry/hal/nic/queue_pair.hpp>

#include "hal/nic/soft/decoder.hpp"

namespace belfry::hal {

/// A software NIC's end of a send ring. Posters write the WQEBBs, the record and the doorbell; this
/// only reads them. Its counts are of WQEBBs, and never wrap:
///
///   retired <= fetched <= limit <= retired + depth
///
/// Where a poster breaks the rules in a way that a card would not notice, it says how.
class RingReader {
 public:
  using Mistake = std::optional<std::string>;

  /// Whose memory the ring and the record are in. A real GPU's is read by copies: one for the
  /// record, and one for all the WQEs that it adds, or two if they wrap.
  struct Owners {
    Processor ring;
    Processor dbrec;
  };

  RingReader(const QueuePair& pair, std::uint64_t first_wqebb, std::size_t max_segments,
             const Owners& owners = {});
  virtual ~RingReader() = default;

  [[nodiscard]] bool has_work() const { return fetched_ != limit_; }
  [[nodiscard]] bool is_full() const { return limit_ - retired_ == pair_.depth; }
  [[nodiscard]] std::uint64_t retired() const { return retired_; }
  [[nodiscard]] std::uint64_t fetched() const { return fetched_; }
  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  /// Segment `index` of the WQE that starts at `wqebb`.
  [[nodiscard]] const mlx5::Segment* segment(std::uint64_t wqebb, std::uint32_t index) const {
    return wqebbs_ + ((wqebb * mlx5::segments_per_wqebb + index) &
                      (pair_.depth * mlx5::segments_per_wqebb - 1));
  }

  /// Whether the doorbell holds a value that take_doorbell() has not seen.
  [[nodiscard]] bool has_new_doorbell() const;
  /// The two words, as they were in memory when they were last taken.
  [[nodiscard]] std::uint64_t last_doorbell() const { return last_doorbell_; }
  [[nodiscard]] std::uint32_t last_dbrec() const { return last_dbrec_; }
  /// Checks the doorbell, then takes the record.
  Mistake take_doorbell();
  /// Takes the limit from the record alone, where the doorbell is shared and has been seen rung.
  Mistake take_dbrec();

  /// Copies out the next WQE, or as much of it as a NIC would take. The copy lasts until the next.
  Mistake fetch(std::span<const std::byte>& wqe);
  /// What fetch() last copied, and whatever is left of earlier WQEs behind it.
  [[nodiscard]] std::span<const mlx5::Segment> last_fetched() const { return copy_; }
  /// The WQEBBs that have been rung for, up to the ring's end, for a caller that reads them in
  /// place.
  [[nodiscard]] std::span<const mlx5::Segment> unfetched() const {
    const std::uint64_t to_end = pair_.depth - (fetched_ & (pair_.depth - 1));
    return {segment(fetched_, 0), std::min(limit_ - fetched_, to_end) * mlx5::segments_per_wqebb};
  }
  void skip(std::uint32_t wqebbs) { fetched_ += wqebbs; }
  /// A CQE is about to tell posters that the WQEBBs before `end` are free.
  void retire(std::uint64_t end) { retired_ = end; }

 protected:
  [[nodiscard]] const QueuePair& pair() const { return pair_; }

 private:
  /// Called before each segment of the WQE at fetched() is read.
  virtual Mistake check_segment(std::uint32_t /*index*/) { return std::nullopt; }

  /// Copies the `count` WQEBBs from limit() on out of the GPU.
  void mirror(std::uint32_t count);

  QueuePair pair_;
  Owners owners_;
  std::vector<mlx5::Segment> mirror_;  ///< Empty until a ring in a real GPU's memory is first rung.
  const mlx5::Segment* wqebbs_;        ///< The mirror if there is one, or else the ring.
  std::uint64_t retired_;
  std::uint64_t fetched_;
  std::uint64_t limit_;
  std::atomic<std::uint64_t> last_doorbell_{0};
  std::uint32_t last_dbrec_ = 0;
  std::optional<std::uint16_t> last_index_;
  std::vector<mlx5::Segment> copy_;
};

/// What is wrong with the control segment of a WQE that was fetched from `wqebb` of QP `number`.
std::optional<Defect> check_place(const WqeControl& control, std::uint64_t wqebb,
                                  std::uint32_t number);

}  // namespace belfry::hal
