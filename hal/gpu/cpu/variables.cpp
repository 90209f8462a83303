// The first device to use any variable works on the originals, which the host and a debugger see.
// Every other starts from the bytes that the originals held at that moment.
#include "hal/gpu/cpu/variables.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <vector>

#include <belfry/hal/gpu/executor.hpp>

#include "hal/gpu/cpu/include/hip/detail/registration.h"
#include "hal/gpu/cpu/running.hpp"

namespace belfry::hal::executor {
namespace {

constinit thread_local std::optional<int> served_device;
constinit thread_local std::size_t files_bound = 0;

enum class Sharing : std::uint8_t {
  per_device,
  /// A function's static variable. The host may call the function too, and keeps the original.
  per_device_and_host,
  managed,
  constant,
};

struct Variable {
  std::span<std::byte> original;
  Sharing sharing = Sharing::per_device;
  bool holds_addresses = false;
  bool is_const = false;
  /// Empty if they are all zero.
  std::optional<std::vector<std::byte>> initial_bytes{};
  std::map<int, std::byte*> copies{};

  bool is_single() const { return sharing == Sharing::managed || sharing == Sharing::constant; }
  std::byte* end() const { return original.data() + original.size(); }

  void keep_initial_bytes() {
    if (initial_bytes) return;
    initial_bytes.emplace();
    if (std::ranges::any_of(original, [](std::byte byte) { return byte != std::byte{}; })) {
      initial_bytes->assign(original.begin(), original.end());
    }
  }
};

class VariableTable {
 public:
  /// Holds the lock, and keeps a lane from being switched away with it.
  template <class Use>
  static auto with(Use use) {
    const NoPreemption whole;
    VariableTable& table = instance();
    const std::scoped_lock lock(table.mutex_);
    return use(table);
  }

  Variable& add(const volatile void* address, std::size_t size, Sharing sharing) {
    auto* start = static_cast<std::byte*>(const_cast<void*>(address));
    Variable& variable =
        originals_.try_emplace(start, Variable{{start, size}, sharing}).first->second;
    if (size > variable.original.size()) variable.original = {start, size};
    places_.try_emplace(start, Place{&variable, std::nullopt});
    if (sharing == Sharing::per_device_and_host) variable.keep_initial_bytes();
    any_variables.store(true, std::memory_order_release);
    return variable;
  }

  Variable* find(const void* symbol) {
    const auto found = originals_.find(symbol);
    return found != originals_.end() ? &found->second : nullptr;
  }

  VariableCopy on(int device, Variable& variable) {
    if (variable.is_single()) return describe({&variable, std::nullopt}, variable.original.data());
    if (!first_device_) first_device_ = device;
    variable.keep_initial_bytes();
    if (!uses_original(device, variable) && !variable.copies.contains(device)) {
      make_copies(device, variable);
    }
    return describe({&variable, device}, uses_original(device, variable)
                                             ? variable.original.data()
                                             : variable.copies.at(device));
  }

  std::optional<VariableCopy> containing(const void* address) const {
    auto found = places_.upper_bound(address);
    if (found == places_.begin()) return std::nullopt;
    const auto& [start, place] = *--found;
    const bool is_hosts = !place.device && place.variable->sharing == Sharing::per_device_and_host;
    if (is_hosts || address >= start + place.variable->original.size()) return std::nullopt;
    return describe(place, start);
  }

  /// For each static variable without copies, the device that has used it.
  std::map<const volatile void*, int> sole_users;
  std::vector<bool (*)()> binders;
  static inline constinit std::atomic<std::size_t> binder_count{0};
  static inline constinit std::atomic<bool> any_variables{false};

 private:
  /// An original, which has no device here, or a copy.
  struct Place {
    Variable* variable;
    std::optional<int> device;
  };

  static VariableTable& instance() {
    // Never destroyed: kernels may run during exit.
    static auto* const table = new VariableTable;
    return *table;
  }

  VariableCopy describe(const Place& place, std::byte* start) const {
    const Variable& variable = *place.variable;
    const bool first_devices = !place.device && variable.sharing == Sharing::per_device;
    return {{start, variable.original.size()},
            first_devices ? first_device_ : place.device,
            variable.sharing != Sharing::constant && !variable.is_const,
            variable.sharing == Sharing::managed};
  }

  bool uses_original(int device, const Variable& variable) const {
    return variable.is_single() ||
           (variable.sharing == Sharing::per_device && device == first_device_);
  }

