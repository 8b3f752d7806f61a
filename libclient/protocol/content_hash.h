#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

struct XXH3_state_s;

namespace hopd::protocol {

using Content = std::array<std::uint64_t, 2>;

// Identifies what a load would build, however it is cut into messages. Stored graphs carry it, so
// the same input must keep the same hash.
class ContentHash {
 public:
  ContentHash();

  void add_edges(std::span<const std::uint32_t> sources, std::span<const std::uint32_t> targets);

  void add_edge_values(std::span<const double> weights, std::span<const std::int64_t> times,
                       std::span<const std::int64_t> reverse_times);

  // Before any array.
  void add_roles(std::string_view weight_attr, std::string_view time_attr, bool times_of_nodes,
                 bool times_are_dates);

  // Every array's description, and then their bytes, one array after another.
  void add_array(std::string_view name, bool of_edges, std::string_view dtype,
                 std::span<const std::uint64_t> shape);
  void add_array_bytes(std::span<const std::uint8_t> bytes);

  Content finish(std::uint64_t num_nodes, bool undirected) const;

 private:
  using State = std::shared_ptr<XXH3_state_s>;
  State sources_;
  State targets_;
  State arrays_;
  std::array<State, 3> values_;
};

}  // namespace hopd::protocol
