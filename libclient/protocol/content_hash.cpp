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

XXH128_hash_t hash_of(const wire::BeginLoadT& announced) {
  const auto state = new_state();
  const auto numbers = [&](auto... each) {
    add<std::uint64_t>(*state, std::array{static_cast<std::uint64_t>(each)...});
  };
  const auto text = [&](std::string_view each) {
    numbers(each.size());
    add<char>(*state, each);
  };
  numbers(announced.node_types.size(), announced.relations.size(), announced.undirected);
  for (const auto& type : announced.node_types) {
    text(type->name);
    numbers(type->num_nodes);
  }
  for (const auto& relation : announced.relations) {
    for (const auto* each : {&relation->name, &relation->weight_attr, &relation->time_attr})
      text(*each);
    numbers(relation->source_type, relation->target_type, relation->num_edges,
            relation->times_of_nodes, relation->times_are_dates);
  }
  for (const auto& array : announced.arrays) {
    text(array->name);
    text(array->stored_as.empty() ? array->dtype : array->dtype + " as " + array->stored_as);
    numbers(array->domain, array->owner, array->shape.size());
    add<std::uint64_t>(*state, array->shape);
  }
  return XXH3_128bits_digest(state.get());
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

void ContentHash::add_array_bytes(std::span<const std::uint8_t> bytes) { add(*arrays_, bytes); }

Content ContentHash::finish(const wire::BeginLoadT& announced) const {
  const std::array<XXH128_hash_t, 7> parts{XXH3_128bits_digest(sources_.get()),
                                           XXH3_128bits_digest(targets_.get()),
                                           XXH3_128bits_digest(arrays_.get()),
                                           XXH3_128bits_digest(values_[0].get()),
                                           XXH3_128bits_digest(values_[1].get()),
                                           XXH3_128bits_digest(values_[2].get()),
                                           hash_of(announced)};
  const XXH128_hash_t whole = XXH3_128bits(parts.data(), sizeof parts);
  const Content content{whole.high64, whole.low64};
  return announced.coalesce ? toggling_coalesce(content) : content;
}

}  // namespace hopd::protocol
