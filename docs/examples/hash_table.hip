// A hash table that is spread over all PEs and maps keys to sums. Any GPU thread adds, finds and
// erases with remote atomics alone: there are no locks, and a slot's PE takes no part.
//
//   belfry cc -O2 hash_table.hip -o hash_table
//   belfry run -n 4 ./hash_table --slots 4096 --keys 12000 --operations 4096
//
// It probes linearly, running on from one PE's slots into the next's. All threads of all PEs may
// make one kind of call at once, on the same keys too, and a barrier separates the kinds. That is
// what lets erased slots be used again: while threads add, a slot can only go from free to taken.
#include <hip/hip_runtime.h>

#include <cstdint>
#include <cstdio>
#include <unordered_map>
#include <vector>

#include <rocshmem/rocshmem.hpp>

#include "example.hpp"

using namespace rocshmem;
using namespace example;

namespace {

constexpr int block_size = 128;

using Key = std::uint64_t;
/// No key may be one of these. A search stops at an unused slot, but not at an erased one.
constexpr Key unused = 0;
constexpr Key erased = 1;

struct Slot {
  Key key;
  std::uint64_t sum;  ///< 0 while the slot is free.

  __host__ __device__ static bool is_free(Key key) { return key == unused || key == erased; }
};

enum class Added { to_old_key, as_new_key, no_room };

/// A handle for kernels. Updates are complete after the caller's next quiet.
class Table {
 public:
  /// `slots` is symmetric and zeroed.
  Table(Slot* slots, int slots_per_pe)
      : slots_(slots),
        slots_per_pe_(slots_per_pe),
        capacity_(static_cast<long>(slots_per_pe) * rocshmem_n_pes()) {}

  __device__ Added add(Key key, std::uint64_t amount) const {
    // The key may lie beyond an erased slot, so none is claimed until the search has ended.
    const Search search = look_for(key);
    if (search.found) {
      rocshmem_uint64_atomic_add(&search.place.slot->sum, amount, search.place.pe);
      return Added::to_old_key;
    }
    // All that add this key try the same slots in the same order, and pass only those that another
    // key holds. So one of them claims a slot and the rest meet its key there.
    for (long probe = search.first_free; probe < capacity_; ++probe) {
      const Place place = place_of(key, probe);
      Key seen = key_at(place);
      bool claimed = false;
      if (Slot::is_free(seen)) {
        const Key expected = seen;
        seen = rocshmem_uint64_atomic_compare_swap(&place.slot->key, expected, key, place.pe);
        claimed = seen == expected;
      }
      if (claimed || seen == key) {
        rocshmem_uint64_atomic_add(&place.slot->sum, amount, place.pe);
        return claimed ? Added::as_new_key : Added::to_old_key;
      }
    }
    return Added::no_room;
  }

  /// The key's sum, or 0 if it is absent.
  __device__ std::uint64_t find(Key key) const {
    const Search search = look_for(key);
    // Nothing changes a sum while threads find, so a plain get will do.
    return search.found ? rocshmem_uint64_g(&search.place.slot->sum, search.place.pe) : 0;
  }

  /// Of all the threads that erase one key, one gets its sum and the rest get 0.
  __device__ std::uint64_t erase(Key key) const {
    const Search search = look_for(key);
    if (!search.found) return 0;
    const auto [slot, pe] = search.place;
    if (rocshmem_uint64_atomic_compare_swap(&slot->key, key, erased, pe) != key) return 0;
    return rocshmem_uint64_atomic_swap(&slot->sum, 0, pe);
  }

 private:
  struct Place {
    Slot* slot;
    int pe;
  };

  struct Search {
    bool found;
    Place place;      ///< The key's, if it was found.
    long first_free;  ///< The first probe that met a free slot, or the capacity.
  };

  __device__ Place place_of(Key key, long probe) const {
    const auto index = static_cast<long>((hash(key) % capacity_ + probe) % capacity_);
    return {slots_ + index % slots_per_pe_, static_cast<int>(index / slots_per_pe_)};
  }

