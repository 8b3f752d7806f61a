#pragma once

#include "libclient/import/graph/node_numbering.h"

namespace hopd::import {

// The node of each row of one table, be it a file or a data frame. Throws Fault.
class TableKeys {
 public:
  // `column` is the ids', as messages name it.
  TableKeys(NodeNumbering& numbering, const std::string& column);

  void add(std::string_view id);

  std::vector<std::uint32_t> take() &&;

 private:
  NodeNumbering& numbering_;
  std::string remedy_;
  std::vector<std::uint32_t> keys_;
  std::vector<bool> has_row_;  // By key.
  std::string first_id_;
  bool names_known_node_ = false;
};

// Throws Fault unless each node but the holes has one of `keys`. `what` is what each needs.
void check_complete(const NodeNumbering& finished, std::span<const std::uint32_t> keys,
                    const std::string& what);

}  // namespace hopd::import
