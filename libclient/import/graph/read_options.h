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
  undecided,  // Numeric ids stay as they are, and the caller later keeps or maps them.
};

enum class Format : std::uint8_t { automatic, edge_list, metis, adjacency, triples };

// Overrides for one relation. An empty field falls back on ReadOptions.
struct RelationOptions {
  std::string source;
  std::string target;
  std::string weight;
  std::string time;
  std::string date_format;
  Format format = Format::automatic;
};

struct ReadOptions {
  std::string source_column;  // A name or a number from 1. Give both columns or neither.
  std::string target_column;
  std::optional<bool> header;  // Guessed if absent.
  IdPolicy ids = IdPolicy::automatic;
  std::optional<std::uint64_t> num_nodes;
  std::function<void(double)> progress;  // Gets the fraction read; always 0 for a pipe.
  std::string weight_column;             // A column, or a dataset's attribute. Empty for none.
  std::string time_column;               // A column, or a dataset's attribute. Empty for none.
  Format format = Format::automatic;
  std::string encoding;  // An iconv name, for text without a byte order mark.
  LoadLimits limits;
  bool one_of_several = false;  // One relation's file: it may lack edges, weights or times.
  bool undirected = false;      // The load will add each edge's reverse.
  std::string relation;         // The relation being read. Columns may be named for its types.
  std::map<std::string, RelationOptions> by_relation;
  std::string date_format;       // As for strptime.
  bool has_node_tables = false;  // Tables may add nodes, so a file without edges is allowed.
  // The Python interpreter and the script that read NetworkX's formats. Empty if unavailable.
  std::vector<std::string> networkx_reader;
  // Opens some Parquet files, or one folder of them, as a frame. Null if there is no reader.
  std::function<Frame(const std::vector<std::string>&)> open_parquet;
  std::vector<std::string> edge_columns;  // More columns of a frame to keep as attributes.
};

inline bool joins_two_types(std::string_view relation) {
  return relation.substr(0, relation.find(':')) != relation.substr(relation.rfind(':') + 1);
}

}  // namespace hopd::import
