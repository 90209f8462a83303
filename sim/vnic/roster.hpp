// The folder that the processes under one `belfry vnic` share. It stands in for sysfs, and one file
// in it lists their ports.
#pragma once

#include <string>

#include "sim/model/fabric.hpp"
#include "sim/vnic/options.hpp"

namespace belfry::sim::vnic {

/// Names the folder, for libibverbs and for the preloaded library.
constexpr const char* folder_variable = "SYSFS_PATH";

/// Fills an empty folder. Throws if it cannot.
void lay_out_folder(const std::string& folder, const Options& options);

/// A process owns a LID by locking that LID's record, so the kernel tells the others when it dies.
/// A process may have only one of these.
class Roster final : public Directory {
 public:
  /// Takes a LID that no process of the fabric has had.
  explicit Roster(const std::string& folder);
  ~Roster() override;
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;

  [[nodiscard]] Lid lid() const { return lid_; }
  void publish(hal::SharedName port) const;

  [[nodiscard]] hal::SharedName look_up(Lid lid) const override;
  [[nodiscard]] bool is_alive(Lid lid) const override;

 private:
  int file_;
  Lid lid_ = 0;
};

}  // namespace belfry::sim::vnic
