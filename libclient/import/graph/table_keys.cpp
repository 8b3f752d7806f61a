#include "libclient/import/graph/table_keys.h"

#include <fmt/format.h>

#include "libclient/import/io/fault.h"

namespace hopd::import {

TableKeys::TableKeys(NodeNumbering& numbering, const std::string& column)
    : numbering_(numbering),
      remedy_(fmt::format("If the ids are not in column {}, name theirs with `node-id`."_marked,
                          column)) {}

void TableKeys::add(std::string_view id) {
  const std::uint32_t key = numbering_.key_of(id, remedy_);
  if (key >= has_row_.size()) has_row_.resize(key + std::size_t{1});
  if (has_row_[key]) {
    throw Fault(
        fmt::format("node {} has a row already. Remove one. {}", protocol::quote(id), remedy_));
  }
  has_row_[key] = true;
  if (keys_.empty()) first_id_ = id;
  keys_.push_back(key);
  names_known_node_ = names_known_node_ || numbering_.finder().has(id);
}

std::vector<std::uint32_t> TableKeys::take() && {
  if (keys_.empty()) throw Fault("it has no rows. Give each node's id, and then its values.");
  if (names_known_node_ || numbering_.nodes().num_nodes == 0) return std::move(keys_);
  throw Fault(fmt::format(
      "the graph has no node {}, nor any other of this table. Write ids as the edges have them. {}",
      protocol::quote(first_id_), remedy_));
}

}  // namespace hopd::import
