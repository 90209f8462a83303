#include <algorithm>

#include "tests/conformance/traffic.hpp"

namespace belfry::test {

struct TrafficCell {
  /// More than any WQE holds inline.
  static constexpr unsigned length = 12;
  std::uint64_t words[length];
};

namespace {

enum class Act : std::uint8_t { add, fetch_add, p, narrow_xor, inline_put, get, put, wide_or };
constexpr unsigned acts = 8;
/// Two slots on any transport.
constexpr unsigned inline_words = 5;

/// One operation of one thread.
struct Task {
  bool happens;
  Act act;
  int pe;
  std::size_t index;
  std::uint64_t value;
};

BELFRY_HD unsigned threads_of(const TrafficPlan& plan) {
  return plan.shape.blocks * plan.shape.threads;
}

BELFRY_HD std::size_t tasks_of(const TrafficPlan& plan) {
  return std::size_t{threads_of(plan)} * plan.rounds;
}

BELFRY_HD Task task_of(const TrafficPlan& plan, int from, int pes, unsigned thread,
                       unsigned round) {
  using Kind = TrafficPlan::Kind;
  const std::size_t index = std::size_t{thread} * plan.rounds + round;
  const std::uint64_t value = pattern(from, index);
  const Act act = plan.kind == Kind::adds      ? Act::add
                  : plan.kind == Kind::fetches ? Act::fetch_add
                                               : static_cast<Act>((value >> 32) % acts);
  const unsigned hops = plan.spread ? thread + round : 1;
  return {(plan.lanes >> (thread + round) % 64 & 1) != 0, act,
          static_cast<int>((from + hops) % pes), index, value};
}

/// The last word of a cell is its owner's, for gets to read.
constexpr unsigned owned = TrafficCell::length - 1;

BELFRY_HD void perform(Context context, Verdict* verdict, const Task& task, TrafficCell& cell,
                       TrafficCell& source) {
  std::uint64_t* word = cell.words;
  switch (task.act) {
    case Act::add: context.atomic_add(word, task.value, task.pe); break;
    case Act::fetch_add: EXPECT_EQ(context.atomic_fetch_add(word, task.value, task.pe), 0); break;
    case Act::p: context.p(word, task.value, task.pe); break;
    case Act::wide_or: context.atomic_or(word, task.value, task.pe); break;
    case Act::narrow_xor:
      context.atomic_xor(reinterpret_cast<std::uint32_t*>(word),
                         static_cast<std::uint32_t>(task.value), task.pe);
      break;
    case Act::get:
      EXPECT_EQ(context.g(word + owned, task.pe), pattern(task.pe, ~task.index));
      break;
    case Act::inline_put:
    case Act::put: {
      const unsigned words = task.act == Act::put ? TrafficCell::length : inline_words;
      for (unsigned i = 0; i < words; ++i) source.words[i] = task.value + i;
      context.put_nbi(word, source.words, words, task.pe);
    }
  }
}

TrafficCell untouched(int owner, std::size_t index) {
  TrafficCell cell{};
  cell.words[owned] = pattern(owner, ~index);
  return cell;
}

TrafficCell expected_cell(int owner, const Task& task) {
  TrafficCell cell = untouched(owner, task.index);
  if (!task.happens || task.pe != owner || task.act == Act::get) return cell;
  const unsigned words = task.act == Act::put          ? TrafficCell::length
                         : task.act == Act::inline_put ? inline_words
                                                       : 1;
  for (unsigned i = 0; i < words; ++i) cell.words[i] = task.value + i;
  if (task.act == Act::narrow_xor) cell.words[0] &= 0xffffffff;
  return cell;
}

BELFRY_HD void run_thread(Context context, Verdict* verdict, const TrafficPlan& plan,
                          TrafficCell* cells, TrafficCell* sources, unsigned thread) {
  const int me = context.my_pe();
  for (unsigned round = 0; round < plan.rounds; ++round) {
    const Task task = task_of(plan, me, context.n_pes(), thread, round);
    if (!task.happens) continue;
    perform(context, verdict, task, cells[me * tasks_of(plan) + task.index], sources[task.index]);
  }
  if (plan.ends_with_quiet) context.quiet();
}

__global__ void make_traffic(Context context, Verdict* verdict, TrafficPlan plan,
                             TrafficCell* cells, TrafficCell* sources, std::uint32_t* begun) {
  __syncthreads();
  if (threadIdx.x == 0) hal::store<hal::Scope::system>(begun + blockIdx.x, 1);
  __syncthreads();
  run_thread(context, verdict, plan, cells, sources, blockIdx.x * blockDim.x + threadIdx.x);
}

}  // namespace

Traffic::Traffic(Runtime& runtime, const TrafficPlan& plan)
    : runtime_(&runtime),
      plan_(plan),
      cells_(runtime, runtime.n_pes() * tasks_of(plan)),
      sources_(runtime, tasks_of(plan)),
      begun_(runtime, plan.shape.blocks) {
  for (std::size_t i = 0; i < runtime.n_pes() * tasks_of(plan); ++i) {
    cells_[i] = untouched(runtime.my_pe(), i % tasks_of(plan));
  }
  runtime.context().sync();
  runtime.context().quiet();
}

void Traffic::launch() const {
  test::launch(*runtime_, make_traffic, plan_.shape, runtime_->context(), verdict_of(*runtime_),
               plan_, cells_.get(), sources_.get(), begun_.get());
}

void Traffic::run_on_host() const {
  for (unsigned thread = 0; thread < threads_of(plan_); ++thread) {
    run_thread(runtime_->context(), verdict_of(*runtime_), plan_, cells_.get(), sources_.get(),
               thread);
  }
}

bool Traffic::has_begun() const {
  for (unsigned block = 0; block < plan_.shape.blocks; ++block) {
    if (__atomic_load_n(&begun_[block], __ATOMIC_ACQUIRE) == 0) return false;
  }
  return true;
}

void Traffic::await_adds() const {
  const Context context = runtime_->context();
  const int from = previous_pe(context);
  for (unsigned thread = 0; thread < threads_of(plan_); ++thread) {
    for (unsigned round = 0; round < plan_.rounds; ++round) {
      const Task task = task_of(plan_, from, context.n_pes(), thread, round);
      if (!task.happens || task.pe != context.my_pe()) continue;
      context.wait_until(cells_[from * tasks_of(plan_) + task.index].words, Cmp::ne, 0);
    }
  }
}

void Traffic::check() const {
  const Context context = runtime_->context();
  await_kernels(*runtime_);
  // A barrier would make up for a quiet that had returned early.
  plan_.ends_with_quiet ? context.sync() : context.barrier();
  std::size_t wrong_cells = 0;
  for (int from = 0; from < context.n_pes(); ++from) {
    for (unsigned thread = 0; thread < threads_of(plan_); ++thread) {
      for (unsigned round = 0; round < plan_.rounds; ++round) {
        const Task task = task_of(plan_, from, context.n_pes(), thread, round);
        const TrafficCell expected = expected_cell(context.my_pe(), task);
        const TrafficCell& found = cells_[from * tasks_of(plan_) + task.index];
        wrong_cells += std::ranges::equal(found.words, expected.words) ? 0 : 1;
      }
    }
  }
  Verdict* verdict = verdict_of(*runtime_);
  EXPECT_EQ(wrong_cells, 0);
  check_verdict(*runtime_);
}

}  // namespace belfry::test
