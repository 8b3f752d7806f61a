#pragma once

#include <unordered_map>

#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// Finds node numbers by the ids that the graph's files use. It borrows `nodes`.
class NodeFinder {
 public:
  explicit NodeFinder(const NodeFile& nodes);

  std::optional<std::uint32_t> find(std::string_view id) const;

  // Unlike `find`, this rejects a hole: a number in range that no file names.
  bool has(std::string_view id) const;

  bool has_elsewhere(std::string_view id) const {
    return nodes_.elsewhere.has && nodes_.elsewhere.has(id);
  }
  bool knows(std::string_view id) const { return find(id) || has_elsewhere(id); }

  // Whether some id is no integer, and whether some id starts like a comment.
  bool has_names() const { return has_names_; }
  bool has_tags() const { return has_tags_; }

 private:
  const NodeFile& nodes_;
  std::unordered_map<std::string_view, std::uint32_t> mapped_;
  bool has_names_;
  bool has_tags_ = false;
};

}  // namespace hopd::import
