#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hal/nic/soft/ring_reader.hpp"
#include "sim/model/audit.hpp"

namespace belfry::sim {

/// A RingReader that also asks the audit, if there is one, whether what it reads was published.
class SendRing : private hal::RingReader {
 public:
  using RingReader::Owners;

  SendRing(const hal::QueuePair& pair, std::uint64_t first_wqebb, std::size_t max_segments,
           const Owners& owners, Audit* audit)
      : RingReader(pair, first_wqebb, max_segments, owners), audit_(audit) {}

  using RingReader::fetch;
  using RingReader::fetched;
  using RingReader::has_new_doorbell;
  using RingReader::has_work;
  using RingReader::is_full;
  using RingReader::last_dbrec;
  using RingReader::last_doorbell;
  using RingReader::last_fetched;
  using RingReader::limit;
  using RingReader::Mistake;
  using RingReader::segment;
  using RingReader::skip;
  using RingReader::take_dbrec;
  using RingReader::unfetched;

  Mistake take_doorbell();
  /// Checks that the payload of the WQE at `wqebb` was published with it.
  Mistake check_payload(std::uint64_t wqebb, const std::byte* payload, std::size_t bytes);
  /// A CQE is about to tell software that the WQEBBs before `end` are free.
  void retire(std::uint64_t end);

 private:
  Mistake check_segment(std::uint32_t index) override;

  Audit* audit_;
  Audit::Epochs published_;
};

}  // namespace belfry::sim
