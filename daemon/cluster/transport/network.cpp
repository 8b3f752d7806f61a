#include "daemon/cluster/transport/network.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace hopd::daemon {
namespace {

std::string number_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

bool is_loopback(const protocol::Address& address) {
  in_addr number{};
  const bool numeric = inet_pton(AF_INET, address.host.c_str(), &number) == 1;
  return numeric ? address.host.starts_with("127.")
                 : address.host == "localhost" || address.host == "::1";
}

// Returns the interface, other than loopback, that has one of the host's addresses, or "".
std::string interface_of(const std::string& host) {
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return "";
  const std::shared_ptr<addrinfo> addresses(found, freeaddrinfo);
  ifaddrs* listed = nullptr;
  if (getifaddrs(&listed) != 0) return "";
  const std::shared_ptr<ifaddrs> interfaces(listed, freeifaddrs);

  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    for (const ifaddrs* each = listed; each != nullptr; each = each->ifa_next) {
      const bool has_it = each->ifa_addr != nullptr &&
                          each->ifa_addr->sa_family == address->ai_family &&
                          number_of(each->ifa_addr) == number_of(address->ai_addr);
      if (has_it && std::string_view(each->ifa_name) != "lo") return each->ifa_name;
    }
  }
  return "";
}

}  // namespace

protocol::Address listening_address(const ClusterConfig& config) {
  if (config.listen) return *config.listen;
  const protocol::Address& own = config.hosts[config.rank];
  if (own.host == "localhost") return {"127.0.0.1", own.port};
  in_addr number{};
  const bool numeric = own.is_ipv6() || inet_pton(AF_INET, own.host.c_str(), &number) == 1;
  return numeric ? own : protocol::Address{"0.0.0.0", own.port};
}

bool is_all_on_loopback(const ClusterConfig& config) {
  return std::ranges::all_of(config.hosts, is_loopback);
}

void prepare_nccl_environment(const ClusterConfig& config) {
  setenv("NCCL_RAS_ENABLE", "0", 0);  // Otherwise NCCL listens on a fixed port of its own.
  if (is_all_on_loopback(config)) {
    // Ranks on one machine may share a GPU, which NCCL allows only if they seem to be apart.
    setenv("NCCL_HOSTID", fmt::format("hopd-rank-{}", config.rank).c_str(), 0);
    // Settings inherited from the trainers could open NCCL's ports to an untrusted network.
    const int overwrite = config.transport == "nccl" ? 0 : 1;
    setenv("NCCL_SOCKET_IFNAME", "=lo", overwrite);
    setenv("NCCL_IB_DISABLE", "1", overwrite);
  } else if (const std::string name = interface_of(config.hosts[config.rank].host); !name.empty()) {
    setenv("NCCL_SOCKET_IFNAME", ("=" + name).c_str(), 0);
  }
}

}  // namespace hopd::daemon
