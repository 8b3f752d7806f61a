#pragma once

#include <optional>

#include "libclient/import/input.h"

namespace hopd::import {

// KONECT's first two lines: "% sym|asym|bip KIND", and perhaps "% EDGES N1 N2".
struct KonectHead {
  bool symmetric = false;
  bool bipartite = false;
  std::optional<std::uint64_t> sources;  // Their counts. Ids start at 1.
  std::optional<std::uint64_t> targets;

  // It only peeks. Throws Fault for a kind whose lines are not all edges.
  static std::optional<KonectHead> of(Input& input);
};

}  // namespace hopd::import
