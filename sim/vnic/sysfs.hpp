// The folder that the processes under one `belfry vnic` share. It has the devices' part of /sys at
// its top, and stands in for /dev/infiniband with its folder `dev`.
#pragma once

#include <sys/sysmacros.h>

#include <cstdint>
#include <string>

#include "sim/vnic/options.hpp"

namespace belfry::sim::vnic {

/// Names the folder, for libibverbs and for the preloaded library.
constexpr const char* folder_variable = "SYSFS_PATH";

/// The devices' PCI domain. No host has it, so a path in /sys that names it is one of ours.
constexpr const char* pci_domain = "be1f:";

inline dev_t verbs_device_number(std::uint32_t device) { return makedev(231, 192 + device); }
inline dev_t rdma_cm_device_number() { return makedev(10, 58); }

/// Fills an empty folder. Each device lies next to one of the GPUs that `host_sysfs` lists, in the
/// order of their addresses, while there are any left. Throws if it cannot.
void lay_out_folder(const std::string& folder, const Options& options,
                    const std::string& host_sysfs = "/sys");

}  // namespace belfry::sim::vnic
