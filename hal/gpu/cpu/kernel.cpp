#include "hal/gpu/cpu/kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <functional>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include <belfry/hal/base/checker_hooks.hpp>

#include "hal/base/scheduler.hpp"
#include "hal/gpu/cpu/call_stacks.hpp"
#include "hal/gpu/cpu/stack_text.hpp"

namespace belfry::hal::executor {
namespace {

Coordinates unflatten(std::uint64_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

void step(Coordinates& at, dim3 size) {
  if (++at.x < size.x) return;
  at.x = 0;
  if (++at.y < size.y) return;
  at.y = 0;
  ++at.z;
}

constexpr std::uint64_t lanes_to_start_freely = 1U << 16U;
/// Rounds after which lanes that neither end nor pause may be waiting for a block to start.
constexpr std::uint64_t patience = 64;

LaneMask runnable_lanes(const Wave& wave) {
  return wave.ready | wave.deferred | (wave.interrupted != nullptr ? wave.interrupted->bit : 0);
}

bool any_in_scope(const Wave& wave, LaneMask among) {
  while (among != 0 && wave.lanes[std::countr_zero(among)].converged == 0) among &= among - 1;
  return among != 0;
}

bool is_in_scope(const Wave& wave) { return any_in_scope(wave, runnable_lanes(wave)); }

/// Runs the wave until it is out of its converged scopes. False: it has to wait.
bool leave_scope(Wave& wave) {
  constexpr int most_operations = 16;
  for (int operation = 0; operation < most_operations && is_in_scope(wave); ++operation) {
    if (!extend_turn(wave)) break;
  }
  return !is_in_scope(wave);
}

bool can_run(const Block& block) { return std::ranges::any_of(block.waves, &Wave::can_run); }

std::string describe_wait(const Lane& lane) {
  std::string what = "a block barrier";
  if (lane.wait == Wait::masked) what = fmt::format("a wave operation with mask {:#x}", lane.mask);
  if (lane.wait == Wait::named) what = fmt::format("named barrier {}", lane.source);
  if (lane.wait == Wait::grid) what = "a grid barrier";
  if (lane.site.file == nullptr) return what + " in a Belfry call";
  return fmt::format("{} at {}:{}", what, lane.site.file, lane.site.line);
}

std::string describe_deadlock(const Block& block) {
  CallStacks stacks;
  std::vector<std::pair<const Lane*, std::size_t>> waiters;
  std::vector<CodePlace> places;
  for (std::size_t known = 0; const Lane& lane : block.lanes) {
    if ((lane.wave->live & lane.bit) == 0) continue;
    const std::size_t stack = waiters.emplace_back(&lane, stacks.number_of(*lane.fiber)).second;
    if (stack != known) continue;
    std::ranges::copy(stacks.places(known++), std::back_inserter(places));
  }
  const StackReader reader(std::move(places));

  struct Group {
    std::string wait;
    unsigned first_thread;
    unsigned threads;
  };
  std::vector<Group> groups;
  for (const auto& [lane, stack] : waiters) {
    std::string wait = describe_wait(*lane) + '\n' + reader.read(stacks.places(stack)).frames;
    const auto group = std::ranges::find(groups, wait, &Group::wait);
    if (group == groups.end()) {
      groups.push_back({std::move(wait), lane->thread, 1});
    } else {
      ++group->threads;
    }
  }
  std::string text = fmt::format("deadlock in block {}:\n", block.index);
  for (const Group& group : groups) {
    text += fmt::format("  {} thread(s), the first being thread {}, wait in {}", group.threads,
                        group.first_thread, group.wait);
  }
  return text + "  Every thread that a barrier or mask names must reach it or exit." +
         (block.kernel->nvidia ? " In CUDA, the lanes of a mask must also call the same function."
                               : "");
}

}  // namespace

void Block::Free::operator()(void* bytes) const {
  tell_checker(
      [&](CheckerHooks& checker) { checker.note_storage({hal::Storage::Kind::freed, bytes}); });
  ::operator delete(bytes, alignment);
}

void Block::try_complete_barrier() {
  if (at_barrier == 0 || at_barrier != live) return;
  at_barrier = 0;
  gathered = std::exchange(collective, {});
  tell_checker([&](CheckerHooks& checker) {
    checker.open_barrier(CheckerHooks::BarrierScope::block, index);
  });
  for (Wave& wave : waves) {
    wave.lagging = 0;
    wave.wake(std::exchange(wave.at_block, 0));
  }
}

Kernel::Kernel(const Launch& shape, const KernelBody& code, const Options& how, FiberPool& pool,
               std::uint64_t seed)
    : launch(shape),
      body(code),
      options(how),
      fibers(pool),
      random(seed),
      locals_(current_task()),
      blocks_in_grid_(shape.grid.volume()),
      threads_in_block_(static_cast<unsigned>(shape.block.volume())) {
  constexpr std::uint64_t blocks_to_mix = 8;
  if (options.scatter_seed != 0) wanted_resident_ = blocks_to_mix;
}

void Kernel::fail(std::string reason) {
  if (!std::exchange(failed_, true)) failure_ = std::move(reason);
}

bool Kernel::run(const std::atomic<bool>& cancelled) {
  gridDim = {launch.grid.x, launch.grid.y, launch.grid.z};
  blockDim = {launch.block.x, launch.block.y, launch.block.z};
  warpSize = lanes_in_wave(options);
  // A library with CUDA source may have been loaded since the machine checked its options.
  if (const char* refusal = wave_refusal(options)) fail(refusal);
  tell_checker([&](CheckerHooks& checker) {
    checker.begin_kernel(blocks_in_grid_, most_resident(), threads_in_block_, warpSize);
  });
  seeded = scheduler().takes_turns();
  residents_.emplace(locals_.machine, blocks_in_grid_, threads_in_block_);
  for (;;) {
    if (seeded && !scheduler().takes_turns()) {
      seeded = false;  // The schedule has been given up.
      sleepers.wake_all(blocks_);
    }
    admit_blocks();
    run_round(cancelled);
    if (failed_) break;
    retire_blocks();
    if (resident() == 0 && next_block_ == blocks_in_grid_) {
      tell_checker([](CheckerHooks& checker) { checker.end_kernel(); });
      return true;
    }
    complete_grid_barrier();
    check_for_deadlock();
    if (failed_) break;
    if (seeded) {
      give_up_turn(cancelled);
    } else {
      let_other_tasks_run();
    }
  }
  residents_.reset();
  fibers.clear();
  if (!failure_.empty())
    tell_checker(
        [&](CheckerHooks& checker) { checker.refuse(("a kernel failed: " + failure_).c_str()); });
  if (!failure_.empty()) fmt::print(stderr, "belfry: kernel failed: {}\n", failure_);
  return false;
}

std::uint64_t Kernel::most_resident() const {
  return options.resident_blocks > 0 ? options.resident_blocks : blocks_in_grid_;
}

std::size_t Kernel::resident() const { return blocks_.size() + at_grid_.size() + sleepers.size(); }

void Kernel::admit_blocks() {
  const auto wave_size = static_cast<unsigned>(warpSize);
  wanted_resident_ = std::min(wanted_resident_, most_resident());
  while (resident() < wanted_resident_ && next_block_ < blocks_in_grid_) {
    Block& block = *blocks_.emplace_back(std::make_unique<Block>());
    block.kernel = this;
    block.index = next_block_++;
    block.coordinates = unflatten(block.index, launch.grid);
    block.live = threads_in_block_;
    block.lanes.resize(threads_in_block_);
    block.waves.resize((threads_in_block_ + wave_size - 1) / wave_size);
    if (seeded) block.naps.resize(block.waves.size());

    unsigned thread = 0;
    Coordinates at{};
    for (Wave& wave : block.waves) {
      wave.block = &block;
      wave.scatter = options.scatter_seed != 0 ? &random : nullptr;
      wave.lanes = {&block.lanes[thread], std::min(wave_size, threads_in_block_ - thread)};
      for (std::uint8_t id = 0; Lane & lane : wave.lanes) {
        lane.wave = &wave;
        lane.id = id++;
        lane.bit = LaneMask{1} << lane.id;
        lane.thread = static_cast<std::uint16_t>(thread++);
        lane.coordinates = at;
        lane.task = {locals_, &lane};
        wave.live |= lane.bit;
        step(at, launch.block);
      }
      wave.ready = wave.live;
    }
    residents_->add(block);
  }
}

void Kernel::run_round(const std::atomic<bool>& cancelled) {
  activity = {};
  order_.clear();
  for (const auto& block : blocks_) {
    for (Wave& wave : block->waves) {
      if (wave.can_run()) order_.push_back(&wave);
    }
  }
  if (options.scatter_seed != 0) random.shuffle(std::span(order_));
  if (order_.empty() && cancelled.load(std::memory_order_relaxed)) fail({});
  // Seeds and scattering are there to try the unusual, so they keep their convoys. And if clearing
  // the way has failed once, the wait is for something outside the kernel.
  bool may_clear = !seeded && options.scatter_seed == 0;
  for (std::size_t place = 0; place < order_.size(); ++place) {
    Wave* wave = order_[place];
    if (cancelled.load(std::memory_order_relaxed)) fail({});
    if (failed_) return;
    run_turn(*wave);
    if (may_clear && any_in_scope(*wave, wave->paused)) may_clear = clear_way_for(place);
    ++turns_since_clearing_;
    if (wave->paused != 0) ++activity.pauses;
    if ((wave->deferred & ~wave->paused) != 0) ++activity.slices;
  }
}

// A wave that waits inside a converged scope most likely needs ring space, and waves whose turns
// ended in such a scope hold that space. If they had to await the next round, all the other waves
// would queue up meanwhile. Such a convoy never dissolves, and each of its turns makes one post,
// from a cold cache.
bool Kernel::clear_way_for(std::size_t place) {
  // A wave may need one that comes later to finish first.
  constexpr int most_passes = 3;
  const std::size_t waves = order_.size();
  bool moved = false;
  for (int pass = 0; pass < most_passes; ++pass) {
    bool some_left = false;
    for (std::size_t back = std::min(turns_since_clearing_, waves - 1); back != 0; --back) {
      Wave& wave = *order_[(place + waves - back) % waves];
      if (!is_in_scope(wave)) continue;
      if (failed_) return false;
      some_left |= leave_scope(wave);
    }
    if (!some_left) break;
    moved = true;
  }
  if (!moved || failed_) return false;
  turns_since_clearing_ = 0;
  run_turn(*order_[place]);
  return true;
}

// Blocks start only when the running ones seem to wait, so a huge grid of independent blocks needs
// few stacks, and yet every block runs in the end however long the others take.
void Kernel::retire_blocks() {
  rounds_since_exit_ = activity.exits ? 0 : rounds_since_exit_ + 1;
  const auto retire = [](const std::unique_ptr<Block>& block) {
    if (block->live == 0) Residents::remove(*block);
    return block->live == 0;
  };
  if (std::erase_if(blocks_, retire) != 0) {
    rounds_since_retirement_ = 0;
  } else if (next_block_ != blocks_in_grid_) {
    want_more_blocks();
  }
}

void Kernel::want_more_blocks() {
  const bool overdue = ++rounds_since_retirement_ % patience == 0;
  const bool waiting = activity.pauses != 0 || order_.empty();
  if (wanted_resident_ * threads_in_block_ < lanes_to_start_freely) {
    if (waiting || overdue || activity.slices != 0) wanted_resident_ *= 2;
  } else if (seeded) {
    want_more_blocks_under_seed();
  } else if (waiting || overdue) {
    ++wanted_resident_;
  }
}

// Under a seed some lanes nearly always wait for the NIC, and the rounds are short. So only a
// kernel in which no lane ends may need more blocks.
void Kernel::want_more_blocks_under_seed() {
  // One lane of a wave that runs on and on is the mark of a grid barrier. Its spin is never put to
  // sleep, so the rest of the grid must start quickly. No GPU could hold a much larger grid.
  constexpr std::uint32_t longest_sparse_work = 8;
  constexpr std::uint64_t lanes_in_large_gpu = 1U << 19U;
  const auto is_sparse = [](const Wave* wave) { return std::popcount(runnable_lanes(*wave)) <= 1; };
  const bool sparse = !activity.exits && !order_.empty() && std::ranges::all_of(order_, is_sparse);
  sparse_rounds_ = sparse ? sparse_rounds_ + 1 : 0;
  const bool waiting = activity.pauses != 0 || order_.empty();
  if (sparse_rounds_ > longest_sparse_work &&
      wanted_resident_ * threads_in_block_ < lanes_in_large_gpu) {
    wanted_resident_ *= 2;
  } else if (rounds_since_exit_ >= patience && (waiting || rounds_since_exit_ % patience == 0)) {
    ++wanted_resident_;
  }
}

void Kernel::complete_grid_barrier() {
  const auto arrived = [](const auto& block) { return block->at_grid == block->live; };
  if (next_block_ != blocks_in_grid_ || sleepers.size() != 0 ||
      !std::ranges::all_of(blocks_, arrived)) {
    return;
  }
  tell_checker(
      [](CheckerHooks& checker) { checker.open_barrier(CheckerHooks::BarrierScope::grid, 0); });
  std::ranges::move(at_grid_, std::back_inserter(blocks_));
  at_grid_.clear();
  for (const auto& block : blocks_) {
    block->at_grid = 0;
    for (Wave& wave : block->waves) wave.ready = std::exchange(wave.at_grid, 0);
  }
}

// Only a grid barrier involves other blocks, and it needs all of this block's threads first.
void Kernel::check_for_deadlock() {
  for (const auto& block : blocks_) {
    if (block->at_grid != block->live && !can_run(*block)) {
      fail(describe_deadlock(*block));
      return;
    }
  }
}

/// Gives whether every lane that can run has polled in this sweep, or naps.
bool Kernel::set_waiting_blocks_aside() {
  bool all_polled = true;
  for (std::unique_ptr<Block>& block : blocks_) {
    bool naps = false;
    bool awake = false;
    for (const Wave& wave : block->waves) {
      const LaneMask napping = Sleepers::napping(wave);
      naps |= napping != 0;
      awake |= (runnable_lanes(wave) & ~napping) != 0;
      all_polled &= (runnable_lanes(wave) & ~napping & ~wave.polled) == 0;
    }
    const bool at_grid = block->at_grid == block->live;
    if (!at_grid && (awake || !naps)) continue;
    for (Wave& wave : block->waves) wave.polled = 0;
    if (at_grid) {
      at_grid_.push_back(std::move(block));
    } else {
      sleepers.add(std::move(block));
    }
  }
  std::erase(blocks_, nullptr);
  return all_polled;
}

// No other task runs until this is called.
void Kernel::give_up_turn(const std::atomic<bool>& cancelled) {
  Scheduler& tasks = scheduler();
  const std::optional<std::uint32_t> attempt = end_round();
  if (!attempt) {
    tasks.offer();
    sleepers.wake_some(blocks_);
    return;
  }
  // Most of a waiting kernel's rounds run no lane, and so need not wake this thread.
  const auto poll = [&]() -> std::optional<std::uint32_t> {
    begin_sweep(last_sweep_idle_ && tasks.is_stalled());
    sleepers.wake_some(blocks_);
    if (!blocks_.empty() || sleepers.size() == 0 || next_block_ != blocks_in_grid_ ||
        cancelled.load(std::memory_order_relaxed) || !tasks.takes_turns()) {
      return std::nullopt;
    }
    order_.clear();
    return end_round();
  };
  tasks.pause_and_poll(*attempt, std::cref(poll));
}

std::optional<std::uint32_t> Kernel::end_round() {
  // In rounds.
  constexpr unsigned longest_poll = 32;
  constexpr unsigned longest_sweep = 1024;
  steps += order_.size();
  sleepers.end_round(order_.size(), sweep.worked);
  const bool all_polled = set_waiting_blocks_aside();
  const bool worked =
      sweep.worked || ++sweep.rounds >= (sweep.polled ? longest_sweep : longest_poll);
  if (!worked && !all_polled) return std::nullopt;
  return end_sweep(worked);
}

// The scheduler ends the job if all its tasks only wait. So a kernel claims to be waiting only when
// it is sure, which takes a poll by every lane. It has them poll once nothing else happens.
std::uint32_t Kernel::end_sweep(bool worked) {
  const Sweep ended = std::exchange(sweep, {});
  const bool all_started = resident() >= most_resident() || next_block_ == blocks_in_grid_;
  last_sweep_idle_ = !worked && !ended.doubtful && all_started;
  idle_sweeps_ = last_sweep_idle_ && ended.complete ? idle_sweeps_ + 1 : 0;
  return worked || idle_sweeps_ != 0 ? idle_sweeps_ : attempt_of_unknown_wait;
}

void Kernel::begin_sweep(bool stalled) {
  constexpr std::uint32_t stalls_before_all_poll = 8;
  stalled_sweeps_ = stalled ? stalled_sweeps_ + 1 : 0;
  sweep.complete = stalled_sweeps_ >= stalls_before_all_poll;
  if (sweep.complete) sleepers.wake_all(blocks_);
  for (const auto& block : blocks_) {
    for (Wave& wave : block->waves) wave.polled = 0;
  }
}

void Kernel::let_other_tasks_run() {
  // A loop that polls with wave operations, or without pause(), looks like work. It is offered up
  // now and then as a wait of middling length: enough to give way, too short to be put to sleep.
  constexpr std::uint32_t polls_in_slice = 8;
  constexpr std::uint32_t polls_between_offers = 64;
  constexpr std::uint32_t middling_wait = 1000;
  constexpr std::uint32_t longest_wait = 1U << 30U;

  const bool idle = activity.pauses != 0 && activity.slices == 0 && !activity.progress;
  idle_polls_ = idle ? std::min(idle_polls_ + activity.pauses, longest_wait) : 0;
  std::uint32_t attempt = idle_polls_;
  if (!idle) doubtful_polls_ += activity.pauses + (activity.slices != 0 ? polls_in_slice : 0);
  if (doubtful_polls_ >= polls_between_offers) {
    doubtful_polls_ = 0;
    attempt = middling_wait;
  }
  scheduler().pause(attempt);
}

}  // namespace belfry::hal::executor
