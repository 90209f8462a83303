// Lets `belfry check` see what a program does, in the terms in which OpenSHMEM and HIP promise
// order. Without a checker each announcement costs one test, and on a real GPU nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <belfry/hal/base/platform.hpp>
#include <belfry/hal/base/task.hpp>

namespace belfry::hal {

/// Who makes a call together.
enum class Callers : std::uint8_t { thread, wave, work_group };

/// Evenly spaced stretches of memory.
struct Extent {
  const void* first = nullptr;
  std::uint64_t bytes = 0;  ///< Of each.
  std::uint64_t count = 1;
  std::int64_t step = 0;
};

/// What an atomic or a signal does to its word.
struct WordUpdate {
  enum class Kind : std::uint8_t { none, read, set, add, compare_swap, bitwise };
  enum class Type : std::uint8_t { unsigned_integer, signed_integer, floating };

  template <class T>
  static constexpr Type type_of = std::is_floating_point_v<T> ? Type::floating
                                  : std::is_signed_v<T>       ? Type::signed_integer
                                                              : Type::unsigned_integer;

  Kind kind = Kind::none;
  Type type = Type::unsigned_integer;
  std::uint8_t bytes = 0;
  bool fetches = false;
  const void* word = nullptr;
  std::uint64_t operand = 0;
  std::uint64_t expected = 0;
};

/// A call in which the members of a team or an active set meet.
struct CollectiveCall {
  enum class Kind : std::uint8_t {
    init,
    finalize,
    allocate,
    reallocate,
    free,
    split,
    sync,
    barrier,
    broadcast,
    collect,
    fcollect,
    alltoall,
    alltoallv,
    reduce,
    reduce_scatter,
    inscan,
    exscan,
    tile_allgather,
    tile_broadcast,
    tile_reduce,
    register_buffer,
    unregister_buffer,
  };

  Kind kind = Kind::sync;
  int team = 0;  ///< Its index. Negative for an active set.
  int first = 0;
  int stride = 1;
  int size = 0;
  const void* work = nullptr;  ///< An active set's words.
  /// These must be the same on every member. Their meaning depends on the kind.
  std::uint64_t arguments[3] = {};
};

struct Call {
  enum class Kind : std::uint8_t {
    put,
    get,
    atomic,
    fence,
    quiet,
    wait,
    test,
    collective,
    lock,
    try_lock,
    unlock,
    other,
  };
  /// Its place in a batch whose signal stays behind the batch's puts and atomics.
  enum class Part : std::uint8_t { none, first, next, signal };
  static constexpr int every_pe = -1;

  Kind kind = Kind::other;
  Part part = Part::none;
  bool blocking = true;
  /// The context's atomics are in the shared team's atomicity domain.
  bool shared_domain = false;
  /// It goes through a queue on which nothing overtakes a write.
  bool on_ordered_queue = false;
  int pe = every_pe;  ///< Its number in the world.
  const void* context = nullptr;
  /// A second context that a barrier completes.
  const void* kernels_context = nullptr;
  Extent remote;  ///< For a collective, its destination.
  Extent local;   ///< For a collective, its source.
  WordUpdate update;
  CollectiveCall collective;
};

/// One look of a wait or a test at a word.
struct Look {
  const void* word;
  std::uint8_t bytes;
  bool is_signed;
  std::uint8_t comparison;  ///< Equal, not equal, greater, at least, less, at most.
  bool met;
  std::uint64_t wanted;
  std::uint64_t seen;
};

/// Memory that the CPU executor gives out.
struct Storage {
  /// `gpu_heaps` has no base. It makes the heaps that the process has mapped `gpu_only`.
  enum class Kind : std::uint8_t { allocated, shared, exported, imported, freed, gpu_heaps };
  /// Under a checker each has this many bytes to spare, at least, so that an overrun is seen.
  static constexpr std::size_t gap = 256;

