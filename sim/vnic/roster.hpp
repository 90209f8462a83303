// The list of the ports that the processes under one `belfry vnic` have, in a file of its folder.
#pragma once

#include <set>
#include <string>

#include "hal/base/descriptor.hpp"
#include "sim/model/fabric.hpp"

namespace belfry::sim::vnic {

/// A process owns a LID by locking that LID's record, so the kernel tells the others when it dies.
/// A process may have only one of these.
class Roster final : public Directory {
 public:
  static void create(const std::string& folder);
  explicit Roster(const std::string& folder);

  /// Takes a LID that no port of the fabric has had.
  Lid join();
  void publish(Lid lid, hal::SharedName port) const;

  [[nodiscard]] hal::SharedName look_up(Lid lid) const override;
  [[nodiscard]] bool is_alive(Lid lid) const override;

 private:
  hal::Descriptor file_;
  std::set<Lid> own_;
};

}  // namespace belfry::sim::vnic
