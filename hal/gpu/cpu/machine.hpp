// The devices and streams of one PE. Each stream's work is run in order by a task of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/capture.hpp"
#include "hal/gpu/cpu/include/hip/hip_runtime_api.h"

namespace belfry::hal::executor {

class FiberPool;
struct Stream;

constexpr int device_count = 1024;

/// The point in a stream at which `ticket` pieces of work are done.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t ticket = 0;
};

struct Work {
  /// False: it failed, and what is queued behind it is dropped.
  std::function<bool(FiberPool&)> run;
  std::vector<Mark> after{};
  TaskLocals locals{};
};

/// Guarded by its machine's mutex.
struct Stream {
  int device = 0;
  unsigned flags = hipStreamDefault;
  bool is_null = false;
  std::deque<Work> queue;
  std::uint64_t submitted = 0;
  std::uint64_t finished = 0;
  bool failed = false;  ///< Until a synchronising call has reported it.
  bool closed = false;
  Event wake;
  std::unique_ptr<TaskHandle> task;
  /// Where the graphs that are launched on it run their parallel branches, by device and number.
  std::map<std::pair<int, std::size_t>, std::shared_ptr<Stream>> branches;
};

/// What HIP keeps for each host thread.
struct HostThread {
  int device = 0;
  hipError_t last_error = hipSuccess;
  hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;
  /// What hipStreamPerThread names, by device.
  std::map<int, std::shared_ptr<Stream>> own_streams;
};

/// What a simulated NIC has written to a GPU's memory, and running kernels may not see yet.
class WithheldWrites {
 public:
  virtual ~WithheldWrites() = default;
  virtual void land_all() = 0;
  /// Lands those that a reader of these bytes must see.
  virtual void will_read(std::span<const std::byte> bytes) = 0;
};

struct Machine::State {
  explicit State(const Options& how) : options(how) {}

  HostThread& host_thread();

  hipStream_t create_stream(unsigned flags);
  /// The null handle gives the current device's null stream. Null: no such stream.
  std::shared_ptr<Stream> find(hipStream_t handle);
  /// A stream that waits for no other, and is closed with `owner`.
  std::shared_ptr<Stream> branch(Stream& owner, int device, std::size_t number);
  void close(Stream& stream);

  /// False if access from `device` to `peer` was already so.
  bool set_peer_access(int device, int peer, bool enabled);

  Mark submit(const std::shared_ptr<Stream>& stream, Work work);

  /// The end of `stream`, and for a null stream those of the blocking streams of its device.
  std::vector<Mark> marks_of(const std::shared_ptr<Stream>& stream);
  std::vector<Mark> marks_before_new_work(const std::shared_ptr<Stream>& stream);
  /// The ends of the streams of one device, or of all.
  std::vector<Mark> marks_of_device(std::optional<int> device);
  bool reached(const std::vector<Mark>& marks);
  void wait(const std::vector<Mark>& marks);
  /// Waits, then reports and clears a failure of any of the marks' streams.
  hipError_t synchronize(const std::vector<Mark>& marks);
  /// The same, but gives hipErrorNotReady instead of waiting.
  hipError_t query(const std::vector<Mark>& marks);

  /// Each kernel and copy sees the writes that were received before it started.
  void receive_through(std::weak_ptr<WithheldWrites> writes);
  void land_withheld_writes();
  void land_withheld_writes(std::span<const std::byte> bytes);

  /// Waits for all work and for the streams' tasks.
  void shut_down();

  const Options options;
  std::atomic<bool> cancelled{false};
  /// Under NVIDIA's rules, a kernel has failed. No more work runs, and every wait reports it.
  std::atomic<bool> lost{false};
  std::atomic<std::uint64_t> launches{0};
  /// Notified whenever a piece of work is done.
  Event progress;
  Captures captures;

 private:
  std::shared_ptr<Stream> add_stream(int device, unsigned flags);
  std::vector<Mark> implicit_marks(const Stream& stream);
  void serve(Stream& stream);

  /// Never held across a call to the scheduler.
  std::mutex mutex_;
  /// In order of creation, so that a seeded run does not depend on addresses.
  std::vector<std::shared_ptr<Stream>> streams_;
  std::map<int, std::shared_ptr<Stream>> null_streams_;
  std::map<std::uint64_t, HostThread> host_threads_;
  std::set<std::pair<int, int>> peer_access_;
  std::weak_ptr<WithheldWrites> withheld_;
};

/// The calling task's machine.
Machine::State& this_machine();

}  // namespace belfry::hal::executor
