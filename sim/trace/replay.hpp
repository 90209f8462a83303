// Runs a trace through the NIC model, one recorded step at a time.
//
// A trace does not hold the program's own loads and stores. So before each packet the memory that
// it reads is filled with what the trace says was there. All else is the model's to work out again:
// what each WQE means, whether it may go when it did, where it lands, and every CQE.
//
// The processes under `belfry vnic` post receives and change keys while packets are on their way,
// so in their trace the responder's answer is taken as recorded too.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/trace/file.hpp"

namespace belfry::sim::trace {

struct Verdict {
  bool of_devices = false;  ///< The PEs are the ports of `belfry vnic`.
  std::uint64_t pes = 0;
  std::optional<std::uint64_t> seed;
  std::uint64_t doorbells = 0;
  std::uint64_t wqes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t cqes = 0;
  /// The run's first error, which the model has confirmed unless it is one of the audit's.
  std::string first_error;
  /// Where the model first disagrees with the trace, and the replay stopped.
  std::optional<std::string> difference;
  /// The PEs whose end the trace does not reach.
  std::uint64_t unfinished = 0;
};

/// `each` sees every record that agrees with the model. Throws Error for a corrupt trace.
Verdict replay(Reader& reader, const std::function<void(const Record&)>& each = {});

}  // namespace belfry::sim::trace
