#include "libclient/protocol/cluster/cluster_files.h"

#include <fmt/format.h>
#include <hopd/error.h>
#include <zmq.h>

#include <algorithm>
#include <array>

namespace hopd::protocol {
namespace {

// Neither an address nor Z85 has a character that TOML would need escaped.
constexpr const char* kSettings =
    R"(# Rank {0} of {1}. It holds that rank's secret key: let only its daemon read it.
# Other settings go above [cluster], or in tables of their own.

[cluster]
rank = {0}
hosts = [
  "{2}",
]
public_keys = [
  "{3}",
]
secret_key = "{4}"
)";

void check_hosts(const std::vector<Address>& hosts) {
  if (hosts.empty() || hosts.size() > kMaxRanks) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("there are {} hosts. Give 1 to {}.", hosts.size(), kMaxRanks));
  }
  for (const Address& host : hosts) {
    if (std::ranges::count(hosts, host) == 1) continue;
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("{} is given twice. Give ranks on one machine a port each.", host.text()));
  }
}

}  // namespace

KeyPair new_key_pair() {
  std::array<char, 41> public_key{};
  std::array<char, 41> secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0)
    throw Error(ErrorCode::system, "this libzmq cannot make keys. Install one with CURVE.");
  return {public_key.data(), secret_key.data()};
}

std::vector<std::string> cluster_settings(const std::vector<Address>& hosts,
                                          const std::string& transport) {
  check_hosts(hosts);
  std::vector<std::string> addresses;
  std::vector<std::string> public_keys;
  std::vector<std::string> secret_keys;
  for (const Address& host : hosts) {
    KeyPair keys = new_key_pair();
    addresses.push_back(host.text());
    public_keys.push_back(std::move(keys.public_key));
    secret_keys.push_back(std::move(keys.secret_key));
  }
  constexpr const char* kBetween = "\",\n  \"";
  std::vector<std::string> settings(hosts.size());
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    settings[rank] = fmt::format(kSettings, rank, hosts.size(), fmt::join(addresses, kBetween),
                                 fmt::join(public_keys, kBetween), secret_keys[rank]);
    if (transport != "auto") settings[rank] += fmt::format("transport = \"{}\"\n", transport);
  }
  return settings;
}

}  // namespace hopd::protocol