  /// Others may be swapping the key, and a get is not atomic against that.
  __device__ static Key key_at(Place place) {
    return rocshmem_uint64_atomic_fetch(&place.slot->key, place.pe);
  }

  __device__ Search look_for(Key key) const {
    long first_free = capacity_;
    for (long probe = 0; probe < capacity_; ++probe) {
      const Place place = place_of(key, probe);
      const Key seen = key_at(place);
      if (seen == key) return {true, place, first_free};
      if (Slot::is_free(seen) && first_free == capacity_) first_free = probe;
      if (seen == unused) break;
    }
    return {false, {}, first_free};
  }

  Slot* slots_;
  int slots_per_pe_;
  long capacity_;
};

enum class Phase { add, find, erase };

/// The made-up calls. In each round every PE adds, then finds, then erases a quarter as many.
struct Workload {
  int keys = 0;
  int operations = 512;

  __host__ __device__ int calls(Phase phase) const {
    return phase == Phase::erase ? (operations + 3) / 4 : operations;
  }

  /// Low numbers are drawn most often, so that PEs contend for their keys.
  __host__ __device__ Key key(int round, Phase phase, int pe, int call) const {
    const std::uint64_t bits = hash(round, phase, pe, call);
    const std::uint64_t number = (bits >> 32) % (1 + (bits & 0xffffffff) % keys);
    return hash(number) | 2;  // Neither `unused` nor `erased`.
  }

  __host__ __device__ static std::uint64_t amount(int pe, int call) {
    return 1 + hash(pe, call) % 1000;
  }
};

/// Which thread wins a key varies from run to run, but these totals over the job do not.
struct Tally {
  unsigned long long new_keys;
  unsigned long long erased_keys;
  unsigned long long erased_sum;
  unsigned long long refused;
};

__global__ void add_all(Table table, Workload workload, int round, Tally* tally) {
  const int me = rocshmem_my_pe();
  for (int i = thread_in_grid(); i < workload.calls(Phase::add); i += threads_in_grid()) {
    const Added added = table.add(workload.key(round, Phase::add, me, i), Workload::amount(me, i));
    if (added == Added::as_new_key) atomicAdd(&tally->new_keys, 1ULL);
    if (added == Added::no_room) atomicAdd(&tally->refused, 1ULL);
  }
  rocshmem_quiet();  // The end of a kernel does not complete its adds.
}

__global__ void find_all(Table table, Workload workload, int round, std::uint64_t* sums) {
  for (int i = thread_in_grid(); i < workload.calls(Phase::find); i += threads_in_grid()) {
    sums[i] = table.find(workload.key(round, Phase::find, rocshmem_my_pe(), i));
  }
}

__global__ void erase_all(Table table, Workload workload, int round, Tally* tally) {
  for (int i = thread_in_grid(); i < workload.calls(Phase::erase); i += threads_in_grid()) {
    const unsigned long long sum =
        table.erase(workload.key(round, Phase::erase, rocshmem_my_pe(), i));
    if (sum == 0) continue;
    atomicAdd(&tally->erased_keys, 1ULL);
    atomicAdd(&tally->erased_sum, sum);
  }
}

void end_phase() {
  check(hipGetLastError());
  check(hipDeviceSynchronize());
  rocshmem_barrier_all();
}

/// All PEs' calls, one after another, on an ordinary map.
struct SerialTable {
  std::unordered_map<Key, std::uint64_t> sums;
  Tally tally{};

  void add_all(const Workload& workload, int round) {
    for (int pe = 0; pe < rocshmem_n_pes(); ++pe) {
      for (int i = 0; i < workload.calls(Phase::add); ++i) {
        std::uint64_t& sum = sums[workload.key(round, Phase::add, pe, i)];
        tally.new_keys += sum == 0;
        sum += Workload::amount(pe, i);
      }
    }
  }

  std::uint64_t find(Key key) const {
    const auto entry = sums.find(key);
    return entry == sums.end() ? 0 : entry->second;
  }

