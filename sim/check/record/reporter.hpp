// The checker inside a checked PE. It only tells what happens; sim/check/analysis.hpp judges it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <belfry/hal/base/checker_hooks.hpp>
#include <belfry/hal/base/ordering.hpp>

#include "hal/base/scheduler.hpp"
#include "sim/check/channel.hpp"
#include "sim/check/mpi_step.hpp"
#include "sim/check/record/library_reads.hpp"
#include "sim/check/record/unwinder.hpp"

namespace belfry::sim::check {

class Reporter final : public hal::CheckerHooks {
 public:
  /// `end_job` is called for a probable hang, and does not return.
  Reporter(Channel& channel, std::uint16_t job, int pe, std::function<void()> end_job);

  /// The calling task's, if it is running the program's own code.
  static Reporter* of_program() {
    const hal::Task& task = hal::current_task();
    return task.calls != 0 || hal::OwnCalls::active() ? nullptr
                                                      : static_cast<Reporter*>(task.checker);
  }

  /// It may be called before there is a reporter.
  static void note_instrumented();
  void note_hang(bool certain);

  // For the hooks. The site's stack starts at `code`, to which the hook returns, unless it is null.
  void access(const volatile void* address, std::uint64_t bytes, bool writes, const void* code);
  /// Call these before a volatile or atomic access, since other tasks may run here.
  static void before_load();
  static void before_store();
  void load(const volatile void* address, std::uint64_t bytes, std::uint64_t value,
            std::uint8_t flags, int order, const void* code);
  void store(const volatile void* address, std::uint64_t bytes, std::uint64_t value,
             std::uint8_t flags, int order, const void* code);
  void fence(int order, const void* code);
  /// The scope of the calling thread's loads, stores and fences from now on.
  void set_scope(hal::MemoryScope scope);
  void forget(const void* address, std::uint64_t bytes);

  // A strand is work that a thread does under other notes, and so as another thread.
  // hooks/openmp_tasks.cpp defines these.
  /// `strand` is null the first time. Its stack is below `frame`. Gives the notes to go back to.
  void* begin_strand(void* strand, const void* frame);
  /// Unlike forget(), it is no use of the memory.
  void forget_for_strand(const void* address, std::uint64_t bytes);
  void forget_strand_stack();

  // mpi.cpp defines these.
  /// A step of the call under way.
  void note_mpi(MpiStep step, std::uint64_t posting, std::string_view text);
  /// The launcher's number for each PE of the job that this process is about to start.
  void set_members(std::span<const int> processes);

  void begin(const hal::Call& call, hal::Callers callers) override;
  void end(std::uint64_t result) override;
  void refine(hal::WordUpdate::Type type, const void* result) override;
  void touch(const hal::Extent& extent, bool writes) override;
  void look(const hal::Look& look) override;
  void set_library_state(const void* base, std::uint64_t bytes) override;
  void refuse(const char* reason) override;
  void map_heap(int pe, const void* base, std::uint64_t bytes) override;
  void note_storage(const hal::Storage& storage) override;
  void release(const void* object, std::uint64_t turn = 0, bool queues = false) override;
  void acquire(const void* object, std::uint64_t turn = 0) override;
  void serve_device(int device) override;
  void begin_kernel(std::uint64_t blocks, std::uint64_t resident, unsigned threads,
                    unsigned wave_size) override;
  void end_kernel() override;
  void begin_thread() override;
  void end_thread() override;
  void come_to_named_barrier(unsigned number, bool waits) override;
  void open_barrier(BarrierScope scope, std::uint64_t block, unsigned first_thread,
                    std::uint64_t lanes) override;

 private:
  struct Notes;
  class Busy;

  Notes& notes(hal::Task& task = hal::current_task());
  void send_for_pe(Event event, std::span<const std::byte> payload = {});
  void send(Notes& from, Event event, std::span<const std::byte> payload = {});
  /// The same for an event that could not end another thread's spin.
  void send_idle(const Notes& from, Event event, std::span<const std::byte> payload = {});
  void report_access(const volatile void* address, std::uint64_t bytes, bool writes,
                     const void* code);
  void report_call(Notes& own, hal::Call call);
  /// Gives whether the thread has just loaded the same, and counts that as a step towards a hang.
  bool repeats(Notes& own, const volatile void* address, std::uint64_t bytes, std::uint64_t value,
               const void* code);
  void count_step(Notes& own);
  [[nodiscard]] int process_of(int pe) const;
  std::uint32_t site_of(const void* code);
  std::uint32_t define_site(std::span<const std::uintptr_t> frames);

  Channel* channel_;
  std::uint16_t job_;
  std::uint16_t pe_;
  std::vector<std::uint16_t> members_;  ///< Empty if the job has all the processes, in order.
  std::function<void()> end_job_;
  std::atomic<std::uint32_t> threads_{0};
  LibraryReads library_reads_;
  SpinLock sites_lock_;
  Unwinder unwinder_;
  std::unordered_map<std::uintptr_t, std::string> frame_lines_;
  std::unordered_map<std::uint64_t, std::uint32_t> sites_;  ///< By a hash of their frames.
};

}  // namespace belfry::sim::check
