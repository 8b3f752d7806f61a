#pragma once

#include "libclient/import/graph/node_numbering.h"

namespace hopd::import {

// Collects the NodeNumbering key of each row of a node table, and refuses repeats. Throws Fault.
class TableKeys {
 public:
  // `column` is the label of the id column, for messages.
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

}  // namespace hopd::import
