#include "libclient/protocol/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "libclient/protocol/text.h"

namespace hopd::protocol {
namespace {

bool is_host_name(std::string_view host) {
  constexpr std::size_t kLongest = 253;
  const auto is_word = [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_word(c) || c == '-' || c == '.' || c == '_'; };
  return !host.empty() && host.size() <= kLongest && is_word(host.front()) &&
         std::ranges::all_of(host, is_allowed);
}

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  Address address{std::string(text.substr(0, colon)),
                  number_in<std::uint16_t>(text.substr(colon + 1)).value_or(0)};
  bool sound = is_host_name(address.host);
  if (address.host.starts_with('[') && address.host.ends_with(']')) {
    address.host = address.host.substr(1, address.host.size() - 2);
    in6_addr number{};
    sound = inet_pton(AF_INET6, address.host.c_str(), &number) == 1;
  }
  return sound && address.port != 0 ? std::optional(address) : std::nullopt;
}

std::string Address::text() const {
  return is_ipv6() ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace hopd::protocol
