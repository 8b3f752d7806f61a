#pragma once

#include <hopd/info.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hopd::import {

struct Frame;

enum class IdPolicy : std::uint8_t {
  automatic,
  keep,
  map,
  undecided,  // Numbers stay as they are while all fit, for a caller that will decide.
};

enum class Format : std::uint8_t { automatic, edge_list, metis, adjacency, triples };

// One relation's own. Those that are empty are as for all.
struct RelationOptions {
  std::string source;
  std::string target;
  std::string weight;
  std::string time;
  std::string date_format;
  Format format = Format::automatic;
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
  std::map<std::string, RelationOptions> by_relation;
  std::string date_format;       // As for strptime.
  bool has_node_tables = false;  // They may define nodes, so it need have no edges.
  // A Python, and the script that reads NetworkX's formats with it. Empty if there is none.
  std::vector<std::string> networkx_reader;
  // Gives a frame for some Parquet files, or for one folder of them. Null if nothing can.
  std::function<Frame(const std::vector<std::string>&)> open_parquet;
  std::vector<std::string> edge_columns;  // Of a frame: more columns to keep as attributes.

  bool joins_two_types() const {
    return relation.substr(0, relation.find(':')) != relation.substr(relation.rfind(':') + 1);
  }
};

}  // namespace hopd::import
