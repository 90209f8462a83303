// Runs a stock test program as a server and then as its client.
#pragma once

#include <numeric>
#include <optional>

#include "tests/cli/jobs.hpp"

namespace belfry::test {

struct BothEnds {
  Words environment{};
  Words server_only{};
  Words client_only{"127.0.0.1"};
  /// What gives the client the server's TCP port, if it has one.
  const char* port_option = "-p";
  /// How often to start again if the server rejects the client.
  int retries = 0;
};

/// Gives what the client printed.
inline std::string check_both_ends(const Words& command, const BothEnds& ends = {}) {
  INFO(std::accumulate(
      command.begin(), command.end(), std::string(),
      [](const std::string& line, const std::string& word) { return line + word + ' '; }));
  const ProcessOptions options{
      .environment = ends.environment + Words{std::string("LD_PRELOAD=" LOOPBACK_LIBRARY ":") +
                                              std::getenv("LD_PRELOAD")},
      .limit = std::chrono::seconds{60}};
  std::optional<Process> server(std::in_place, command + ends.server_only, options);
  const std::string announcement = "listening on port ";
  std::string said;
  for (std::size_t lines = 1; !contains(said, announcement); ++lines)
    said = server->await_lines(lines);
  const int port = std::stoi(said.substr(said.find(announcement) + announcement.size()));
  const Words to_port = port != 0 ? Words{ends.port_option, std::to_string(port)} : Words{};
  const ProcessResult client = run_process(command + to_port + ends.client_only, options);
  if (client.status != 0 && ends.retries > 0 && contains(client.err, "RDMA_CM_EVENT_REJECTED")) {
    BothEnds again = ends;
    --again.retries;
    server.reset();
    return check_both_ends(command, again);
  }
  REQUIRE_MESSAGE(client.status == 0, client.out, client.err);
  const ProcessResult served = server->wait();
  CHECK_MESSAGE(served.status == 0, served.out, served.err);
  CHECK(!contains(client.out + served.out, "invalid data"));
  return client.out;
}

}  // namespace belfry::test
