#pragma once

#include <cstdint>

#include "hal/nic/soft/cqe_writer.hpp"
#include "sim/model/audit.hpp"

namespace belfry::sim {

using hal::Completion;

/// A CqeWriter that tells the audit, if there is one, what it writes.
class CompletionQueue : private hal::CqeWriter {
 public:
  CompletionQueue(const Layout& layout, std::uint64_t first_number, Audit* audit)
      : CqeWriter(layout, first_number), audit_(audit) {}

  using CqeWriter::at_start_of_lap;
  using CqeWriter::flush;
  using CqeWriter::has_overrun;
  using CqeWriter::Layout;
  using CqeWriter::next_entry;
  using CqeWriter::next_number;
  using CqeWriter::resize;
  using CqeWriter::unconsumed;
  using CqeWriter::urgent_end;
  using CqeWriter::would_overrun;

  void push(const Completion& completion);

 private:
  Audit* audit_;
};

}  // namespace belfry::sim
