#include "src/pe.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>

#include "src/fault_text.hpp"
#include "src/gather.hpp"

namespace belfry::detail {
namespace {

/// The library's own symmetric words, which come before the program's and do not count against it.
struct OwnWords {
  std::array<std::uint64_t, TeamState::arrival_words> host_arrivals;
  std::array<std::uint64_t, TeamState::arrival_words> kernel_arrivals;
};
static_assert(sizeof(OwnWords) % RangeAllocator::granule == 0);

std::size_t heap_capacity(const Settings& settings) {
  return hal::round_up(settings.heap_size, RangeAllocator::granule) + sizeof(OwnWords);
}

/// One collective call on the heap, for the PEs to compare.
struct HeapCall {
  static constexpr std::uint64_t frees = 0;
  static constexpr std::uint64_t finishes = ~std::uint64_t{0};

  std::uint64_t alignment;  ///< Or one of the two values above.
  std::uint64_t amount;     ///< The bytes to allocate, or the offset to free.

  bool operator==(const HeapCall&) const = default;

  [[nodiscard]] std::string text() const {
    if (alignment == finishes) return "finalizes";
    if (alignment == frees) return fmt::format("frees the object at heap offset {}", amount);
    return fmt::format("allocates {} bytes aligned to {}", amount, alignment);
  }
};

/// Collective, and so a barrier. Says how the PEs differ, if they do.
std::optional<std::string> disagreement(Bootstrap& bootstrap, const HeapCall& mine) {
  const std::vector<HeapCall> all = gather(bootstrap, mine);
  for (std::size_t pe = 1; pe < all.size(); ++pe) {
    if (all[pe] == all[0]) continue;
    return fmt::format("PE 0 {} but PE {} {}; every PE must make the same calls on the heap",
                       all[0].text(), pe, all[pe].text());
  }
  return std::nullopt;
}

}  // namespace

Pe::Pe(Bootstrap& bootstrap, const Settings& settings, const Topology& topology,
       const NicMaker& make_nic)
    : bootstrap_(&bootstrap),
      settings_(settings),
      topology_(topology),
      alarm_page_(hal::Mapping::create(hal::page_bytes, /*shared=*/false)),
      nic_(make_nic([this](const std::string& cause) { report(cause); })),
      heap_(heap_capacity(settings), topology, *nic_),
      ranges_(heap_capacity(settings)) {
  alarm_page_.pin(topology.gpu, 0, alarm_page_.size());
}

Pe::~Pe() { stop(); }

void Pe::start() {
  require_same_settings();
  nic_->meet(bootstrap_->allgather(nic_->address()));
  heap_.meet(*bootstrap_);
  ranges_.allocate(sizeof(OwnWords), 1);
  heap_.commit(sizeof(OwnWords), *bootstrap_);
  heap_in_use_ = heap_.region().size;

  auto* own = reinterpret_cast<OwnWords*>(heap_.base());
  const auto parts = [&](hal::Processor processor, std::uint64_t* arrivals, const Side* kernels) {
    return Side::Parts{processor,      &settings_, &topology_, nic_.get(), &heap_,
                       &alarm_words(), this,       arrivals,   kernels};
  };
  if (topology_.gpu.calls != nullptr) {
    kernels_.emplace(parts(topology_.gpu, own->kernel_arrivals.data(), nullptr))
        .connect(*bootstrap_);
  }
  host_.emplace(parts({}, own->host_arrivals.data(), kernels_ ? &*kernels_ : nullptr))
      .connect(*bootstrap_);
  if (topology_.gpu.is_real_gpu()) {
    gpu_watcher_ = hal::scheduler().spawn(
        "belfry-watch", {.scheduler = hal::current_task().scheduler}, [this] { watch_gpu(); });
  }
  meet_all(*bootstrap_);
}

void Pe::require_same_settings() {
  constexpr std::array names{"the transport", "the heap size", "the number of PEs per node",
                             "the simulated link", "whether the program has kernels"};
  const std::array<std::uint64_t, names.size()> mine{
      static_cast<std::uint64_t>(settings_.transport), settings_.heap_size,
      static_cast<std::uint64_t>(topology_.pes_per_node),
      static_cast<std::uint64_t>(settings_.sim_link), topology_.gpu.calls != nullptr ? 1U : 0U};
  const auto all = gather(*bootstrap_, mine);
  for (std::size_t pe = 1; pe < all.size(); ++pe) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (all[pe].at(i) == all[0].at(i)) continue;
      fail(fmt::format("PE 0 and PE {} differ in {}; give every PE the same", pe, names.at(i)));
    }
  }
}

