#include "sim/vnic/keys.hpp"

#include <utility>

#include "sim/vnic/device.hpp"
#include "sim/vnic/port_tables.hpp"

namespace belfry::sim::vnic {
namespace {

std::size_t pages_of_device_memory(std::uint64_t bytes) {
  if (bytes == 0) refuse(EINVAL, "a piece of device memory has no bytes");
  require_at_most("the size of device memory", bytes, limits::device_memory);
  return hal::round_up(bytes, hal::page_bytes()) / hal::page_bytes();
}

constexpr std::size_t device_memory_block = 64;

}  // namespace

DeviceMemory::DeviceMemory(Device& device, std::shared_ptr<DeviceFile> file, std::uint64_t bytes)
    : device_(&device),
      bytes_(bytes),
      pages_(std::move(file), DeviceFile::device_memory, pages_of_device_memory(bytes)) {
  device.take_device_memory(hal::round_up(bytes, device_memory_block));
}

DeviceMemory::~DeviceMemory() {
  device_->return_device_memory(hal::round_up(bytes_, device_memory_block));
}

Key::Key(Device& device, Setup setup)
    : device_(&device), entry_(device.port().add_key(setup.region, setup.domain->number)) {
  if (entry_ == nullptr) refuse(ENOMEM, "all {} keys are in use", PortState::max_keys);
  change(std::move(setup));
}

Key::~Key() {
  if (TraceHooks* trace = device_->recorder()) trace->key_removed(value());
  entry_->key = 0;
}

void Key::change(Setup setup) {
  setup_ = std::move(setup);
  const hal::Region& region = entry_->region = setup_.region;
  entry_->domain = setup_.domain->number;
  if (TraceHooks* trace = device_->recorder())
    trace->key_set(value(), region.address, region.bytes.size(), region.access, entry_->domain);
}

void Key::revoke_remote_access() {
  Setup revoked = setup_;
  revoked.region.access = {.local_write = setup_.region.access.local_write};
  change(std::move(revoked));
}

KeyOfKeys::KeyOfKeys(Device& device, std::shared_ptr<Domain> domain, IndirectKey key)
    : port_(&device.port()), domain_(std::move(domain)) {
  key.domain = domain_->number;
  key_ = port_->add_indirect_key(std::move(key));
  if (key_ == nullptr) refuse(ENOMEM, "all {} keys are in use", PortState::max_keys);
}

void KeyOfKeys::revoke_remote_access() {
  key_->access = {.local_write = key_->access.local_write};
  port_->note_change(*key_);
}

}  // namespace belfry::sim::vnic
