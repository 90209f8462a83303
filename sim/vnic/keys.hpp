// The objects that WQEs name by a key, and the device's own memory.
#pragma once

#include <cstdint>
#include <memory>

#include "sim/vnic/device_file.hpp"
#include "sim/vnic/objects.hpp"

namespace belfry::sim::vnic {

class DeviceMemory final : public Object {
 public:
  static constexpr const char* kind = "piece of device memory";

  DeviceMemory(Device& device, std::shared_ptr<DeviceFile> file, std::uint64_t bytes);
  ~DeviceMemory() override;

  [[nodiscard]] std::span<std::byte> bytes() const { return pages_.bytes().first(bytes_); }
  /// What software gives mmap().
  [[nodiscard]] std::uint16_t page_index() const {
    return static_cast<std::uint16_t>(pages_.first() - DeviceFile::device_memory.first);
  }

 private:
  Device* device_;
  std::uint64_t bytes_;
  DeviceFile::Pages pages_;
};

/// A memory region.
class Key final : public Object {
 public:
  static constexpr const char* kind = "memory region";

  struct Setup {
    std::shared_ptr<Domain> domain;
    std::shared_ptr<Object> memory;  ///< A Pin or DeviceMemory.
    hal::Region region;
  };

  Key(Device& device, Setup setup);
  ~Key() override;

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] std::uint32_t value() const { return entry_->key; }
  /// It keeps its value.
  void change(Setup setup);
  void revoke_remote_access() override;

 private:
  Device* device_;
  Setup setup_;
  KeyEntry* entry_;
};

/// A memory window, or an indirect key that DEVX has made.
class KeyOfKeys final : public Object {
 public:
  static constexpr const char* kind = "memory window";

  KeyOfKeys(Device& device, std::shared_ptr<Domain> domain, IndirectKey key);
  ~KeyOfKeys() override { port_->remove_indirect_key(*key_); }

  [[nodiscard]] std::uint32_t value() const { return key_->key; }
  void revoke_remote_access() override;

 private:
  Port* port_;
  std::shared_ptr<Domain> domain_;
  IndirectKey* key_;
};

}  // namespace belfry::sim::vnic
