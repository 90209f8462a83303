#include "src/runtime/pe.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "src/bootstrap/gather.hpp"
#include "src/runtime/error_text.hpp"
#include "src/runtime/queues/queue_numbers.hpp"
#include "src/runtime/queues/self_test.hpp"

namespace belfry::detail {
namespace {

/// Null unless the GPU is the CPU executor's.
auto gpu_memory_counter(const hal::Processor& gpu) {
  return gpu.calls != nullptr && gpu.calls->emulated ? gpu.calls->count_as_gpu_memory : nullptr;
}

}  // namespace

Pe::Pe(Bootstrap& bootstrap, const Settings& settings, const Topology& topology,
       const NicMaker& make_nic)
    : bootstrap_(&bootstrap),
      settings_(settings),
      topology_(topology),
      error_page_(hal::Mapping::pinned(topology.gpu, hal::page_bytes())),
      nic_(make_nic([this](const std::string& cause) { report(cause); })),
      heap_(settings, Teams::symmetric_bytes(settings), topology, *nic_, bootstrap,
            [this] { follow_heap(); }) {}

Pe::~Pe() { stop(); }

void Pe::start() {
  require_same_settings();
  if (const std::vector<std::uint32_t> links = nic_->link_numbers(); !links.empty()) {
    nic_->take_link_numbers(exchange_queue_numbers(*bootstrap_, links));
  }
  nic_->set_peers(bootstrap_->allgather(nic_->address()));
  if (const hal::NicTraits traits = nic_->traits(); traits.real) {
    const auto limit = traits.patience * 5 / 4 + std::chrono::seconds{5};
    self_test(*nic_, *bootstrap_, settings_.transport, limit);
    if (topology_.gpu.is_real_gpu()) {
      kernel_self_test(*nic_, *bootstrap_, settings_, topology_.gpu, limit);
    }
  }
  heap_.start();
  make_sides();
  if (topology_.gpu.is_real_gpu()) {
    gpu_watcher_ = hal::scheduler().spawn(
        "belfry-watch", {.scheduler = hal::current_task().scheduler}, [this] { watch_gpu(); });
  }
  meet_all(*bootstrap_);
  nic_->watch_peers(true);
  if (const auto count_as_gpu_memory = gpu_memory_counter(topology_.gpu);
      count_as_gpu_memory != nullptr && settings_.heap_memory == HeapMemory::gpu) {
    const Region& heap = default_context().kernel->side->heap;
    count_as_gpu_memory(this, heap.base, heap_capacity());
    for (int pe = 0; pe < placement().size; ++pe) {
      if (heap.copies[pe] != nullptr) count_as_gpu_memory(this, heap.copies[pe], heap_capacity());
    }
  }
  hal::tell_checker([&](hal::CheckerHooks& checker) {
    const Region& heap = default_context().host->side->heap;
    checker.map_heap(placement().rank, heap.base, heap_capacity());
    for (int pe = 0; pe < placement().size; ++pe) {
      if (heap.copies[pe] != nullptr) checker.map_heap(pe, heap.copies[pe], heap_capacity());
    }
    const hal::Announced call = announce(CollectiveKind::init);
  });
}

void Pe::make_sides() {
  const HeapBacking& heap = heap_.backing();
  teams_ = std::make_unique<Teams>(settings_, topology_, heap.base(), heap.owner());
  const auto make = [&](bool for_kernels) {
    const Side::Parts parts{.processor = for_kernels ? topology_.gpu : hal::Processor{},
                            .settings = &settings_,
                            .topology = &topology_,
                            .nic = nic_.get(),
                            .bootstrap = bootstrap_,
                            .error_words = &error_words(),
                            .error_handler = this,
                            .teams = teams_->table(for_kernels),
                            .kernels = kernels_.get()};
    return std::make_unique<Side>(parts, heap.plan(for_kernels));
  };
  if (topology_.gpu.calls != nullptr) kernels_ = make(true);
  if (settings_.heap_memory == HeapMemory::gpu) kernels_->expect_writes_to_gpu(*nic_);
  host_ = make(false);

  std::size_t regions = 0;
  // PEs that share a process share its variables too.
  if (!topology_.one_process) {
    variables_ = std::make_unique<ProgramVariables>(*nic_, *bootstrap_);
    for (const RegionPlan& plan : variables_->plans()) host_->add_region(regions++, plan);
  }
  buffers_ = std::make_unique<UserBuffers>(*nic_, *bootstrap_, topology_.gpu, *host_,
                                           kernels_.get(), regions);
}

void Pe::follow_heap() {
  if (host_) host_->follow_heap(heap_.backing().plan(/*for_kernels=*/false));
  if (kernels_) kernels_->follow_heap(heap_.backing().plan(/*for_kernels=*/true));
}

void Pe::require_same_settings() {
  constexpr std::array names{"the transport",
                             "the heap size",
                             "the heap's memory",
                             "the number of PEs per node",
                             "the number of contexts",
                             "the number of host contexts",
                             "the number of owned contexts",
                             "the number of context queues",
                             "the number of queues per peer",
                             "the number of created queues per peer",
                             "relaxed ordering",
                             "the number of teams",
                             "the simulated link",
                             "the seed",
                             "the queue order",
                             "whether the program has kernels",
                             "whether its kernels run on a real GPU"};
  const auto words = [](auto... values) {
    return std::array{static_cast<std::uint64_t>(values)...};
  };
  const std::array<std::uint64_t, names.size()> mine = words(
      settings_.transport, settings_.heap_size, settings_.heap_memory == HeapMemory::gpu,
      topology_.pes_per_node, settings_.contexts, settings_.host_contexts, settings_.owned_contexts,
      settings_.context_queues.value_or(0), settings_.queues_per_peer,
      settings_.created_queues_per_peer, settings_.relaxed_ordering, settings_.teams,
      settings_.sim_link, settings_.seed.value_or(0), settings_.queue_order,
      topology_.gpu.calls != nullptr, topology_.gpu.is_real_gpu());
  const auto all = gather_unless_equal(*bootstrap_, mine);
  for (std::size_t pe = 1; pe < all.size(); ++pe) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (all[pe].at(i) == all[0].at(i)) continue;
      fail(fmt::format("PE 0 and PE {} differ in {}; give every PE the same", pe, names.at(i)));
    }
  }
}

