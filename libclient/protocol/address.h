#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hopd::protocol {

inline constexpr std::size_t kMaxRanks = 64;

// Where a rank listens for its peers.
struct Address {
  std::string host;
  std::uint16_t port = 0;

  // "node1:7400", "10.0.0.1:7400" or "[fd00::1]:7400". Nothing for any other text.
  static std::optional<Address> parse(std::string_view text);

  bool is_ipv6() const { return host.find(':') != std::string::npos; }
  std::string text() const;
  bool operator==(const Address&) const = default;
};

}  // namespace hopd::protocol
