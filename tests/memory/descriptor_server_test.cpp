#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <optional>

#include "hal/base/descriptor_server.hpp"

namespace belfry::test::descriptor_server_test {
namespace {

using hal::DescriptorServer;

TEST_CASE("a served descriptor is the same open file for each caller, until the server ends") {
  std::optional<DescriptorServer> server(hal::Descriptor(memfd_create("served", MFD_CLOEXEC)));
  const DescriptorServer::Name name = server->name();
  const hal::Descriptor first = DescriptorServer::fetch(name);
  const hal::Descriptor second = DescriptorServer::fetch(name);
  server.reset();
  REQUIRE(write(first.get(), "abc", 3) == 3);
  CHECK(lseek(second.get(), 0, SEEK_CUR) == 3);
  CHECK_THROWS_WITH_AS(DescriptorServer::fetch(name), doctest::Contains("cannot reach"), Error);
}

}  // namespace
}  // namespace belfry::test::descriptor_server_test
