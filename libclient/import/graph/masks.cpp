#include "libclient/import/graph/masks.h"

#include <fmt/format.h>

#include <algorithm>

namespace hopd::import {
namespace {

// A wider matrix of truth values more likely marks each node's features.
constexpr std::int64_t kMostSplitsInMask = 32;

}  // namespace

bool is_mask_name(std::string_view name) {
  return name.rfind('_') > 0 && (name.ends_with("_mask") || name.ends_with("_masks"));
}

Splits splits_in_mask(const AttributeView& mask, std::uint64_t num_nodes) {
  const auto& [name, dtype, shape] = std::tie(mask.info.name, mask.info.dtype, mask.info.shape);
  const auto nodes = static_cast<std::int64_t>(num_nodes);
  if (!is_mask_name(name) || (dtype != DType::boolean && dtype != DType::uint8) ||
      shape.size() > 2 || std::ranges::count(shape, nodes) == 0)
    return {};
  const bool nodes_first = shape[0] == nodes;
  const std::int64_t count = shape.size() == 1 ? 1 : shape[nodes_first ? 1 : 0];
  const std::span values(static_cast<const std::uint8_t*>(mask.data), count * nodes);
  if (count > kMostSplitsInMask || std::ranges::any_of(values, [](auto each) { return each > 1; }))
    return {};
  const std::string stem = name.substr(0, name.rfind('_'));
  Splits splits;
  for (std::int64_t split = 0; split < count; ++split) {
    auto& members = splits[count == 1 ? stem : fmt::format("{}_{}", stem, split)];
    for (std::int64_t node = 0; node < nodes; ++node) {
      if (values[nodes_first ? node * count + split : split * nodes + node] != 0)
        members.push_back(node);
    }
  }
  return splits;
}

}  // namespace hopd::import
