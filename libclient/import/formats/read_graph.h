// Reads a graph, whatever its files are called: the content tells the format.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"

namespace hopd::import {

// Reads a frame, a file, a pipe, a dataset's folder or one table's part files. This and
// read_relations throw hopd::Error, naming the file, the line and the remedy. The caller then
// finishes each node type with a NodeNumbering.
GraphFile read_graph(const Source& source, const ReadOptions& options);

struct RelationSource {
  std::string relation;  // SRC:REL:DST.
  Source source;
};

// The options for one relation's file, whose numeric ids are then neither kept nor mapped.
ReadOptions options_for(const std::string& relation, ReadOptions options);

// A file or a frame for each relation. Each type's ids are kept or mapped by the rule for one file.
GraphFile read_relations(const std::vector<RelationSource>& files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes);

}  // namespace hopd::import
