// The device's commands as bytes, with no preloading, so that sanitizers see them.
#include <doctest/doctest.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <vector>

#include "sim/vnic/commands.hpp"
#include "sim/vnic/sysfs.hpp"

namespace belfry::sim::vnic {
namespace {

/// Addresses are offsets into it.
class Arena final : public UserMemory {
 public:
  std::span<std::byte> reach(std::uint64_t address, std::uint64_t bytes) override {
    if (address > memory_.size() || bytes > memory_.size() - address)
      refuse(EFAULT, "outside the arena");
    return {memory_.data() + address, bytes};
  }
  Pinned pin(std::uint64_t address, std::uint64_t bytes, bool /*writable*/) override {
    return {reach(address, bytes)};
  }

 private:
  hal::Mapping memory_ = hal::Mapping::create(1 << 16, /*shared=*/false);
};

class Nobody final : public Directory {
 public:
  [[nodiscard]] hal::SharedName look_up(Lid /*lid*/) const override { return {}; }
  [[nodiscard]] bool is_alive(Lid /*lid*/) const override { return false; }
};

struct Kernel {
  using Words = std::vector<std::uint32_t>;

  /// Gives errno. Replies go to wherever the first two words say.
  int write(std::uint32_t command, Words words, std::uint32_t out_words = 128) {
    words.insert(words.begin(),
                 {command, static_cast<std::uint32_t>(words.size() + 2) | out_words << 16});
    return error_of([&] { run_write(context, std::as_bytes(std::span(words))); });
  }

  void set_up() {
    REQUIRE(write(IB_USER_VERBS_CMD_GET_CONTEXT,
                  {0, 0, 16, 4, MLX5_IB_ALLOC_UCTX_DEVX, 0, 1, 0, MLX5_LIB_CAP_DYN_UAR, 0}) == 0);
    close(read_padded<int>(arena.reach(0, 4)));
  }

  template <class Body>
  static int error_of(Body body) {
    try {
      body();
      return 0;
    } catch (const Refused& refused) {
      return refused.code();
    }
  }

