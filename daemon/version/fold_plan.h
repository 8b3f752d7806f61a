// Folding builds base arrays for a version, with its overlay in them. This part decides which
// arrays the version has, and which of those it can take over as they are.
#pragma once

#include "daemon/version/graph.h"

namespace hopd::daemon {

// Whole arrays that an update adds, replaces or drops.
struct Replacements {
  struct Split {
    std::string name;  // Of its array.
    std::uint32_t type;
    std::vector<std::int64_t> nodes;
  };

  const GraphArrays* tables =
      nullptr;  // Sealed attributes, with all the graph's rows even in a part.
  std::vector<Split> splits;
  std::vector<Graph::ArrayKey> dropped;
};

// An attribute that clients map has a row for each edge id. One that is stored leaves some out.
enum class RemovedRows : std::uint8_t { zeroed, left_out };

struct FoldPlan {
  // Which rows of an edge attribute are of edges that the version has.
  struct LiveRows {
    std::vector<kernels::KeptWord> words;
    std::uint64_t first = 0;

    std::uint64_t count() const;
    bool has(std::uint64_t row) const {
      return kernels::KeptRows{words.data(), first}.place_of(row) != 0;
    }
  };

  GraphManifest manifest;
  std::vector<std::shared_ptr<Array>> kept;       // Null for each array that must be built.
  std::map<Graph::ArrayKey, LiveRows> live_rows;  // For attributes that have rows of removed edges.
};

FoldPlan plan_fold(const Graph& graph, const Replacements& replacements, RemovedRows removed_rows);

// About how many bytes folding would build. It is quick.
std::uint64_t bytes_to_fold(const Graph& graph);

// The members of one of the base's splits that have not been erased since.
std::vector<std::int64_t> split_of(const Graph& graph, const ArrayEntry& split);

inline Graph::ArrayKey key_of(const ArrayEntry& entry) {
  return {entry.name, entry.domain, entry.owner};
}

}  // namespace hopd::daemon
