#include "sim/check/memory_map.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace belfry::sim::check {
namespace {

using Space = Place::Space;

std::string range(std::uint64_t first, std::uint64_t bytes) {
  return bytes == 1 ? fmt::format("byte {}", first)
                    : fmt::format("bytes {} to {}", first, first + bytes - 1);
}

}  // namespace

MemoryMap::Process& MemoryMap::process_of(std::uint32_t pe) {
  if (pe >= processes_.size()) processes_.resize(pe + 1);
  return processes_[pe];
}

void MemoryMap::add_process(const Event& event, std::string executable) {
  process_of(event.pe) = {std::move(executable), event.a, event.b, event.c};
}

void MemoryMap::add_heap(const Event& event) {
  process_of(static_cast<std::uint32_t>(event.c));
  Process& process = process_of(event.pe);
  std::erase_if(process.heaps, [&](const Heap& heap) { return heap.owner == event.c; });
  if (event.c == event.pe) {
    // The process has started or finished a job.
    process.buffers.clear();
    process.buffers_registered = 0;
  }
  process.heaps.push_back({event.a, event.b, static_cast<std::uint32_t>(event.c)});
}

void MemoryMap::allocate(const Place& place, std::uint64_t bytes, const Origin& origin) {
  auto& allocations = process_of(place.pe).allocations;
  const auto* before = nearest(process_of(place.pe), place.offset);
  const bool overlaps = before != nullptr && before->first + before->second.bytes > place.offset;
  allocations.erase(allocations.lower_bound(overlaps ? before->first : place.offset),
                    allocations.lower_bound(place.offset + bytes));
  allocations[place.offset] = {bytes, origin};
}

std::uint64_t MemoryMap::free(const Place& place, const Origin& origin) {
  auto& allocations = process_of(place.pe).allocations;
  const auto found = allocations.find(place.offset);
  if (place.space != Space::heap || found == allocations.end()) return 0;
  found->second.freed = origin;
  std::erase_if(process_of(place.pe).buffers,
                [&](const Import& buffer) { return buffer.original == place; });
  return found->second.bytes;
}

void MemoryMap::register_buffer(std::uint64_t address, std::uint64_t bytes, const Origin& origin) {
  Process& process = process_of(origin.who.pe);
  // Its words stay aligned.
  const Place place{origin.who.pe, Space::heap,
                    ++process.buffers_registered * buffer_spacing + address % sizeof address};
  process.buffers.push_back({address, bytes, place});
  allocate(place, bytes, origin);
}

void MemoryMap::note_storage(const hal::Storage& storage, const Origin& origin) {
  using enum hal::Storage::Kind;
  Process& process = process_of(origin.who.pe);
  const auto base = reinterpret_cast<std::uintptr_t>(storage.base);
  if (storage.kind == exported) {
    exports_.insert_or_assign(storage.handle, place_of(origin.who.pe, base));
  } else if (storage.kind == gpu_heaps) {
    for (Heap& heap : process.heaps) heap.gpu_only = true;
  } else if (storage.kind == imported) {
    if (const auto original = exports_.find(storage.handle); original != exports_.end())
      process.imports.push_back({base, storage.bytes, original->second});
  } else if (storage.kind == freed) {
    std::erase_if(process.imports, [&](const Import& import) { return import.base == base; });
    const auto found = process.stored.upper_bound(base);
    if (found == process.stored.end() || found->second.storage.base != storage.base) return;
    // A checked PE never uses an allocation's addresses again.
    if (found->second.storage.kind == allocated) {
      found->second.freed = origin;
    } else {
      process.stored.erase(found);
    }
  } else {
    process.stored.insert_or_assign(base + storage.room, Stored{storage, origin});
  }
}

const MemoryMap::Stored* MemoryMap::storage_at(const Place& place) const {
  if (place.space != Space::other) return nullptr;
  const auto& stored = processes_.at(place.pe).stored;
  const auto found = stored.upper_bound(place.offset);
  return found != stored.end() && found->first - found->second.storage.room <= place.offset
             ? &found->second
             : nullptr;
}

Place MemoryMap::place_of(std::uint32_t pe, std::uint64_t address) const {
  const Process& process = processes_.at(pe);
  for (const Heap& heap : process.heaps) {
    if (address - heap.base < heap.bytes) return {heap.owner, Space::heap, address - heap.base};
  }
  for (const Import& buffer : process.buffers) {
    if (address - buffer.base < buffer.bytes) return buffer.original + (address - buffer.base);
  }
  if (address >= process.start && address < process.end)
    return {pe, Space::variables, address - process.bias};
  for (const Import& import : process.imports) {
    if (address - import.base < import.bytes) return import.original + (address - import.base);
  }
  return {pe, Space::other, address};
}

const std::pair<const std::uint64_t, MemoryMap::Allocation>* MemoryMap::nearest(
    const Process& process, std::uint64_t offset) {
  const auto after = process.allocations.upper_bound(offset);
  return after == process.allocations.begin() ? nullptr : &*std::prev(after);
}

