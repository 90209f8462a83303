// The virtual device carries out or refuses any commands, in any order, and keeps to the memory
// that it has been given. It is alone on its fabric, and its only descriptors are its own.
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <memory>

#include "sim/vnic/cm/manager.hpp"
#include "sim/vnic/commands.hpp"
#include "sim/vnic/uar.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/fuzz/vnic_script.hpp"

namespace belfry::fuzz {
namespace {

using namespace sim::vnic;

class Arena final : public UserMemory {
 public:
  std::span<std::byte> reach(std::uint64_t address, std::uint64_t bytes) override {
    if (bytes == 0) return {};
    if (address > vnic_memory_bytes || bytes > vnic_memory_bytes - address)
      refuse(EFAULT, "outside the arena");
    return std::span(memory_->bytes).subspan(address, bytes);
  }
  Pinned pin(std::uint64_t address, std::uint64_t bytes, bool /*writable*/) override {
    return {reach(address, bytes)};
  }

 private:
  /// On the heap, where the address sanitizer guards both ends.
  struct alignas(hal::largest_page_bytes) Memory {
    std::array<std::byte, vnic_memory_bytes> bytes;
  };
  std::unique_ptr<Memory> memory_ = std::make_unique<Memory>();
};

class Alone final : public sim::Directory {
 public:
  [[nodiscard]] hal::SharedName look_up(sim::Lid /*lid*/) const override { return {}; }
  [[nodiscard]] bool is_alive(sim::Lid lid) const override { return lid == vnic_lid; }
};

/// For rdma_cm's port numbers.
struct PortFolder {
  PortFolder() { require(mkdtemp(path.data()) != nullptr, "there is a temporary folder"); }
  ~PortFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  PortFolder(const PortFolder&) = delete;
  PortFolder& operator=(const PortFolder&) = delete;

  std::string path = std::filesystem::temp_directory_path() / "belfry-fuzz-XXXXXX";
};

class Program {
 public:
  explicit Program(const Options& options) : device_(options, vnic_lid, alone_, arena_) {
    device_.environment().report = [](const std::string&) {};
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() {
    if (async_descriptor_ >= 0) close(async_descriptor_);
    for (const auto& [descriptor, channel] : context_.channels) close(descriptor);
    for (const auto& [descriptor, channel] : context_.devx_channels) close(descriptor);
  }

  /// Gives whether the device has carried it out.
  bool take(VnicStep step) {
    try {
      for (const auto& [address, bytes] : step.stores)
        std::ranges::copy(bytes, arena_.reach(address, bytes.size()).begin());
      switch (step.kind) {
        case VnicStep::Kind::write: write(step.command); break;
        case VnicStep::Kind::ioctl: control(step.command); break;
        case VnicStep::Kind::doorbell: ring(); break;
        case VnicStep::Kind::rdma_cm: manage(step.command); break;
      }
    } catch (const Refused& refused) {
      require(refused.code() > 0, "a refusal has an errno");
      return false;
    }
    device_.step();
    return true;
  }

  Device& device() { return device_; }

 private:
  void write(std::span<const std::byte> command) {
    const bool was_set_up = context_.async_events != nullptr;
    run_write(context_, command);
    if (was_set_up) return;
    const auto reply = read_padded<std::uint64_t>(command.subspan(sizeof(ib_uverbs_cmd_hdr)));
    async_descriptor_ = read_padded<int>(arena_.reach(reply, sizeof(int)));
  }

  void control(std::span<std::byte> command) {
    // A spoiled command may ask for a descriptor, which is then the lowest one that is free.
    const bool opens =
        read_padded<ib_uverbs_ioctl_hdr>(command).object_id == UVERBS_OBJECT_ASYNC_EVENT;
    const int next = opens ? dup(STDERR_FILENO) : -1;
    if (opens) close(next);
    run_ioctl(context_, command);
    if (opens) close(next);
  }

  void manage(std::span<const std::byte> command) {
    if (!manager_) {
      static const PortFolder folder;
      manager_.emplace(folder.path,
                       cm::Manager::Devices{
                           [this]() -> Device& { return device_; },
                           [this](sim::Lid lid) { return lid == vnic_lid ? &device_ : nullptr; }});
      events_ = &manager_->open();
    }
    manager_->step();
    cm::run_command(*manager_, *events_, arena_, command);
  }

  void ring() {
    const std::span page = context_.get<Uar>(vnic_uar_handle)->page().bytes();
    constexpr std::size_t arm_register = 0x20;
    constexpr std::size_t send_register = 0x800;
    page[arm_register] = page[send_register] = std::byte{1};
  }

  Arena arena_;
  Alone alone_;
  Device device_;
  Context& context_ = device_.open();
  int async_descriptor_ = -1;
  std::optional<cm::Manager> manager_;
  cm::EventQueue* events_ = nullptr;
};

/// Both scripts, after a check that they work as they are.
const std::vector<VnicStep>& script(bool roce) {
  static const auto scripts = [] {
    std::array both{vnic_script(false), vnic_script(true)};
    for (const bool link : {false, true}) {
      Options options;
      options.roce = link;
      Program program(options);
      for (const VnicStep& step : both.at(link))
        require(program.take(step), "the device takes every step of the unspoiled script");
    }
    return both;
  }();
  return scripts.at(roce);
}

void spoil(VnicStep& step, Choices& choices) {
  for (auto changes = choices.below(8); changes > 0; --changes) {
    const std::size_t part = choices.below(step.stores.size() + 1);
    auto& bytes = part == 0 ? step.command : step.stores[part - 1].bytes;
    if (choices.below(16) == 15) {
      bytes.resize(choices.below(256));
    } else if (!bytes.empty()) {
      const std::size_t at = choices.below(bytes.size());
      const auto width = choices.one_of<std::size_t>({1, 2, 4, 8});
      choices.ConsumeData(&bytes[at], std::min(width, bytes.size() - at));
    }
  }
}

void run(Choices& choices) {
  Options options;
  options.roce = choices.flag();
  if (choices.flag()) {
    options.port_down = choices.flag();
    options.gids = choices.one_of({Gids::all, Gids::link_local, Gids::none});
    options.pkey_index = choices.one_of<std::uint16_t>({0, 1});
    options.memlock = choices.below(64) * hal::page_bytes();
    if (choices.flag())
      options.faults = {{.kind = hal::Fault::Kind::error, .wqe = 1 + choices.below(16)}};
  }
  const std::vector<VnicStep>& steps = script(options.roce);
  Program program(options);
  std::size_t next = 0;
  // The limit keeps the descriptors that steps can open below the process's limit.
  for (int round = 0; round < 48 && choices.any_left(); ++round) {
    const std::uint32_t action = choices.below(8);
    if (action < 2) {
      for (auto count = choices.below(steps.size()); count > 0 && next < steps.size(); --count)
        program.take(steps[next++]);
    } else if (action < 7) {
      VnicStep step = steps[action < 4 ? next++ % steps.size() : choices.below(steps.size())];
      spoil(step, choices);
      program.take(std::move(step));
    } else {
      program.device().inject(choices.one_of(
          {hal::Fault::Kind::revoke, hal::Fault::Kind::fail_queues, hal::Fault::Kind::link_down}));
    }
  }
}

}  // namespace
}  // namespace belfry::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  belfry::fuzz::Choices choices(data, size);
  belfry::fuzz::run(choices);
  return 0;
}
