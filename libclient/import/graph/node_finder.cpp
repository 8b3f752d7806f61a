#include "libclient/import/graph/node_finder.h"

#include <algorithm>

#include "libclient/import/text/row_reader.h"

namespace hopd::import {

NodeFinder::NodeFinder(const NodeFile& nodes)
    : nodes_(nodes), has_names_(nodes.elsewhere.has_names) {
  mapped_.reserve(nodes.ids.size());
  for (std::uint32_t node = 0; node < nodes.ids.size(); ++node) {
    mapped_[nodes.ids[node]] = node;
    has_names_ = has_names_ || !is_integer(nodes.ids[node]);
    has_tags_ = has_tags_ || starts_like_comment(nodes.ids[node]);
  }
}

std::optional<std::uint32_t> NodeFinder::find(std::string_view id) const {
  if (!mapped_.empty()) {
    if (const auto found = mapped_.find(id); found != mapped_.end()) return found->second;
  } else if (const auto node = protocol::number_in<std::uint32_t>(id)) {
    return *node < nodes_.num_nodes ? node : std::nullopt;
  }
  const std::optional<std::uint32_t> whole = whole_float_in(id);
  return whole ? find(std::to_string(*whole)) : std::nullopt;
}

bool NodeFinder::has(std::string_view id) const {
  const std::optional<std::uint32_t> node = find(id);
  return node && !std::ranges::binary_search(nodes_.holes, *node);
}

}  // namespace hopd::import
