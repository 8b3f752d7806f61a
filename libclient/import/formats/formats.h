// A reader for each format. All of them throw Fault.
#pragma once

#include <optional>

#include "libclient/import/frames/frame.h"
#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"
#include "libclient/import/io/bundle.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// ---- One file. `input` is unpacked.

GraphFile read_edge_table(Input& input, const ReadOptions& options);
GraphFile read_adjacency(Input& input, const ReadOptions& options);
std::optional<GraphFile> read_konect(Input& input, const ReadOptions& options);
GraphFile read_npy(Input& input, const ReadOptions& options);

bool is_matrix_market(Input& input);
GraphFile read_matrix_market(Input& input, const ReadOptions& options);

// Throws Fault where it could as well be an edge list.
bool is_metis(Input& input);
GraphFile read_metis(Input& input, const ReadOptions& options);

// The name of a format that NetworkX reads, such as "GraphML". It is empty for any other.
std::string networkx_format(Input& input);
GraphFile read_through_networkx(Input& input, const std::string& format,
                                const ReadOptions& options);

// Any of the above, or an archive of what follows.
GraphFile read_any(Input& input, const ReadOptions& options);

GraphFile read_edge_frame(const Frame& frame, const ReadOptions& options);

// ---- Several. Nothing if the bundle is not of that format.

std::optional<GraphFile> read_npz(const Bundle& bundle, const ReadOptions& options);
std::optional<GraphFile> read_ogb(const Bundle& bundle, const ReadOptions& options);
std::optional<GraphFile> read_graphbolt(const Bundle& bundle, const ReadOptions& options);

// What hopd/_networkx.py makes of a NetworkX graph.
GraphFile read_networkx_archive(const Bundle& bundle, const ReadOptions& options);

// ---- For all of them

// For a sparse matrix that stores so many.
void warn_of_zeros(std::uint64_t count, Remarks& remarks);

// The edges of a member of a dataset, whose ids are node numbers.
EdgeFile read_numbered_edges(Input& input, const ReadOptions& options);

// From a matrix's rows to its columns.
GraphFile bipartite(EdgeFile edges, NodeFile from, NodeFile to);

}  // namespace hopd::import
