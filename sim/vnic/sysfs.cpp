#include "sim/vnic/sysfs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include <belfry/hal/base/error.hpp>

#include "sim/vnic/port_tables.hpp"
#include "sim/vnic/roster.hpp"

namespace belfry::sim::vnic {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file) >> std::ws, line);
  return line;
}

void write_line(const fs::path& file, const std::string& line) {
  fs::create_directories(file.parent_path());
  if (!(std::ofstream(file) << line << '\n').flush())
    throw Error(fmt::format("cannot write {}", file.string()));
}

void link_to(const fs::path& link, const fs::path& target) {
  fs::create_directories(link.parent_path());
  fs::create_symlink(target.lexically_relative(link.parent_path()), link);
}

std::string number_text(dev_t number) { return fmt::format("{}:{}", major(number), minor(number)); }

/// Their folders, below /sys/devices.
std::vector<fs::path> host_gpus(const fs::path& sysfs) {
  std::vector<fs::path> gpus;
  std::error_code none;
  for (const fs::path& device : fs::directory_iterator(sysfs / "bus/pci/devices", none)) {
    const std::string vendor = first_line(device / "vendor");
    const std::string kind = first_line(device / "class");
    // NVIDIA's and AMD's display controllers and accelerators.
    if ((vendor == "0x10de" || vendor == "0x1002") &&
        (kind.starts_with("0x03") || kind.starts_with("0x12")))
      gpus.push_back(fs::weakly_canonical(device));
  }
  std::ranges::sort(gpus, {}, &fs::path::filename);
  return gpus;
}

/// `neighbour` is the folder of the PCI device whose processors and memory are nearest, if any.
void lay_out_pci(const fs::path& pci, const Options& options, const fs::path& neighbour,
                 const fs::path& host_sysfs) {
  const std::string kind = options.roce ? "00" : "07";
  write_line(pci / "vendor", "0x15b3");
  write_line(pci / "device", "0x101b");
  write_line(pci / "subsystem_vendor", "0x15b3");
  write_line(pci / "subsystem_device", "0x0007");
  write_line(pci / "class", fmt::format("0x02{}00", kind));
  write_line(pci / "modalias",
             fmt::format("pci:v000015B3d0000101Bsv000015B3sd00000007bc02sc{}i00", kind));
  for (const std::string when : {"max", "current"}) {
    write_line(pci / (when + "_link_speed"), "16.0 GT/s PCIe");
    write_line(pci / (when + "_link_width"), "16");
  }
  const auto inherit = [&](const char* name, const std::string& otherwise) {
    const std::string line = neighbour.empty() ? "" : first_line(neighbour / name);
    if (!line.empty() || !otherwise.empty())
      write_line(pci / name, line.empty() ? otherwise : line);
  };
  inherit("numa_node", "-1");
  inherit("local_cpus", "");
  inherit("local_cpulist", first_line(host_sysfs / "devices/system/cpu/online"));
  fs::create_directories(pci / "net/lo");
}

void lay_out_port(const fs::path& port, const Options& options) {
  write_line(port / "link_layer", options.roce ? "Ethernet" : "InfiniBand");
  write_line(port / "rate", "100 Gb/sec (4X EDR)");
  for (std::uint32_t index = 0; const auto key = pkey_at(options, index); ++index)
    write_line(port / "pkeys" / std::to_string(index), fmt::format("{:#06x}", *key));
  // Each process has GIDs of its own, which only a query gives. Their types are the same for all.
  for (std::uint32_t index = 0; const auto entry = gid_at(options, 1, index); ++index) {
    write_line(port / "gid_attrs/types" / std::to_string(index),
               entry->type == GidType::roce_v2 ? "RoCE v2" : "IB/RoCE v1");
    if (options.roce) write_line(port / "gid_attrs/ndevs" / std::to_string(index), "lo");
  }
}

void lay_out_device(const fs::path& top, const fs::path& pci, std::uint32_t index,
                    const Options& options) {
  const std::string name = fmt::format("mlx5_{}", index);
  const fs::path device = pci / "infiniband" / name;
  const std::uint64_t guid = node_guid(index);
  for (const char* file : {"node_guid", "sys_image_guid"}) {
    write_line(device / file, fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", guid >> 48,
                                          guid >> 32 & 0xffff, guid >> 16 & 0xffff, guid & 0xffff));
  }
  write_line(device / "board_id", "BELFRY_VNIC");
  write_line(device / "node_type", "1: CA");
  lay_out_port(device / "ports" / std::to_string(only_port), options);
  link_to(device / "device", pci);
  link_to(top / "class/infiniband" / name, device);

  const std::string file = fmt::format("uverbs{}", index);
  const fs::path verbs = pci / "infiniband_verbs" / file;
  write_line(verbs / "abi_version", "1");
  write_line(verbs / "ibdev", name);
  write_line(verbs / "dev", number_text(verbs_device_number(index)));
  link_to(verbs / "device", pci);
  link_to(top / "class/infiniband_verbs" / file, verbs);
  fs::create_symlink("/dev/null", top / "dev" / file);
}

}  // namespace

void lay_out_folder(const std::string& folder, const Options& options,
                    const std::string& host_sysfs) {
  const fs::path top = folder;
  fs::create_directory(top / "dev");
  fs::create_directory(top / "rdma_cm");
  fs::create_directories(top / "bus/pci/drivers/mlx5_core");
  for (const char* file : {"rdma_cm", "fault"}) fs::create_symlink("/dev/null", top / "dev" / file);
  write_line(top / "class/infiniband_verbs/abi_version", "6");
  write_line(top / "class/misc/rdma_cm/abi_version", "4");
  write_line(top / "class/misc/rdma_cm/dev", number_text(rdma_cm_device_number()));
  if (options.gpu_memory) {
    write_line(top / "module/nvidia_peermem/version", "1.0");
    write_line(top / "kernel/mm/memory_peers/nv_mem/version", "1.0");
  }

  const std::vector<fs::path> gpus = host_gpus(host_sysfs);
  for (std::uint32_t index = 0; index < options.devices; ++index) {
    const std::string bus = fmt::format("{}{:02x}", pci_domain, index);
    const fs::path gpu = index < gpus.size() ? gpus[index] : fs::path();
    const fs::path bridge =
        gpu.empty() ? top / "devices" / ("pci" + bus)
                    : top / gpu.parent_path().lexically_relative(fs::weakly_canonical(host_sysfs));
    const fs::path pci = bridge / (bus + ":00.0");
    lay_out_pci(pci, options, gpu, host_sysfs);
    fs::create_directories(bridge / "pci_bus" / bus);
    link_to(top / "class/pci_bus" / bus, bridge / "pci_bus" / bus);
    link_to(top / "bus/pci/devices" / pci.filename(), pci);
    link_to(pci / "driver", top / "bus/pci/drivers/mlx5_core");
    lay_out_device(top, pci, index, options);
  }
  Roster::create(folder);
}

}  // namespace belfry::sim::vnic
