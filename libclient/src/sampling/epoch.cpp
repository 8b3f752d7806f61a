#include <fmt/format.h>
#include <hopd/epoch.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "libclient/src/sampling/sampling.h"

namespace hopd {
namespace {

std::uint64_t mix(std::initializer_list<std::uint64_t> values) {
  std::vector<std::uint32_t> words;
  for (const std::uint64_t value : values) {
    words.push_back(static_cast<std::uint32_t>(value));
    words.push_back(static_cast<std::uint32_t>(value >> 32));
  }
  // With few outputs seed_seq mixes its input poorly.
  std::array<std::uint32_t, 16> mixed{};
  std::seed_seq(words.begin(), words.end()).generate(mixed.begin(), mixed.end());
  return (std::uint64_t{mixed[0]} << 32) | mixed[1];
}

// Fisher and Yates. std::shuffle's draws differ between standard libraries.
void shuffle(std::vector<std::int64_t>& nodes, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (std::size_t left = nodes.size(); left > 1; --left) {
    const auto chosen = static_cast<std::size_t>((static_cast<__uint128_t>(random()) * left) >> 64);
    std::swap(nodes[left - 1], nodes[chosen]);
  }
}

std::size_t parts(std::size_t total, std::size_t each, bool drop_last) {
  return total / each + (drop_last || total % each == 0 ? 0 : 1);
}

}  // namespace

Epoch::Epoch(std::size_t count, std::uint64_t seed, const StreamOptions& options)
    : order_(count), seed_(seed), options_(options) {
  if (options.batch_size == 0) {
    throw Error(ErrorCode::invalid_argument, "batch_size is 0. Make it 1 or more.");
  }
  if (options.rank >= options.world_size) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("rank is {}, but world_size is {}. Ranks count from 0, up to one less.",
                            options.rank, options.world_size));
  }
  std::iota(order_.begin(), order_.end(), 0);
  if (options.shuffle) shuffle(order_, mix({seed, options.epoch}));
  if (options.world_size > 1) {
    const bool has_one_more = options.rank < order_.size() % options.world_size;
    const bool rounds_down = options.even ? options.drop_last : !has_one_more;
    std::vector<std::int64_t> share(parts(order_.size(), options.world_size, rounds_down));
    for (std::size_t i = 0; i < share.size(); ++i) {
      share[i] = order_[(options.rank + i * options.world_size) % order_.size()];
    }
    order_ = std::move(share);
  }
  batches_ = parts(order_.size(), options.batch_size, options.drop_last);
}

std::span<const std::int64_t> Epoch::places_of(std::size_t batch) const {
  const std::span rest = order().subspan(batch * options_.batch_size);
  return rest.first(std::min(rest.size(), options_.batch_size));
}

std::uint64_t Epoch::seed_of(std::size_t batch) const {
  return mix({seed_, options_.epoch, options_.rank, batch}) & detail::kChosenSeedMask;
}

}  // namespace hopd