void Pe::finish() {
  // A kernel must not outlive the memory that it uses. PEs that share a real GPU cannot each wait
  // for it, so their Cluster does once.
  const hal::Processor& gpu = topology_.gpu;
  if (gpu.calls != nullptr && !(topology_.one_process && gpu.is_real_gpu())) {
    gpu.calls->synchronize(gpu.device);
  }
  const hal::Announced call = announce(CollectiveKind::finalize);
  host_->await_posted();
  if (kernels_) kernels_->await_posted();
  on_heap([](SymmetricHeap& heap) { heap.finish(); });
  if (nic_->traits().real) {
    // No PE may leave while another would take its silence for its death.
    nic_->watch_peers(false);
    meet_all(*bootstrap_);
  }
  hal::observe_with(nullptr);
  // The program may go on, and get other memory at the heaps' addresses.
  hal::tell_checker([&](hal::CheckerHooks& checker) {
    for (int pe = 0; pe < placement().size; ++pe) checker.map_heap(pe, nullptr, 0);
  });
}

void Pe::stop() {
  if (const auto count_as_gpu_memory = gpu_memory_counter(topology_.gpu))
    count_as_gpu_memory(this, nullptr, 0);
  nic_->stop();
  hal::scheduler().notify(stopped_);
  gpu_watcher_.reset();
}

ContextHandle Pe::default_context() const {
  return {host_ ? host_->default_context() : nullptr,
          kernels_ ? kernels_->default_context() : nullptr, 0};
}

Stats Pe::stats() const {
  Stats total;
  if (host_) total += host_->stats();
  if (kernels_) total += kernels_->stats();
  return total -= earlier_stats_;
}

hal::Announced Pe::announce(CollectiveKind kind, Team team, bool collective, std::uint64_t first,
                            std::uint64_t second, std::uint64_t third) const {
  return {hal::Callers::thread, [&] {
            const ContextState& context = *default_context().host;
            return collective ? collective_call(context, team, kind, first, second, third)
                              : call_on(context, CallKind::quiet);
          }};
}

void Pe::report(std::string_view cause) {
  bootstrap_->end_job(EXIT_FAILURE, fmt::format("PE {}: {}", placement().rank, cause));
}

void Pe::raise(const hal::DeviceError& error) {
  if (static_cast<ErrorCode>(error.code) == ErrorCode::exit) {
    bootstrap_->end_job(static_cast<int>(error.details[0]), {});
    return;
  }
  // The NIC knows which peer a queue serves, and only the first cause is shown.
  if (static_cast<ErrorCode>(error.code) == ErrorCode::error_completion) nic_->report_errors();
  const std::string cause = describe(error, heap_.extent());
  hal::tell_checker([&](hal::CheckerHooks& checker) { checker.refuse(cause.c_str()); });
  report(cause);
}

void Pe::run_out_of(hal::Supply supply) {
  struct Limit {
    const char* asker;
    int count;
    const char* setting;
  };
  const std::array<Limit, hal::supplies> limits{
      {{"a kernel asked for", settings_.contexts, "--contexts (BELFRY_CONTEXTS)"},
       {"the host asked for", settings_.host_contexts, "--host-contexts (BELFRY_HOST_CONTEXTS)"},
       {"a kernel asked for owned", settings_.owned_contexts,
        "--owned-contexts (BELFRY_OWNED_CONTEXTS)"}}};
  const auto index = static_cast<std::size_t>(supply);
  if (warned_of_.at(index).test_and_set()) return;
  const auto& [asker, count, setting] = limits.at(index);
  fmt::print(stderr, "belfry: PE {}: {} context {} of {}; raise {}\n", placement().rank, asker,
             count + 1, count, setting);
}

void Pe::fail(std::string_view cause) {
  hal::tell_checker(
      [&](hal::CheckerHooks& checker) { checker.refuse(std::string(cause).c_str()); });
  report(cause);
  hal::abandon_on_host();
}

void Pe::exit(int status) {
  bootstrap_->end_job(status, {});
  hal::abandon_on_host();
}

void Pe::set_error_word() { __atomic_store_n(&error_words().job_failed, 1, __ATOMIC_RELEASE); }

hal::ErrorWords& Pe::error_words() const {
  return *reinterpret_cast<hal::ErrorWords*>(error_page_.data());
}

/// A real GPU cannot call the host, so the host looks for its report.
void Pe::watch_gpu() {
  constexpr std::chrono::milliseconds interval{5};
  for (bool last_look = false; !last_look;) {
    last_look = stopped_.count != 0;
    const hal::ErrorWords& words = error_words();
    for (std::uint8_t supply = 0; const std::uint32_t& ran_out : words.run_out) {
      if (__atomic_load_n(&ran_out, __ATOMIC_RELAXED) != 0) run_out_of(hal::Supply{supply});
      ++supply;
    }
    if (__atomic_load_n(&words.reported, __ATOMIC_ACQUIRE) != 0) {
      raise(words.error);
      return;
    }
    hal::scheduler().wait(stopped_, 0, interval);
  }
}

}  // namespace belfry::detail
