// Edges in a .npy array.
#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/text/columns.h"
#include "libclient/protocol/array_names.h"

namespace hopd::import {
namespace {

NpyHeader read_header(Input& input) {
  NpyHeader header = read_npy_header(input);
  if (header.kind == 'i' || header.kind == 'u') return header;
  throw Fault(fmt::format(
      "the array's type is {}, and node ids are integers. Save it after astype('int64').",
      header.type));
}

// The array as `edges` records of `fields` values, stored record by record or field by field.
struct Table {
  std::uint64_t edges = 0;
  std::uint64_t fields = 2;
  bool by_field = false;
  std::size_t source = 0;
  std::size_t target = 1;
  std::string description;
};

Table table_in(const NpyHeader& header, const ReadOptions& options) {
  const std::vector<std::uint64_t>& shape = header.shape;
  const bool chosen = !options.source_column.empty();
  if (shape.size() != 2 || (!chosen && shape[0] != 2 && shape[1] != 2)) {
    throw Fault(
        fmt::format("the array's shape is [{}]. Save edges as [2, E] or [E, 2], or name two "
                    "columns of [E, k] with `src` and `dst`."_marked,
                    fmt::join(shape, ", ")));
  }
  // The longer side counts the edges.
  const bool edge_index = chosen ? shape[0] < shape[1] : shape[0] == 2;
  Table table{.edges = shape[edge_index ? 1 : 0],
              .fields = shape[edge_index ? 0 : 1],
              .by_field = edge_index != header.fortran_order};
  if (chosen) {
    table.source = column_numbered(options.source_column, table.fields);
    table.target = column_numbered(options.target_column, table.fields);
    if (table.source == table.target)
      throw Fault("`src` and `dst` are one column. Give two."_marked);
  }
  table.description =
      fmt::format("a [{0}] array; edges run from {1} {2} to {1} {3}", fmt::join(shape, ", "),
                  edge_index ? "row" : "column", table.source + 1, table.target + 1);
  if (edge_index && shape[1] == 2) table.description += " (`src` 1 `dst` 2 reads columns)"_marked;
  return table;
}

class NpyReader {
 public:
  NpyReader(Input& input, const ReadOptions& options)
      : input_(input),
        header_(read_header(input)),
        table_(table_in(header_, options)),
        edges_({.ids = options.ids == IdPolicy::map ? IdPolicy::map : IdPolicy::keep,
                .num_nodes = options.num_nodes,
                .limits = options.limits},
               "edge") {}

  GraphFile read() && {
    check_edge_count(table_.edges, input_.limits());
    if (table_.by_field && table_.edges > 0) {
      read_by_field();
    } else {
      read_by_record();
    }
    if (!input_.peek(1).empty()) throw Fault("more follows the array. Save one array in the file.");
    GraphFile graph = std::move(edges_).finish();
    graph.remarks.notes = {table_.description};
    if (graph.types[0].range == NodeRange::named) graph.types[0].range = NodeRange::to_largest;
    return graph;
  }

 private:
  std::uint64_t next_value() {
    const std::uint64_t value = unsigned_from(take(input_, header_.width), header_.big_endian);
    const std::size_t unused = 64 - 8 * header_.width;
    return header_.kind == 'i' ? static_cast<std::int64_t>(value << unused) >> unused : value;
  }

  void read_by_record() {
    for (std::uint64_t edge = 0; edge < table_.edges; ++edge) {
      std::uint64_t source = 0;
      std::uint64_t target = 0;
      for (std::uint64_t field = 0; field < table_.fields; ++field) {
        const std::uint64_t value = next_value();
        if (field == table_.source) source = value;
        if (field == table_.target) target = value;
      }
      add(edge, source, target);
    }
  }

  void read_by_field() {
    // The vector grows only as values arrive, since the header's count may be false.
    std::vector<std::uint64_t> earlier;
    const auto [first, second] = std::minmax(table_.source, table_.target);
    for (std::uint64_t field = 0; field < table_.fields; ++field) {
      for (std::uint64_t edge = 0; edge < table_.edges; ++edge) {
        const std::uint64_t value = next_value();
        if (field == first) earlier.push_back(value);
        if (field != second) continue;
        const bool is_source = field == table_.source;
        add(edge, is_source ? value : earlier[edge], is_source ? earlier[edge] : value);
      }
    }
  }

  void add(std::uint64_t edge, std::uint64_t source, std::uint64_t target) {
    const auto text = [&](std::uint64_t value) {
      return header_.kind == 'i' ? std::to_string(static_cast<std::int64_t>(value))
                                 : std::to_string(value);
    };
    try {
      if (std::max(source, target) >= protocol::kMaxNodes) {
        return edges_.add(text(source), text(target), edge);
      }
      edges_.add(static_cast<std::uint32_t>(source), static_cast<std::uint32_t>(target));
    } catch (Fault& fault) {
      fault.where = fmt::format("edge {}", edge);
      throw;
    }
  }

  Input& input_;
  NpyHeader header_;
  Table table_;
  EdgeCollector edges_;
};

}  // namespace

GraphFile read_npy(Input& input, const ReadOptions& options) {
  if (!options.one_of_several && !(options.weight_column + options.time_column).empty()) {
    throw Fault(
        "weights and times are read from text. Save it as CSV, or load the arrays from Python.");
  }
  GraphFile graph = NpyReader(input, options).read();
  if (!options.one_of_several || options.ids == IdPolicy::map) return graph;
  // An array states no node counts, so each type's count follows from its largest id.
  const EdgeFile& edges = graph.relations[0];
  graph.types = {{.num_nodes = nodes_needed_for(edges.sources), .range = NodeRange::to_largest},
                 {.num_nodes = nodes_needed_for(edges.targets), .range = NodeRange::to_largest}};
  graph.counts_nodes = true;
  return graph;
}

}  // namespace hopd::import
