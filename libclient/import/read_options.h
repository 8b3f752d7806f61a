#pragma once

#include <hopd/info.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace hopd::import {

enum class IdPolicy : std::uint8_t {
  automatic,
  keep,
  map,
  undecided,  // Numbers stay as they are while all fit, for a caller that will decide.
};

enum class Format : std::uint8_t { automatic, edge_list, metis };

// One relation's own. Those that are empty are as for all.
struct RelationColumns {
  std::string source;
  std::string target;
  std::string weight;
  std::string time;
};

struct ReadOptions {
  std::string source_column;  // A header's name or a number from 1. Both or neither.
  std::string target_column;
  std::optional<bool> header;  // Guessed if absent.
  IdPolicy ids = IdPolicy::automatic;
  std::optional<std::uint64_t> num_nodes;
  std::function<void(double)> progress;  // Hears the share read; 0 throughout for a pipe.
  std::string weight_column;             // Each is read only if it is named. In a dataset, they
  std::string time_column;               // name attributes.
  Format format = Format::automatic;
  std::string encoding;  // As iconv names it, for text without a byte order mark.
  LoadLimits limits;
  bool one_of_several = false;  // It may lack those two columns, or edges, or be rectangular.
  bool undirected = false;      // The load will add each edge's reverse.
  std::string relation;         // Whose edges these are. A header may name their ends by its types.
  std::map<std::string, RelationColumns> by_relation;
};

}  // namespace hopd::import