void Pe::finish() {
  complete_posted();
  if (const auto how = disagreement(*bootstrap_, {HeapCall::finishes, 0})) fail(*how);
  hal::observe_with(nullptr);
}

void Pe::stop() {
  nic_->stop();
  hal::scheduler().notify(stopped_);
  gpu_watcher_.reset();
}

ContextHandle Pe::default_context() const {
  return {host_ ? host_->default_context() : nullptr,
          kernels_ ? kernels_->default_context() : nullptr};
}

Stats Pe::stats() const {
  Stats total;
  if (host_) total += host_->stats();
  if (kernels_) total += kernels_->stats();
  return total;
}

void Pe::complete_posted() const { quiet_for_barrier<Thread>(Context(default_context()).state()); }

void* Pe::allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes == 0) return nullptr;
  if (!std::has_single_bit(alignment) || alignment > hal::page_bytes) {
    fail(fmt::format("an alignment of {} is not a power of two up to {}", alignment,
                     hal::page_bytes));
  }
  complete_posted();
  if (const auto how = disagreement(*bootstrap_, {alignment, bytes})) fail(*how);

  const std::optional<std::size_t> offset = ranges_.allocate(bytes, alignment);
  if (!offset) {
    if (placement().rank == 0) {
      fmt::print(stderr,
                 "belfry: no room for {} bytes in the symmetric heap of {}, whose largest gap is "
                 "{}; raise --heap-size (BELFRY_HEAP_SIZE)\n",
                 bytes, settings_.heap_size, ranges_.largest_gap());
    }
    return nullptr;
  }
  if (heap_.commit(*offset + bytes, *bootstrap_)) {
    heap_in_use_ = heap_.region().size;
    if (host_) host_->follow_heap();
    if (kernels_) kernels_->follow_heap();
  }
  return heap_.base() + *offset;
}

void Pe::free(void* object) {
  if (object == nullptr) return;
  const std::size_t offset = address_of(object) - address_of(heap_.base());
  if (offset < sizeof(OwnWords) || !ranges_.size_of(offset)) {
    fail(fmt::format("cannot free {}: it is not a symmetric allocation, or was freed already",
                     object));
  }
  complete_posted();
  if (const auto how = disagreement(*bootstrap_, {HeapCall::frees, offset})) fail(*how);
  ranges_.release(offset);
}

void Pe::report(std::string_view cause) {
  bootstrap_->end_job(EXIT_FAILURE, fmt::format("PE {}: {}", placement().rank, cause));
}

void Pe::raise(const hal::Fault& fault) { report(describe(fault, {heap_.base(), heap_in_use_})); }

void Pe::fail(std::string_view cause) {
  report(cause);
  hal::abandon_on_host();
}

void Pe::exit(int status) {
  bootstrap_->end_job(status, {});
  hal::abandon_on_host();
}

void Pe::set_error_word() { __atomic_store_n(&alarm_words().job_failed, 1, __ATOMIC_RELEASE); }

hal::AlarmWords& Pe::alarm_words() const {
  return *reinterpret_cast<hal::AlarmWords*>(alarm_page_.data());
}

/// A real GPU cannot call the host, so the host looks for its report.
void Pe::watch_gpu() {
  constexpr std::chrono::milliseconds interval{5};
  while (stopped_.count == 0) {
    if (__atomic_load_n(&alarm_words().reported, __ATOMIC_ACQUIRE) != 0) {
      raise(alarm_words().fault);
      return;
    }
    hal::scheduler().wait(stopped_, 0, interval);
  }
}

}  // namespace belfry::detail