  // Variables that touch are copied side by side, because an address at the seam may be meant as
  // the end of one or as the start of the other.
  void make_copies(int device, const Variable& wanted) {
    const auto joins = [&](const Variable& left, const Variable& right, const Variable& added) {
      return left.end() == right.original.data() && !uses_original(device, added) &&
             !added.copies.contains(device);
    };
    auto first = originals_.find(wanted.original.data());
    auto last = first;
    while (first != originals_.begin() &&
           joins(std::prev(first)->second, first->second, std::prev(first)->second)) {
      --first;
    }
    while (std::next(last) != originals_.end() &&
           joins(last->second, std::next(last)->second, std::next(last)->second)) {
      ++last;
    }
    std::vector<Variable*> run;
    for (auto at = first; at != std::next(last); ++at) run.push_back(&at->second);

    // At the same place in a page, a copy is aligned as its original is.
    constexpr std::size_t page = 4096;
    const std::byte* start = run.front()->original.data();
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % page;
    const std::size_t size = lead + (run.back()->end() - start);
    auto* block = static_cast<std::byte*>(::operator new(size, std::align_val_t{page}));
    std::memset(block, 0, size);
    blocks_.push_back(block);
    for (Variable* variable : run) {
      std::byte* copy = block + lead + (variable->original.data() - start);
      variable->keep_initial_bytes();
      std::ranges::copy(*variable->initial_bytes, copy);
      variable->copies[device] = copy;
      places_[copy] = {variable, device};
    }
    for (Variable* variable : run) {
      if (variable->holds_addresses) relocate(device, *variable);
    }
  }

  /// Turns addresses in or just behind device variables into those of the device's own copies.
  void relocate(int device, const Variable& variable) {
    std::byte* copy = variable.copies.at(device);
    for (std::size_t at = 0; at + sizeof(void*) <= variable.original.size(); at += sizeof(void*)) {
      std::byte* address = nullptr;
      std::memcpy(static_cast<void*>(&address), copy + at, sizeof address);
      auto found = places_.upper_bound(address);
      if (found == places_.begin()) continue;
      const auto [start, place] = *--found;
      if (address > start + place.variable->original.size()) continue;
      address = on(device, *place.variable).bytes.data() + (address - start);
      std::memcpy(copy + at, static_cast<const void*>(&address), sizeof address);
    }
  }

  std::mutex mutex_;
  std::map<const void*, Variable> originals_;
  std::map<std::byte*, Place, std::less<>> places_;
  /// The memory of the copies, which lasts as long as the process.
  std::vector<std::byte*> blocks_;
  std::optional<int> first_device_;
};

}  // namespace

void* device_copy(const volatile void* original, std::size_t size, bool holds_addresses, bool local,
                  bool is_const) noexcept {
  return VariableTable::with([&](VariableTable& table) {
    Variable& variable =
        table.add(original, size, local ? Sharing::per_device_and_host : Sharing::per_device);
    variable.holds_addresses |= holds_addresses;
    variable.is_const = is_const;
    return served_device ? table.on(*served_device, variable).bytes.data()
                         : variable.original.data();
  });
}

void* require_one_device(const volatile void* variable, const char* name) {
  const bool shared =
      in_kernel() && VariableTable::with([&](VariableTable& table) {
        const int device = served_device.value_or(0);
        return table.sole_users.try_emplace(variable, device).first->second != device;
      });
  if (!shared) return const_cast<void*>(variable);
  fail_lane(
      "uses the static variable {}, which another device has used and which has no copies. Mark "
      "its lambda __device__, or declare it __device__ outside the function.",
      name);
}

bool add_single_variable(const volatile void* variable, std::size_t size, bool writable) {
  return VariableTable::with([&](VariableTable& table) {
    table.add(variable, size, writable ? Sharing::managed : Sharing::constant);
    return true;
  });
}

bool add_binder(bool (*binder)()) {
  return VariableTable::with([&](VariableTable& table) {
    table.binders.push_back(binder);
    VariableTable::binder_count = table.binders.size();
    return true;
  });
}

bool begin_binding() noexcept { return true; }

void serve_device(int device) { served_device = device; }

// On a thread that serves no device, binding makes no copy, which would need the size at once.
std::size_t find_variables() {
  const std::size_t files = VariableTable::binder_count;
  bind_variables(files);
  return files;
}

void bind_variables(std::size_t files) {
  for (; files_bound < files; ++files_bound) {
    VariableTable::with([](VariableTable& table) { return table.binders[files_bound]; })();
  }
}

std::optional<VariableCopy> variable_on(int device, const void* symbol) {
  find_variables();
  return VariableTable::with([&](VariableTable& table) -> std::optional<VariableCopy> {
    Variable* variable = table.find(symbol);
    if (variable == nullptr) return std::nullopt;
    return table.on(device, *variable);
  });
}

std::optional<VariableCopy> variable_containing(const void* address) {
  if (!VariableTable::any_variables.load(std::memory_order_acquire)) return std::nullopt;
  return VariableTable::with([&](VariableTable& table) { return table.containing(address); });
}

}  // namespace belfry::hal::executor
