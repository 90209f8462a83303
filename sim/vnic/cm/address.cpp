#include "sim/vnic/cm/address.hpp"

#include <endian.h>
#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace belfry::sim::vnic::cm {
namespace {

// Where the fields are. IPv6 and InfiniBand keep the address in the same place.
constexpr std::size_t port_or_pkey = offsetof(sockaddr_in, sin_port);
constexpr std::size_t short_address = offsetof(sockaddr_in, sin_addr);
constexpr std::size_t long_address = offsetof(sockaddr_in6, sin6_addr);
constexpr std::size_t service_id = 24;
constexpr std::size_t service_id_mask = 32;

using Words = std::array<std::uint32_t, 4>;

}  // namespace

template <class T>
T Address::field(std::size_t offset) const {
  T value{};
  std::memcpy(&value, &bytes_.at(offset), sizeof value);
  return value;
}

template <class T>
void Address::set_field(std::size_t offset, const T& value) {
  std::memcpy(&bytes_.at(offset), &value, sizeof value);
}

Address::Address(std::span<const std::byte> bytes) {
  std::ranges::copy(bytes.first(std::min(bytes.size(), bytes_.size())), bytes_.begin());
  std::ranges::fill(std::span(bytes_).subspan(this->bytes().size()), std::byte{});
}

Address Address::wildcard(int family) { return of(family, {}); }

Address Address::of(int family, const Gid& gid) {
  Address address;
  address.set_field(0, static_cast<sa_family_t>(family));
  if (family == AF_INET) {
    address.set_field(short_address, std::bit_cast<Words>(gid).back());
  } else {
    address.set_field(long_address, gid);
  }
  if (family == AF_IB) address.set_field(port_or_pkey, default_partition);
  return address;
}

int Address::family() const { return field<sa_family_t>(0); }

std::span<const std::byte> Address::bytes() const {
  return std::span(bytes_).first(family() == AF_INET    ? sizeof(sockaddr_in)
                                 : family() == AF_INET6 ? sizeof(sockaddr_in6)
                                 : family() == AF_IB    ? bytes_.size()
                                                        : 0);
}

std::uint16_t Address::port() const {
  if (family() != AF_IB) return be16toh(field<std::uint16_t>(port_or_pkey));
  return static_cast<std::uint16_t>(
      be64toh(field<std::uint64_t>(service_id) & field<std::uint64_t>(service_id_mask)));
}

Address Address::with_port(std::uint16_t space, std::uint16_t port) const {
  Address address = *this;
  if (family() == AF_IB) {
    address.set_field(service_id, std::uint64_t{htobe64(std::uint64_t{space} << 16 | port)});
    address.set_field(service_id_mask, ~std::uint64_t{0});
  } else {
    address.set_field(port_or_pkey, std::uint16_t{htobe16(port)});
  }
  return address;
}

Gid Address::gid() const {
  if (family() != AF_INET) return field<Gid>(long_address);
  return std::bit_cast<Gid>(Words{0, 0, htobe32(0xffff), field<std::uint32_t>(short_address)});
}

Lid Address::lid() const { return family() == AF_IB ? lid_of_link_local(gid()) : lid_of(gid()); }

bool Address::is_wildcard() const { return gid() == wildcard(family()).gid(); }

bool Address::is_of_host() const {
  if (family() == AF_INET ? gid()[12] == IN_LOOPBACKNET
                          : gid() == std::bit_cast<Gid>(in6addr_loopback))
    return true;
  ifaddrs* list = nullptr;
  if (family() == AF_IB || getifaddrs(&list) != 0) return false;
  bool found = false;
  for (const ifaddrs* each = list; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family()) continue;
    found = found ||
            Address({reinterpret_cast<const std::byte*>(each->ifa_addr), bytes().size()}).gid() ==
                gid();
  }
  freeifaddrs(list);
  return found;
}

}  // namespace belfry::sim::vnic::cm
