// Passes an open file to other processes. Opening /proc/PID/fd/N would not do for a device's file,
// since that opens the device anew.
#pragma once

#include <array>
#include <memory>

#include "hal/base/descriptor.hpp"
#include "hal/base/scheduler.hpp"

namespace belfry::hal {

/// While it lives, any process of this user on this host can fetch its descriptor.
class DescriptorServer {
 public:
  /// That of an abstract Unix socket, so nothing can be left behind. Linux chooses it.
  using Name = std::array<char, 5>;

  explicit DescriptorServer(Descriptor served);
  ~DescriptorServer();
  DescriptorServer(const DescriptorServer&) = delete;
  DescriptorServer& operator=(const DescriptorServer&) = delete;

  [[nodiscard]] const Name& name() const { return name_; }
  /// Throws Error if no server of this user has the name.
  static Descriptor fetch(const Name& name);

 private:
  void serve() const;

  Descriptor served_;
  Descriptor listener_;
  Name name_{};
  std::unique_ptr<TaskHandle> thread_;
};

}  // namespace belfry::hal
