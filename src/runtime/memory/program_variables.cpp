#include "src/runtime/memory/program_variables.hpp"

#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include <belfry/hal/base/error.hpp>

#include "src/bootstrap/gather.hpp"
#include "src/runtime/memory/nic_addresses.hpp"

namespace belfry {
namespace {

/// A part of the executable in which every page is mapped, since a device pins them all.
struct Stretch {
  std::uintptr_t start;
  std::uintptr_t end;
  bool read_only;
};

/// In ascending order. The loader makes the start of the data read-only once it is relocated.
std::vector<Stretch> read_executable() {
  dl_phdr_info executable{};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
        *static_cast<dl_phdr_info*>(result) = *object;
        return 1;  // The first object is the executable.
      },
      &executable);
  const std::span headers(executable.dlpi_phdr, executable.dlpi_phnum);
  std::uintptr_t protected_end = 0;
  for (const auto& header : headers) {
    if (header.p_type != PT_GNU_RELRO) continue;
    protected_end = executable.dlpi_addr + header.p_vaddr + header.p_memsz;
  }

  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  std::vector<Stretch> stretches;
  const auto add = [&](std::uintptr_t start, std::uintptr_t end, bool read_only) {
    if (start == end) return;
    if (!stretches.empty() && stretches.back().read_only == read_only &&
        start / page * page <= hal::round_up(stretches.back().end, page)) {
      stretches.back().end = end;
    } else {
      stretches.push_back({start, end, read_only});
    }
  };
  for (const auto& header : headers) {
    if (header.p_type != PT_LOAD) continue;
    const std::uintptr_t start = executable.dlpi_addr + header.p_vaddr;
    const std::uintptr_t end = start + header.p_memsz;
    const std::uintptr_t writable =
        (header.p_flags & PF_W) != 0 ? std::clamp(protected_end, start, end) : end;
    add(start, writable, /*read_only=*/true);
    add(writable, end, /*read_only=*/false);
  }
  return stretches;
}

}  // namespace

ProgramVariables::ProgramVariables(hal::Nic& nic, Bootstrap& bootstrap) {
  std::vector<Stretch> stretches = read_executable();
  if (stretches.size() > max_parts) {
    throw Error(fmt::format("the executable is in {} separate parts; link it into at most {}",
                            stretches.size(), max_parts));
  }
  const std::uintptr_t first_page = stretches.at(0).start / hal::page_bytes() * hal::page_bytes();
  // Variables have the first claim on the memlock limit.
  std::ranges::sort(stretches, {}, [](const Stretch& stretch) {
    return std::pair(stretch.read_only, stretch.start);
  });
  const Placement placement = bootstrap.placement();

  std::array<hal::Mkey, max_parts> keys{};
  for (const Stretch& stretch : stretches) {
    Part& part = parts_.emplace_back();
    detail::Region& region = part.region;
    region.base = reinterpret_cast<std::byte*>(stretch.start);
    region.size = stretch.end - stretch.start;
    region.address = nic_addresses::variables + (stretch.start - first_page);
    region.chunk_shift = detail::Region::whole;
    region.processor_atomics = placement.size == 1;
    region.read_only = stretch.read_only;
    part.registration = nic.register_memory(
        {.bytes = {region.base, region.size},
         .address = region.address,
         .access = stretch.read_only ? hal::Access{.remote_read = true} : hal::Access::all(),
         .may_be_staged = true});
    part.lkey = hal::Mkey(part.registration->lkey());
    keys.at(parts_.size() - 1) = hal::Mkey(part.registration->rkey());
    part.copies.assign(placement.size, nullptr);
    part.copies[placement.rank] = region.base;
  }
  for (const auto& theirs : gather(bootstrap, keys)) {
    for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i].rkeys.push_back(theirs.at(i));
  }
}

std::vector<RegionPlan> ProgramVariables::plans() const {
  std::vector<RegionPlan> all;
  all.reserve(parts_.size());
  for (const Part& part : parts_) {
    all.push_back({part.region, 1, {&part.lkey, 1}, part.rkeys, part.copies});
  }
  return all;
}

}  // namespace belfry
