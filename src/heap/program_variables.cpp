#include "src/heap/program_variables.hpp"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

#include "src/gather.hpp"
#include "src/nic_addresses.hpp"

namespace belfry {
namespace {

/// The executable in memory. The loader makes the start of its data read-only once it is relocated.
struct Image {
  std::uintptr_t start = UINTPTR_MAX;
  std::uintptr_t writable = UINTPTR_MAX;
  std::uintptr_t end = 0;
};

int read_image(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  Image& image = *static_cast<Image*>(result);
  std::uintptr_t protected_end = 0;
  for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t start = object->dlpi_addr + header.p_vaddr;
    if (header.p_type == PT_GNU_RELRO) protected_end = start + header.p_memsz;
    if (header.p_type != PT_LOAD) continue;
    image.start = std::min(image.start, start);
    image.end = std::max(image.end, start + header.p_memsz);
    if ((header.p_flags & PF_W) != 0) image.writable = std::min(image.writable, start);
  }
  image.writable = std::min(std::max(image.writable, protected_end), image.end);
  return 1;  // The first object is the executable.
}

}  // namespace

ProgramVariables::ProgramVariables(hal::Nic& nic, Bootstrap& bootstrap) {
  Image image;
  dl_iterate_phdr(read_image, &image);
  const Placement placement = bootstrap.placement();

  const auto add = [&](std::uintptr_t start, std::uintptr_t end, bool read_only) {
    Part& part = parts_.emplace_back();
    detail::Region& region = part.region;
    region.base = reinterpret_cast<std::byte*>(start);  // NOLINT(performance-no-int-to-ptr)
    region.size = end - start;
    region.address = nic_addresses::variables + (start - image.start);
    region.chunk_shift = detail::Region::whole;
    region.processor_atomics = placement.size == 1;
    region.read_only = read_only;
    part.registration = nic.register_memory(
        {.bytes = {region.base, region.size},
         .address = region.address,
         .access = read_only ? hal::Access{.remote_read = true} : hal::Access::all()});
    part.local_key = hal::mlx5::Be32(part.registration->local_key());
    part.remote_keys = gather(bootstrap, hal::mlx5::Be32(part.registration->remote_key()));
    part.copies.assign(placement.size, nullptr);
    part.copies[placement.rank] = region.base;
  };
  add(image.writable, image.end, /*read_only=*/false);
  add(image.start, image.writable, /*read_only=*/true);
}

std::vector<RegionPlan> ProgramVariables::plans() const {
  std::vector<RegionPlan> all;
  all.reserve(parts_.size());
  for (const Part& part : parts_) {
    all.push_back({part.region, 1, {&part.local_key, 1}, part.remote_keys, part.copies});
  }
  return all;
}

}  // namespace belfry