  Kind kind;
  const void* base;
  std::uint64_t bytes = 0;
  std::uint64_t room = 0;    ///< With the bytes to spare.
  std::uint64_t handle = 0;  ///< The same for an export and its imports.
  bool gpu_only = false;     ///< On a real GPU, a host thread's load or store would crash.
};

class CheckerHooks {
 public:
  /// The lanes of a barrier, if they are not those of a mask.
  enum class BarrierScope : std::uint8_t { wave, named, block, grid };

  virtual ~CheckerHooks() = default;

  /// Every one of the callers announces it. Calls that it makes in turn are not the program's.
  virtual void begin(const Call& call, Callers callers) = 0;
  virtual void end(std::uint64_t result) = 0;
  /// The next call is an atomic on this type. Unless `result` is null it does not block.
  virtual void refine(WordUpdate::Type type, const void* result) = 0;
  /// The call under way has turned out to write or to read these bytes too.
  virtual void touch(const Extent& extent, bool writes) = 0;
  virtual void look(const Look& look) = 0;
  /// Only Belfry reads these bytes, until this is called again with 0 of them.
  virtual void set_library_state(const void* base, std::uint64_t bytes) = 0;
  /// A call cannot be carried out, and ends the job.
  virtual void refuse(const char* reason) = 0;
  /// This process's loads and stores reach `pe`'s heap here.
  virtual void map_heap(int pe, const void* base, std::uint64_t bytes) = 0;
  virtual void note_storage(const Storage& storage) = 0;

  /// What precedes a release is ordered before what follows an acquire of the same object, with the
  /// same turn or a later one. `queues`: it hands work to a stream.
  virtual void release(const void* object, std::uint64_t turn = 0, bool queues = false) = 0;
  virtual void acquire(const void* object, std::uint64_t turn = 0) = 0;

  /// The calling thread is a stream of this device.
  virtual void serve_device(int device) = 0;
  virtual void begin_kernel(std::uint64_t blocks, std::uint64_t resident, unsigned threads,
                            unsigned wave_size) = 0;
  virtual void end_kernel() = 0;
  virtual void begin_thread() = 0;
  virtual void end_thread() = 0;
  virtual void come_to_named_barrier(unsigned number, bool waits) = 0;
  /// A barrier has opened. `first_thread` and `lanes` are a wave's. A named barrier gives its
  /// number as `first_thread`.
  virtual void open_barrier(BarrierScope scope, std::uint64_t block, unsigned first_thread = 0,
                            std::uint64_t lanes = 0) = 0;
};

inline namespace BELFRY_PLATFORM {

#if defined(BELFRY_NVIDIA_PASS) || defined(BELFRY_AMD_PASS)

class [[maybe_unused]] Announced {
 public:
  template <class Describe>
  BELFRY_INLINE Announced(Callers /*callers*/, Describe /*describe*/) {}
  template <class T>
  BELFRY_INLINE T gives(T result) {
    return result;
  }
};

template <class Use>
BELFRY_INLINE void tell_checker(Use /*use*/) {}

#else

/// Announces the call that `describe()` gives, which lasts as long as this does.
class Announced {
 public:
  template <class Describe>
  BELFRY_INLINE Announced(Callers callers, Describe describe) : checker_(current_task().checker) {
    if (checker_ != nullptr) begin(callers, describe);
  }
  BELFRY_INLINE ~Announced() {
    if (checker_ != nullptr) checker_->end(result_);
  }
  Announced(const Announced&) = delete;
  Announced& operator=(const Announced&) = delete;

  template <class T>
  BELFRY_INLINE T gives(T result) {
    if constexpr (std::is_pointer_v<T>) {
      result_ = reinterpret_cast<std::uintptr_t>(result);
    } else {
      result_ = result;
    }
    return result;
  }

 private:
  template <class Describe>
  [[gnu::cold]] BELFRY_HD void begin(Callers callers, Describe describe) const {
    checker_->begin(describe(), callers);
  }

  CheckerHooks* checker_;
  std::uint64_t result_ = 0;
};

template <class Use>
BELFRY_INLINE void tell_checker(Use use) {
  if (CheckerHooks* checker = current_task().checker) use(*checker);
}

#endif

}  // namespace BELFRY_PLATFORM
}  // namespace belfry::hal
