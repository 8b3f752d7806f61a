#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace hopd::protocol {

// An amount of memory: bytes, or a share of some whole.
class Amount {
 public:
  static Amount bytes(std::uint64_t count) { return {static_cast<double>(count), false}; }
  static Amount percent(double share) { return {share, true}; }

  // "512MiB", "1.5 GB", "25%" or "4096". Nothing for any other text.
  static std::optional<Amount> parse(std::string_view text);

  std::uint64_t of(std::uint64_t whole) const {
    return static_cast<std::uint64_t>(share_ ? static_cast<double>(whole) * value_ / 100 : value_);
  }

  bool is_share() const { return share_; }

 private:
  Amount(double value, bool share) : value_(value), share_(share) {}

  double value_;
  bool share_;
};

}  // namespace hopd::protocol
