// Belfry's own queue code under many seeds. tests/mutants/ shows that this catches planted bugs,
// and compiles it anew for each, so it must stay one small file.
#include <doctest/doctest.h>
#include <hip/hip_runtime.h>

#include <belfry/batch.hpp>
#include <belfry/lock.hpp>
#include <belfry/testing.hpp>

namespace belfry::test::queues_test {
namespace {

constexpr unsigned blocks = 6;
constexpr unsigned threads = 3;
constexpr unsigned lanes = blocks * threads;
constexpr unsigned rounds = 2;
/// As inline data, it takes a second WQEBB.
constexpr unsigned words = 6;

struct Box {
  std::uint64_t data[words];
  std::uint64_t signal;
  std::uint64_t value;
  std::uint64_t added;
  std::uint64_t flag;
};

struct Shared {
  Box boxes[rounds][lanes];
  std::uint64_t row[rounds * lanes];
  std::uint32_t narrow_count;
  std::uint64_t wide_count;
  std::uint64_t ticket_sums[lanes];
  bool wrong;
};

__global__ void kernel(Context context, Shared* shared) {
  const int peer = 1 - context.my_pe();
  const unsigned lane = blockIdx.x * threads + threadIdx.x;
  for (auto& boxes : shared->boxes) {
    Box& box = boxes[lane];
    const std::uint64_t data[words]{1, 2, 3, 4, 5, lane};
    context.put_signal(box.data, data, words, &box.signal, 1, SignalOp::set, peer);
    context.wait_until(&box.signal, Cmp::eq, 1);
    if (box.data[0] != 1 || box.data[words - 1] != lane) shared->wrong = true;

    context.p(&box.value, 7, peer);
    std::uint64_t* in_row = shared->row + (&boxes - shared->boxes) * lanes + lane;
    context.p(in_row, lane + 1, peer);
    context.atomic_add(&box.added, 8, peer);
    context.fence();
    context.p(&box.flag, 1, peer);
    context.wait_until(&box.flag, Cmp::eq, 1);
    if (box.value != 7 || box.added != 8 || *in_row != lane + 1) shared->wrong = true;

    shared->ticket_sums[lane] += context.atomic_fetch_add(&shared->narrow_count, 1, peer) +
                                 context.atomic_fetch_add(&shared->wide_count, 1, peer);
  }
}

bool run(Runtime& runtime) {
  auto* shared = runtime.allocate<Shared>(1);
  kernel<<<blocks, threads>>>(runtime.context(), shared);
  if (hipDeviceSynchronize() != hipSuccess) return false;
  std::uint64_t sum = 0;
  for (const std::uint64_t each : shared->ticket_sums) sum += each;
  // Each of the two counters gave out every ticket once.
  constexpr std::uint64_t tickets = std::uint64_t{rounds} * lanes;
  return !shared->wrong && sum == tickets * (tickets - 1);
}

struct Ledger {
  long lock;
  std::uint64_t copy;  ///< Of the count, which the lock's holder raises on every PE.
  std::uint64_t marks[3];
  std::uint64_t sent;
  std::uint64_t sends;
  std::uint64_t added;
  std::uint64_t flag;
  bool wrong;
};

constexpr unsigned turns = 3;

__global__ void share_ledger(Context context, Ledger* ledger) {
  const int me = context.my_pe();
  const int pes = context.n_pes();
  // Each lane has a queue to itself, so each rings.
  context.p(ledger->marks + me, 1, static_cast<int>(threadIdx.x));
  if (threadIdx.x != 0) return;
  for (unsigned turn = 0; turn < turns; ++turn) {
    set_lock(context, &ledger->lock);
    const std::uint64_t count = ledger->copy + 1;
    for (int pe = 0; pe < pes; ++pe) context.p(&ledger->copy, count, pe);
    clear_lock(context, &ledger->lock);
  }
  // On the stack and too long to go inline, so it is staged in host memory.
  const std::uint64_t staged[16]{7};
  context.put(reinterpret_cast<std::uint64_t*>(ledger + 1), staged, 16, (me + 1) % pes);
  context.p(&ledger->sent, 5, (me + 1) % pes);
  context.fence();
  context.atomic_add(&ledger->sends, 1, (me + 1) % pes);
  while (context.atomic_fetch(&ledger->sends, me) == 0) {
  }
  if (ledger->sent < 5) ledger->wrong = true;

  for (std::uint64_t round = 1; round <= 8; ++round) {
    context.p(&ledger->sent, 5 + round, (me + 1) % pes);
    context.atomic_add(&ledger->added, 1, (me + 1) % pes);
    context.fence();
    context.p(&ledger->flag, round, (me + 1) % pes);
    context.wait_until(&ledger->flag, Cmp::ge, round);
    if (ledger->sent < 5 + round || ledger->added < round) ledger->wrong = true;
  }
}

bool run_ledger(Runtime& runtime) {
  auto* ledger = runtime.allocate<Ledger>(4);
  const Context context = runtime.context();
  share_ledger<<<1, runtime.n_pes()>>>(context, ledger);
  if (hipDeviceSynchronize() != hipSuccess) return false;
  context.barrier();
  Ledger found{};
  if (hipMemcpy(&found, ledger, sizeof found, hipMemcpyDefault) != hipSuccess) return false;
  return !found.wrong && found.copy == std::uint64_t{turns} * runtime.n_pes() &&
         found.marks[0] + found.marks[1] + found.marks[2] == 3;
}

struct Mail {
  std::uint64_t data[2][words];
  std::uint64_t signals[2];
  std::uint64_t values[64][2];
  std::uint64_t flag;
  bool wrong;
};

/// Two waves of one block. They use the default context, or one that the block owns.
__global__ void send_mail(Context context, Mail* mail, bool owns) {
  const Context sender = owns ? context.work_group().create_owned().thread() : context;
  const int peer = 1 - context.my_pe();
  const unsigned wave = threadIdx.x / 32;
  sender.p(mail->values[threadIdx.x], 1, peer);
  if (threadIdx.x % 32 == 0) {
    const std::uint64_t data[words]{1, 2, 3, 4, 5, 6};
    Batch<2> batch;
    batch.put_nbi(mail->data[wave], data, words - 1).p(mail->data[wave] + words - 1, 6);
    post_signal(sender, batch, mail->signals + wave, 1, SignalOp::set, peer);
    context.wait_until(mail->signals + wave, Cmp::eq, 1);
    if (mail->data[wave][0] != 1 || mail->data[wave][words - 1] != 6) mail->wrong = true;
    for (unsigned i = 0; i < 4; ++i) sender.p(mail->values[4 * wave + i] + 1, 1, peer);
    if (wave == 0) sender.quiet();
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  // This must also order the other wave's puts, which may have taken another queue.
  sender.fence(peer);
  sender.p(&mail->flag, 1, peer);
  context.wait_until(&mail->flag, Cmp::eq, 1);
  for (unsigned i = 0; i < 64; ++i) {
    if (mail->values[i][0] != 1 || (i < 8 && mail->values[i][1] != 1)) mail->wrong = true;
  }
}

bool run_mail(Runtime& runtime) {
  auto* mail = runtime.allocate<Mail>(2);
  for (const bool owns : {false, true}) {
    send_mail<<<1, 64>>>(runtime.context(), mail + (owns ? 1 : 0), owns);
  }
  return hipDeviceSynchronize() == hipSuccess && !mail[0].wrong && !mail[1].wrong;
}

}  // namespace

TEST_CASE(
    "batches, owned queues and several queues to a peer keep every promise, whatever the seed") {
  for (const std::uint32_t depth : {32, 512}) {
    Settings settings;
    settings.contexts = settings.host_contexts = settings.teams = 0;
    settings.owned_contexts = 1;
    settings.queues_per_peer = 2;
    settings.queue_depth = depth;
    settings.queue_order = depth == 32;
    settings.executor.wave_size = 32;
    settings.faults = "wrap,delay:20us";
    settings.timeout = std::chrono::seconds{60};
    REQUIRE(search_seeds(2, 10, run_mail, settings));
  }
}

TEST_CASE("a lock, a fetch or a wait shows its data to a kernel on a GPU that needs the flush") {
  Settings settings;
  settings.contexts = settings.host_contexts = settings.teams = 0;
  settings.heap_memory = HeapMemory::gpu;
  settings.timeout = std::chrono::seconds{60};
  for (const bool queue_order : {false, true}) {
    settings.queue_order = queue_order;
    REQUIRE(search_seeds(3, 20, run_ledger, settings));
  }
}

TEST_CASE("waves that contend for one small queue keep every promise, whatever the seed") {
  for (const bool queue_order : {false, true}) {
    for (const std::uint32_t depth : {2, 8, 64}) {
      Settings settings;
      settings.contexts = settings.host_contexts = settings.teams = 0;
      settings.queue_depth = depth;
      settings.queue_order = queue_order;
      settings.ring_memory = depth == 8 ? RingMemory::gpu : RingMemory::host;
      settings.transport = queue_order ? Transport::dc : Transport::rc;
      settings.faults = depth == 8 ? "wrap,delay:20us" : "wrap";
      settings.timeout = std::chrono::seconds{60};
      REQUIRE(search_seeds(2, 20, run, settings));
    }
  }
}

}  // namespace belfry::test::queues_test