bool MemoryMap::require_symmetric(const Place& place, std::uint64_t bytes, const Origin& origin,
                                  const char* verb) {
  const Process& process = processes_.at(origin.who.pe);
  std::string summary = "an access runs outside its symmetric object";
  std::string remedy =
      "keep the offset and the count within the object; counts are in elements, except for the mem "
      "forms";
  const Allocation* freed = nullptr;
  if (place.space == Space::heap) {
    const auto* found = nearest(process, place.offset);
    const bool starts_inside =
        found != nullptr && place.offset - found->first < found->second.bytes;
    if (starts_inside && found->second.freed) {
      freed = &found->second;
      summary = "an access is to symmetric memory that has been freed";
      remedy = "free it after its last use";
    } else if (starts_inside && bytes <= found->first + found->second.bytes - place.offset) {
      return true;
    }
  } else if (place.space == Space::variables && !origin.who.block) {
    const auto variable = findings_->sources().variable_at(process.executable, place.offset);
    if (!variable || bytes <= variable->address + variable->bytes - place.offset) return true;
  } else {
    summary = "a remote address is not symmetric";
    remedy = origin.who.block ? "use memory from the symmetric heap"
                              : "use the symmetric heap, or a global or static variable";
  }
  if (!findings_->is_new(origin.site)) return false;
  Finding finding{Finding::Class::bad_target,
                  summary,
                  {findings_->part(origin, fmt::format("{} {} bytes", verb, bytes))},
                  describe(place.on(static_cast<int>(origin.who.pe)), bytes),
                  remedy};
  if (freed != nullptr) finding.memory += ", freed at " + findings_->place_of(*freed->freed);
  findings_->add(std::move(finding));
  return false;
}

bool MemoryMap::require_allocated(const Place& place, std::uint64_t bytes, const Origin& origin,
                                  const char* verb) {
  if (place.space == Space::heap) return require_symmetric(place, bytes, origin, verb);
  const Stored* found = storage_at(place);
  if (found == nullptr) return true;
  const std::uint64_t end =
      place.offset - reinterpret_cast<std::uintptr_t>(found->storage.base) + bytes;
  if (!found->freed && end <= found->storage.bytes) return true;
  if (!findings_->is_new(origin.site)) return false;
  Finding finding{
      Finding::Class::bad_target,
      found->freed ? "an access is to memory that has been freed"
                   : "an access runs off the end of its memory",
      {findings_->part(origin, fmt::format("{} {} bytes", verb, bytes))},
      describe(place, bytes),
      found->freed ? "free it after its last use" : "keep the index within the allocation"};
  if (found->freed) finding.memory += ", freed at " + findings_->place_of(*found->freed);
  findings_->add(std::move(finding));
  return false;
}

bool MemoryMap::require_reachable(std::uint64_t address, std::uint64_t bytes, const Origin& origin,
                                  const char* verb) {
  if (origin.who.block) return true;
  const bool on_heap = std::ranges::any_of(
      processes_.at(origin.who.pe).heaps,
      [&](const Heap& heap) { return heap.gpu_only && address - heap.base < heap.bytes; });
  const Place place = place_of(origin.who.pe, address);
  const Stored* found = storage_at(place);
  if (!on_heap && (found == nullptr || !found->storage.gpu_only)) return true;
  if (!findings_->is_new(origin.site)) return false;
  findings_->add({Finding::Class::bad_target,
                  "a host thread accesses GPU memory, which crashes on NVIDIA's GPUs",
                  {findings_->part(origin, fmt::format("{} {} bytes", verb, bytes))},
                  describe(place, bytes),
                  on_heap ? "copy it with cudaMemcpy, or use a put or a get"
                          : "copy it with cudaMemcpy, or allocate it with cudaMallocManaged"});
  return false;
}

std::string MemoryMap::describe(const Place& place, std::uint64_t bytes) {
  if (const Stored* found = storage_at(place)) {
    const hal::Storage& storage = found->storage;
    const bool is_shared = storage.kind == hal::Storage::Kind::shared;
    return fmt::format("on PE {}, {} of the {} bytes {} at {}", place.pe,
                       range(place.offset - reinterpret_cast<std::uintptr_t>(storage.base), bytes),
                       storage.bytes, is_shared ? "of __shared__ memory declared" : "allocated",
                       findings_->place_of(found->made));
  }
  const Process& process = process_of(place.pe);
  if (place.space == Space::heap) {
    const auto* found = nearest(process, place.offset);
    if (found == nullptr)
      return fmt::format("{} of PE {}'s heap, before its first allocation",
                         range(place.offset, bytes), place.pe);
    return fmt::format("on PE {}, {} of the {} bytes {} at {}", place.pe,
                       range(place.offset - found->first, bytes), found->second.bytes,
                       buffer_number(place.offset) == 0 ? "allocated" : "registered",
                       findings_->place_of(found->second.made));
  }
  if (place.space == Space::variables) {
    if (const auto variable = findings_->sources().variable_at(process.executable, place.offset)) {
      return fmt::format("on PE {}, {} of the {} bytes of `{}`", place.pe,
                         range(place.offset - variable->address, bytes), variable->bytes,
                         variable->name);
    }
  }
  return fmt::format("on PE {}, {} bytes of {} memory at {:#x}", place.pe, bytes,
                     place.space == Space::other ? "private" : "static", place.offset);
}

}  // namespace belfry::sim::check
