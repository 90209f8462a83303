#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <belfry/hal/gpu/executor.hpp>

namespace belfry {

enum class NicKind : std::uint8_t { automatic, sim, verbs, mlx5 };
enum class Transport : std::uint8_t { rc, dc };
enum class HeapMemory : std::uint8_t { host, gpu, automatic };
enum class RingMemory : std::uint8_t { host, gpu, automatic };
enum class LinkLayer : std::uint8_t { infiniband, roce };

/// How a job runs. Every PE must use the same values. Each has a BELFRY_* variable.
struct Settings {
  NicKind nic = NicKind::automatic;
  Transport transport = Transport::rc;
  /// Consecutive PEs that reach each other by loads and stores. 0: the NIC's default.
  int pes_per_node = 0;
  /// The most that the symmetric heap may grow to, in bytes.
  std::size_t heap_size = std::size_t{1} << 30;
  /// Host threads cannot load from or store to a heap that is asked to be in GPU memory. By default
  /// it goes there only on the mlx5 NIC, and only if they can.
  HeapMemory heap_memory = HeapMemory::automatic;
  /// The WQEBBs in each send queue of the default context: a power of two from 2 to 32768. Other
  /// contexts' queues have an eighth as many.
  std::uint32_t queue_depth = 1024;
  /// The send queues to each PE in the kernels' default context, and in each shareable context that
  /// they create: powers of two from 1 to 64.
  std::uint32_t queues_per_peer = 1;
  std::uint32_t created_queues_per_peer = 1;
  /// Puts of one value by neighbouring lanes, to neighbouring addresses, share a WQE.
  bool merge_puts = true;
  /// The contexts that kernels, and that host threads, can have at once besides the default one.
  int contexts = 32;
  int host_contexts = 32;
  /// The contexts that waves and work-groups can own at once. Each has a set of queues to itself.
  int owned_contexts = 4;
  /// How many sets of queues each side's created contexts share. Nothing: a set for each context,
  /// except with RC on the mlx5 NIC, where kernels have 8 and host threads 2.
  std::optional<int> context_queues;
  /// The teams that a PE can be in at once, besides the world and the shared team.
  int teams = 40;
  /// Count operations, WQEs, doorbells and bytes, and print them at the end.
  bool stats = false;
  /// The job is ended after this long. Zero: never.
  std::chrono::milliseconds timeout{0};
  /// How long PEs that meet by a unique ID wait for the last of them. Zero: for ever.
  std::chrono::milliseconds join_timeout{60000};
  /// The network interfaces by which the PEs of a job that spans hosts meet: prefixes of their
  /// names, such as "eth,ib". A leading "=" asks for whole names, and a "^" ahead of that for all
  /// others. Empty: all. Loopback counts only if it is named. A unique ID has the environment's.
  std::string bootstrap_interface;

  /// The RDMA devices to choose among, such as "mlx5_0" or "mlx5_0:1,mlx5_1:1". Empty: all. This
  /// and the GID index may differ between PEs.
  std::string device;
  /// The port's GID and partition. Nothing: the best that it has.
  std::optional<std::uint8_t> gid_index;
  std::optional<std::uint16_t> partition_key;
  /// The traffic class of packets that have one. On RoCE it is the DSCP times 4, plus ECN bits.
  std::uint8_t traffic_class = 0;
  /// The InfiniBand service level, or on RoCE the Ethernet priority.
  std::uint8_t service_level = 0;
  /// A packet is sent again after 4.096 us << ack_timeout, up to retry_count times. Nothing: 20 and
  /// 7, or on SoftRoCE 18 and 6.
  std::optional<std::uint8_t> ack_timeout;
  std::optional<std::uint8_t> retry_count;
  /// A card may write payloads to memory out of order, unless there is `queue_order`.
  bool relaxed_ordering = true;
  /// On RoCE, each queue has its own UDP source port, and queues take a bond's ports in turn.
  bool spread_paths = true;
  /// Where kernels' rings, doorbell records and CQs are. By default, in the GPU's memory if the
  /// mlx5 NIC can reach it.
  RingMemory ring_memory = RingMemory::automatic;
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
  /// Declares that nothing overtakes a write on its queue, so that a fence need not wait. That is
  /// untrue of a fabric with adaptive routing. The simulated NIC makes it true.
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
