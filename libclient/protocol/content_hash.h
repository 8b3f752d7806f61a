#pragma once

#include <wire_generated.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

struct XXH3_state_s;

namespace hopd::protocol {

using Content = std::array<std::uint64_t, 2>;

// The hash of the same arrays, loaded with `coalesce` or without. Format 1 did not tell the two
// apart.
inline Content toggling_coalesce(Content content) { return {content[0] ^ 1, content[1] ^ 1}; }

// Identifies what a load would build, however it is cut into messages. Stored graphs carry it, so
// the same input must keep the same hash.
class ContentHash {
 public:
  ContentHash();

  // Add all of one relation's edges before the next relation's.
  void add_edges(std::span<const std::uint32_t> sources, std::span<const std::uint32_t> targets);

  void add_edge_values(std::span<const double> weights, std::span<const std::int64_t> times,
                       std::span<const std::int64_t> reverse_times);

  // Add all of one array's bytes before the next array's.
  void add_array_bytes(std::span<const std::uint8_t> bytes);

  // `announced` gives the types, the relations and the arrays' descriptions.
  Content finish(const wire::BeginLoadT& announced) const;

 private:
  using State = std::shared_ptr<XXH3_state_s>;
  State sources_;
  State targets_;
  State arrays_;
  std::array<State, 3> values_;
};

}  // namespace hopd::protocol
