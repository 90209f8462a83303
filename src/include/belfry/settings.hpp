#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <belfry/hal/executor.hpp>

namespace belfry {

enum class NicKind : std::uint8_t { automatic, sim, verbs, mlx5 };
enum class Transport : std::uint8_t { rc, dc };
enum class HeapMemory : std::uint8_t { host, gpu };
enum class RingMemory : std::uint8_t { host, gpu };
enum class LinkLayer : std::uint8_t { infiniband, roce };

/// How a job runs. Every PE must use the same values. Each has a BELFRY_* variable.
struct Settings {
  NicKind nic = NicKind::automatic;
  Transport transport = Transport::rc;
  /// Consecutive PEs that reach each other by loads and stores. 0: the NIC's default.
  int pes_per_node = 0;
  /// The most that the symmetric heap may grow to, in bytes.
  std::size_t heap_size = std::size_t{1} << 30;
  /// Host threads cannot load from or store to a heap in GPU memory.
  HeapMemory heap_memory = HeapMemory::host;
  /// 64-byte slots in a send queue of the default context: a power of two from 2 to 32768. Those of
  /// other contexts have an eighth as many.
  std::uint32_t queue_depth = 1024;
  /// Puts of one value by neighbouring lanes, to neighbouring addresses, share a WQE.
  bool merge_puts = true;
  /// The contexts that kernels, and that host threads, can have at once besides the default one.
  int contexts = 32;
  int host_contexts = 32;
  /// The teams that a PE can be in at once, besides the world and the shared team.
  int teams = 40;
  /// Count operations, WQEs, doorbells and bytes, and print them at the end.
  bool stats = false;
  /// The job is ended after this long. Zero: never.
  std::chrono::milliseconds timeout{0};
  /// How long PEs that meet by a unique ID wait for the last of them. Zero: for ever.
  std::chrono::milliseconds join_timeout{60000};

  /// The RDMA devices to choose among, such as "mlx5_0" or "mlx5_0:1,mlx5_1:1". Empty: all. This
  /// and the GID index may differ between PEs.
  std::string device;
  /// The port's GID and partition. Nothing: the best that it has.
  std::optional<std::uint8_t> gid_index;
  std::optional<std::uint16_t> partition_key;
  /// Where the mlx5 NIC keeps the rings that kernels write.
  RingMemory ring_memory = RingMemory::host;
  /// A host task rings the mlx5 NIC's doorbells for kernels, even if the GPU could.
  bool doorbell_relay = false;

  /// The link of the simulated NIC. DC uses the compact address vector on InfiniBand and the full
  /// one on RoCE.
  LinkLayer sim_link = LinkLayer::infiniband;
  /// The host threads with which the simulated NIC serves the queues of a real GPU.
  int sim_threads = 1;
  /// Print each doorbell, WQE and completion of the simulated NIC.
  bool wire = false;

  // The seed, the faults and the trace each imply the simulated NIC.

  /// Fixes the order of a whole run, choosing among all that is legal.
  std::optional<std::uint64_t> seed;
  /// Under a seed, nothing overtakes a write on its way to the same PE, as on today's hardware.
  bool queue_order = false;
  /// What the simulator makes go wrong, such as "delay:50us,kill:pe=1:wqe=20".
  std::string faults;
  /// A file in which to record every WQE, payload, doorbell and CQE. Empty: none.
  std::string trace;

  hal::executor::Options executor;

  /// The defaults, changed by the BELFRY_* variables and, where those are unset, by OpenSHMEM's and
  /// rocSHMEM's. Throws Error for a bad value.
  static Settings from_environment();

  /// Throws Error, naming the setting and its limits, if a value is out of range.
  void validate() const;
};

}  // namespace belfry
