// The NICs on which a trace is replayed, as its set-up records describe them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "hal/nic/soft/queue_memory.hpp"
#include "sim/model/sender.hpp"
#include "sim/trace/file.hpp"
#include "sim/trace/recorder.hpp"

namespace belfry::sim::trace {

class Stage {
 public:
  struct Queue {
    Queue(Environment& nic, std::uint32_t qpn, std::uint32_t depth, const Sender::Setup& setup);

    hal::QueueMemory memory;
    hal::QueuePair pair;
    CompletionQueue completions;
    Sender sender;
    std::uint64_t next_wqebb;
  };

  /// What the model does goes to `sink`. `reader` refuses records that no run could have made.
  Stage(const Reader& reader, const Record& job, Recorder::Sink sink);

  [[nodiscard]] int size() const { return fabric_.size(); }
  /// Whether the trace is of `belfry vnic`.
  [[nodiscard]] bool is_of_devices() const { return of_devices_; }
  /// What messages call the record's NIC.
  [[nodiscard]] std::string name_of(const Record& record) const;
  [[nodiscard]] Environment& environment(const Record& record) { return nic(record).environment; }
  /// Takes a record about keys or queues.
  void set_up(const Record& record);
  /// The queue that a record is about. Its ring is made when it is first needed.
  Queue& queue(const Record& record);
  /// Null if the trace has not mentioned it.
  Port* port(std::uint64_t lid);
  /// The entry that an RC queue had when it was connected.
  std::optional<QueueEntry> connection(std::uint64_t lid, std::uint64_t qpn) const;

 private:
  struct Nic {
    Nic(Stage& stage, int pe);

    Recorder recorder;
    Environment environment;
    std::map<std::uint32_t, hal::Mapping> regions;        ///< By key.
    std::map<std::uint32_t, hal::QueueRequest> requests;  ///< By first QP number.
    std::map<std::uint32_t, QueueEntry> connections;
    std::map<std::uint32_t, Queue> queues;
  };

  Nic& nic(const Record& record);
  std::atomic<QueueEntry>& entry(Nic& nic, std::uint64_t qpn) const;
  KeyEntry& key_entry(Nic& nic, std::uint64_t key) const;
  void add_key(Nic& nic, const Record& record);
  void set_up_device(const Record& record);
  void start_queue(Nic& nic, const Record& record);
  void create_queues(Nic& nic, const Record& record);
  void destroy_queues(Nic& nic, const Record& record);

  const Reader* reader_;
  bool of_devices_;
  Options options_;
  Recorder::Sink sink_;
  Fabric fabric_;
  std::map<std::uint64_t, Nic> nics_;  ///< By LID.
};

}  // namespace belfry::sim::trace