  Arena arena;
  Nobody nobody;
  Device device{{}, 1, nobody, arena};
  Context& context = device.open();
};

TEST_CASE("a command is refused if it is early, short, unknown or has nowhere to reply") {
  Kernel kernel;
  CHECK(kernel.write(IB_USER_VERBS_CMD_ALLOC_PD, {0, 0}) == EINVAL);
  kernel.set_up();
  CHECK(kernel.write(IB_USER_VERBS_CMD_ALLOC_PD, {0}) == ENOSPC);
  CHECK(kernel.write(IB_USER_VERBS_CMD_ALLOC_PD, {0, 0}, 0) == ENOSPC);
  CHECK(kernel.write(IB_USER_VERBS_CMD_ALLOC_PD, {0, 1}) == EFAULT);
  CHECK(kernel.write(IB_USER_VERBS_CMD_ATTACH_MCAST, {0, 0}) == EOPNOTSUPP);
  CHECK(kernel.write(IB_USER_VERBS_CMD_DEALLOC_PD, {1}) == EINVAL);
  CHECK(kernel.write(IB_USER_VERBS_CMD_ALLOC_PD, {0, 0}) == 0);
  CHECK(kernel.write(IB_USER_VERBS_CMD_DEREG_MR, {1}) == EINVAL);
  CHECK(kernel.write(IB_USER_VERBS_CMD_DEALLOC_PD, {1}) == 0);
}

TEST_CASE("a process's devices share its memlock limit") {
  Arena arena;
  const Nobody nobody;
  Options options;
  options.memlock = hal::page_bytes();
  Device one(options, 1, nobody, arena);
  Device other(options, 2, nobody, arena, 1);
  const auto pin_other = [&] { const Pin pin(other, {0, 8}, true); };
  {
    const Pin held(one, {0, 8}, true);
    CHECK(Kernel::error_of(pin_other) == ENOMEM);
  }
  CHECK(Kernel::error_of(pin_other) == 0);
}

TEST_CASE("each device lies behind the same bridge as a GPU, while there are GPUs") {
  namespace fs = std::filesystem;
  std::string top = fs::canonical(fs::temp_directory_path()) / "belfry-sysfs-XXXXXX";
  REQUIRE(mkdtemp(top.data()) != nullptr);
  const fs::path host = top + "/host";
  const fs::path folder = top + "/fabric";
  const std::string bridge = "devices/pci0000:80/0000:80:01.0";
  const fs::path gpu = host / bridge / "0000:81:00.0";
  for (const fs::path& made : {gpu, folder, host / "bus/pci/devices"}) fs::create_directories(made);
  fs::create_symlink(gpu, host / "bus/pci/devices/0000:81:00.0");
  for (const auto& [name, text] :
       {std::pair{"vendor", "0x10de"}, {"class", "0x030200"}, {"numa_node", "1"}})
    std::ofstream(gpu / name) << text << '\n';

  Options options;
  options.devices = 2;
  lay_out_folder(folder, options, host);
  const fs::path devices = folder / "class/infiniband";
  CHECK(fs::canonical(devices / "mlx5_0/device") == folder / bridge / "be1f:00:00.0");
  CHECK(fs::canonical(devices / "mlx5_1/device") == folder / "devices/pcibe1f:01/be1f:01:00.0");
  CHECK(std::ifstream(devices / "mlx5_0/device/numa_node").get() == '1');
  fs::remove_all(top);
}

TEST_CASE("random commands are either carried out or refused") {
  std::mt19937 random(7);
  const auto word = [&] {
    constexpr std::array<std::uint32_t, 12> likely{0, 0, 0, 0, 0, 0, 1, 1, 2, 64, 4096, ~0U};
    return random() % 16 == 0 ? static_cast<std::uint32_t>(random())
                              : likely.at(random() % likely.size());
  };
  std::set<std::uint32_t> carried_out;
  int ioctls_carried_out = 0;
  for (int round = 0; round < 20; ++round) {
    Kernel kernel;
    kernel.set_up();
    REQUIRE(kernel.write(IB_USER_VERBS_CMD_ALLOC_PD, {0, 0}) == 0);
    REQUIRE(kernel.write(IB_USER_VERBS_CMD_REG_MR, {0, 0, 0, 0, 64, 0, 0, 0, 1, 0}) == 0);
    for (int i = 0; i < 2000; ++i) {
      // Channels are left out, because each would leave the test a descriptor.
      const auto command = static_cast<std::uint32_t>(random() % 40);
      Kernel::Words words(random() % 36);
      std::ranges::generate(words, word);
      if (command != IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL && kernel.write(command, words) == 0)
        carried_out.insert(command);

      const auto count = static_cast<std::uint32_t>(random() % 6);
      const auto driver_id = [&](std::uint32_t range) {
        return 0x1000 + static_cast<std::uint32_t>(random() % range);
      };
      words = {
          static_cast<std::uint32_t>(sizeof(ib_uverbs_ioctl_hdr) + count * sizeof(ib_uverbs_attr)) |
              driver_id(3) << 16,
          driver_id(4) | count << 16,
          0,
          0,
          0,
          0};
      for (std::uint32_t id = 0; id < count; ++id)
        words.insert(words.end(), {(0x1000 + id) | 4U << random() % 8 << 16, 0, word(), 0});
      ioctls_carried_out += Kernel::error_of([&] {
                              run_ioctl(kernel.context, std::as_writable_bytes(std::span(words)));
                            }) == 0;
      kernel.device.step();
    }
  }
  CHECK(carried_out.contains(IB_USER_VERBS_CMD_DEREG_MR));
  CHECK(carried_out.contains(IB_USER_VERBS_CMD_CREATE_SRQ));
  CHECK(ioctls_carried_out > 0);
}

}  // namespace
}  // namespace belfry::sim::vnic
