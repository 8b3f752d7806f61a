#include "libclient/protocol/content_hash.h"

#include <xxhash.h>

#include <new>

namespace hopd::protocol {
namespace {

std::shared_ptr<XXH3_state_t> new_state() {
  std::shared_ptr<XXH3_state_t> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
  return state;
}

template <class T>
void add(XXH3_state_t& state, std::span<const T> values) {
  XXH3_128bits_update(&state, values.data(), values.size_bytes());
}

}  // namespace

ContentHash::ContentHash()
    : sources_(new_state()),
      targets_(new_state()),
      arrays_(new_state()),
      values_{new_state(), new_state(), new_state()} {}

void ContentHash::add_edges(std::span<const std::uint32_t> sources,
                            std::span<const std::uint32_t> targets) {
  add(*sources_, sources);
  add(*targets_, targets);
}

void ContentHash::add_edge_values(std::span<const double> weights,
                                  std::span<const std::int64_t> times,
                                  std::span<const std::int64_t> reverse_times) {
  add(*values_[0], weights);
  add(*values_[1], times);
  add(*values_[2], reverse_times);
}

void ContentHash::add_roles(std::string_view weight_attr, std::string_view time_attr,
                            bool times_of_nodes, bool times_are_dates) {
  if (!weight_attr.empty() || !time_attr.empty()) {
    add_array(weight_attr, times_of_nodes, time_attr,
              std::array<std::uint64_t, 1>{times_are_dates ? 1U : 0U});
  }
}

void ContentHash::add_array(std::string_view name, bool of_edges, std::string_view dtype,
                            std::span<const std::uint64_t> shape) {
  const std::array<std::uint64_t, 4> sizes{name.size(), of_edges ? 1U : 0U, dtype.size(),
                                           shape.size()};
  add<std::uint64_t>(*arrays_, sizes);
  add<char>(*arrays_, name);
  add<char>(*arrays_, dtype);
  add(*arrays_, shape);
}

void ContentHash::add_array_bytes(std::span<const std::uint8_t> bytes) { add(*arrays_, bytes); }

Content ContentHash::finish(std::uint64_t num_nodes, bool undirected) const {
  const std::array<XXH128_hash_t, 7> parts{XXH3_128bits_digest(sources_.get()),
                                           XXH3_128bits_digest(targets_.get()),
                                           XXH3_128bits_digest(arrays_.get()),
                                           XXH3_128bits_digest(values_[0].get()),
                                           XXH3_128bits_digest(values_[1].get()),
                                           XXH3_128bits_digest(values_[2].get()),
                                           XXH128_hash_t{num_nodes, undirected ? 1U : 0U}};
  const XXH128_hash_t whole = XXH3_128bits(parts.data(), sizeof parts);
  return {whole.high64, whole.low64};
}

}  // namespace hopd::protocol
