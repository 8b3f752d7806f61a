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

// Throws Fault if the input is valid both as METIS and as an edge list.
bool is_metis(Input& input);
GraphFile read_metis(Input& input, const ReadOptions& options);

// The name of a format that NetworkX reads, such as "GraphML". It is empty for any other.
std::string networkx_format(Input& input);
GraphFile read_through_networkx(Input& input, const std::string& format,
                                const ReadOptions& options);

GraphFile read_edge_frame(const Frame& frame, const ReadOptions& options);

// ---- Several files. A reader returns nothing if the bundle is not of its format.

std::optional<GraphFile> read_npz(const Bundle& bundle, const ReadOptions& options);
std::optional<GraphFile> read_ogb(const Bundle& bundle, const ReadOptions& options);
std::optional<GraphFile> read_graphbolt(const Bundle& bundle, const ReadOptions& options);

// Reads the archive that hopd/_networkx.py writes for a NetworkX graph.
GraphFile read_networkx_archive(const Bundle& bundle, const ReadOptions& options);

// ---- Helpers that the readers share.

// Warns that a sparse matrix stores `count` explicit zeros, which become edges.
void warn_of_zeros(std::uint64_t count, Remarks& remarks);

// Reads a dataset's file of edges, whose ids are already node numbers.
EdgeFile read_numbered_edges(Input& input, const ReadOptions& options);

// A matrix that is not square joins two node types, "row" and "column".
GraphFile graph_of_matrix(EdgeFile entries, std::uint64_t rows, std::uint64_t columns);

}  // namespace hopd::import