  void erase_all(const Workload& workload, int round) {
    for (int pe = 0; pe < rocshmem_n_pes(); ++pe) {
      for (int i = 0; i < workload.calls(Phase::erase); ++i) {
        const Key key = workload.key(round, Phase::erase, pe, i);
        tally.erased_sum += find(key);
        tally.erased_keys += sums.erase(key);
      }
    }
  }
};

/// Compares what is left in this PE's slots, and on PE 0 the job's totals.
long count_final_differences(const std::vector<Slot>& slots, const Tally& tally,
                             const SerialTable& serial) {
  long differences = 0;
  unsigned long long held = 0;
  for (const Slot& slot : slots) {
    const bool taken = !Slot::is_free(slot.key);
    held += taken;
    differences += slot.sum != serial.find(slot.key) || (taken && slot.sum == 0);
  }
  const auto compare_total = [&](unsigned long long mine, unsigned long long expected) {
    const long total = over_pes(static_cast<long>(mine)).sum;
    differences += rocshmem_my_pe() == 0 && total != static_cast<long>(expected);
    return total;
  };
  const long left = compare_total(held, serial.sums.size());
  const long added = compare_total(tally.new_keys, serial.tally.new_keys);
  const long removed = compare_total(tally.erased_keys, serial.tally.erased_keys);
  compare_total(tally.erased_sum, serial.tally.erased_sum);
  if (rocshmem_my_pe() == 0) {
    std::printf("hash table on %d PEs: %ld keys added, %ld erased, %ld left in %zu slots\n",
                rocshmem_n_pes(), added, removed, left, slots.size() * rocshmem_n_pes());
  }
  return differences;
}

long run(const Workload& workload, int slots_per_pe, int rounds, int blocks) {
  Arrays arrays;
  Slot* slots = arrays.symmetric<Slot>(slots_per_pe);
  auto* sums = arrays.local<std::uint64_t>(workload.operations);
  auto* tally = arrays.local<Tally>(1);
  const Table table(slots, slots_per_pe);
  SerialTable serial;

  long differences = 0;
  for (int round = 0; round < rounds; ++round) {
    add_all<<<blocks, block_size>>>(table, workload, round, tally);
    serial.add_all(workload, round);
    end_phase();
    require(over_pes(static_cast<long>(fetch(tally, 1)[0].refused)).sum == 0,
            "the table is full; raise --slots or lower --keys");

    find_all<<<blocks, block_size>>>(table, workload, round, sums);
    end_phase();
    const std::vector<std::uint64_t> found = fetch(sums, workload.operations);
    for (int i = 0; i < workload.operations; ++i) {
      differences += found[i] != serial.find(workload.key(round, Phase::find, rocshmem_my_pe(), i));
    }

    erase_all<<<blocks, block_size>>>(table, workload, round, tally);
    serial.erase_all(workload, round);
    end_phase();
  }
  const std::vector<Slot> left = fetch(slots, slots_per_pe);
  return differences + count_final_differences(left, fetch(tally, 1)[0], serial);
}

}  // namespace

int main(int argc, char** argv) {
  Workload workload;
  int slots = 1024;
  int rounds = 4;
  int blocks = 2;
  start(argc, argv,
        {{"--slots", &slots, 1, 1 << 28, "slots on each PE"},
         {"--keys", &workload.keys, 0, 1 << 30, "keys to draw from, or 0 for as many as slots"},
         {"--operations", &workload.operations, 1, 1 << 28, "adds, and finds, by a PE in a round"},
         {"--rounds", &rounds, 1, 1'000'000, "rounds of adding, finding and erasing"},
         {"--blocks", &blocks, 1, 1024, "blocks in a grid"}});
  if (workload.keys == 0) {
    workload.keys =
        static_cast<int>(std::min(1L << 30, static_cast<long>(slots) * rocshmem_n_pes()));
  }
  return finish(run(workload, slots, rounds, blocks));
}
