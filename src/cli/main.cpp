// The `belfry` tool: finds the command and reports what it throws.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/descriptor.hpp"
#include "hal/base/text.hpp"
#include "src/backend/nic_choice.hpp"
#include "src/cli/cc/cc.hpp"
#include "src/cli/command_line.hpp"
#include "src/cli/info/info.hpp"
#include "src/cli/vnic.hpp"

namespace belfry::cli {
namespace {

using Arguments = std::vector<std::string>;

constexpr int usage_status = 2;

struct Command {
  std::string_view name;
  std::string_view summary;
  /// Takes what follows the command's name and gives the exit status.
  int (*run)(const Arguments&);
};

int help(const Arguments& arguments);
int version(const Arguments& arguments);

int run(const Arguments& arguments) {
  // Configure scripts ask this of oshrun.
  if (arguments == Arguments{"--version"}) return version({});
  const std::optional<Job> job = parse_run(arguments);
  if (!job) return 0;
  // A NIC that cannot be had is refused here once, rather than by every PE.
  choose_nic(job->settings);
  return launch_job(*job);
}

int search(const Arguments& arguments) {
  const std::optional<CheckRequest> request = parse_check(arguments);
  return request ? check(*request) : 0;
}

int info(const Arguments& arguments) {
  if (const std::optional<Settings> settings = parse_info(arguments)) print_info(*settings);
  return 0;
}

int vnic(const Arguments& arguments) {
  const std::optional<Arguments> command = parse_vnic(arguments);
  return command ? run_on_virtual_fabric(*command) : 0;
}

int explain(const Arguments& arguments) {
  const std::optional<decode::Request> request = parse_decode(arguments);
  return request ? decode::run(*request) : 0;
}

int replay_trace(const Arguments& arguments) {
  const std::optional<ReplayRequest> request = parse_replay(arguments);
  return request ? replay(*request) : 0;
}

int version(const Arguments& /*arguments*/) {
  fmt::print("belfry {}\n", BELFRY_VERSION);
  return 0;
}

constexpr std::array commands{
    Command{"cc", "compile and link C, C++ or HIP", cc},
    Command{"run", "start the PEs of a job: belfry run -n N [OPTIONS] PROGRAM [ARGS...]", run},
    Command{"check", "search for races and hangs: belfry check -n N [OPTIONS] PROGRAM [ARGS...]",
            search},
    Command{"vnic", "run a command on virtual mlx5 devices: belfry vnic [OPTIONS] -- COMMAND...",
            vnic},
    Command{"replay", "run a trace through the NIC model: belfry replay FILE [--timeline OUT.json]",
            replay_trace},
    Command{"decode", "explain WQEs, CQEs and logs of their errors: belfry decode [FILE]", explain},
    Command{"info", "show what this machine offers and the settings in force", info},
    Command{"version", "print the version", version},
    Command{"help", "print this list", help},
};

void print_usage(std::FILE* stream) {
  fmt::print(stream, "usage: belfry COMMAND [ARGS...]\n");
  for (const Command& command : commands) {
    fmt::print(stream, "  {:<9}{}\n", command.name, command.summary);
  }
  fmt::print(stream, "`belfry COMMAND --help` lists a command's options.\n");
}

int dispatch(std::string_view name, const Arguments& arguments) {
  if (name == "--help" || name == "-h") name = "help";
  if (name == "--version" || name == "-V") name = "version";
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command.run(arguments);
    names.emplace_back(command.name);
  }
  const auto meant = text::closest(name, names);
  fmt::print(stderr, "belfry: '{}' is not a command{}\n", name,
             meant ? fmt::format("; did you mean '{}'?", *meant) : "");
  print_usage(stderr);
  return usage_status;
}

/// The command that the tool stands for when it is started by another tool's name.
std::optional<std::string> implied_command(std::string_view program) {
  program.remove_prefix(program.rfind('/') + 1);
  if (program == "oshcc" || program == "oshc++" || program == "hipcc") return "cc";
  if (program == "oshrun") return "run";
  return std::nullopt;
}

int help(const Arguments& arguments) {
  if (!arguments.empty() && arguments.front() != "--help") {
    return dispatch(arguments.front(), {"--help"});
  }
  print_usage(stdout);
  return 0;
}

}  // namespace
}  // namespace belfry::cli

int main(int argc, char** argv) {
  using namespace belfry::cli;
  Arguments words(argv, argv + argc);
  if (const auto command = implied_command(argc > 0 ? argv[0] : "")) {
    words.insert(words.begin() + 1, *command);
  }
  if (words.size() < 2) {
    print_usage(stderr);
    return usage_status;
  }
  try {
    const int status = dispatch(words[1], Arguments(words.begin() + 2, words.end()));
    belfry::hal::checked(std::fflush(stdout), "write the results");
    return status;
  } catch (const std::exception& error) {
    // fmt::print would throw if the error is that standard error cannot be written.
    static_cast<void>(std::fprintf(stderr, "belfry: %s\n", error.what()));
    return usage_status;
  }
}
