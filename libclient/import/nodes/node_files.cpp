#include "libclient/import/nodes/node_files.h"

#include <fmt/format.h>

#include "libclient/import/formats/parts.h"
#include "libclient/import/io/unpack.h"
#include "libclient/import/nodes/node_frame.h"
#include "libclient/import/nodes/node_rows.h"

namespace hopd::import {
namespace {

Fault unknown_node(std::string_view id) {
  return Fault(
      fmt::format("the graph has no node {}. Give one id a line, and call any header 'id'.",
                  protocol::quote(id)));
}

void for_each_listed(const Source& source, const NodeFinder& finder, const ReadOptions& options,
                     Remarks& remarks, const std::function<void(std::string_view)>& visit) {
  Input input = open_parts(part_files(source.paths), options);
  NodeRows rows(input, finder, {AttributeKind::members});
  if (rows.layout().header_may_be_row && rows.layout().width == 1)
    throw unknown_node(rows.layout().names[0]);
  rows.for_each([&](NodeRows::Row cells) { visit(cells[rows.columns().id]); });
  remarks.add({{}, rows.warnings()}, protocol::printable(source.label()));
}

}  // namespace

std::vector<std::uint32_t> read_owners(const std::string& path, std::uint64_t num_nodes,
                                       std::uint32_t ranks) try {
  Input input = open_unpacked(path, {});
  decode(input);
  LineReader lines(input);
  std::vector<std::uint32_t> owners;
  const auto miscount = [&](const std::string& found) {
    return Fault(fmt::format("{}, but the graph has {} nodes. Give one rank a line, for each node.",
                             found, num_nodes));
  };
  lines.naming_the_line([&] {
    while (const std::optional<std::string_view> line = lines.next()) {
      const std::string_view entry = trimmed(*line);
      if (entry.empty() || entry.starts_with('#')) continue;
      // NumPy's savetxt writes 1 as 1.000000000000000000e+00.
      const double rank = protocol::number_in<double>(entry).value_or(-1);
      const bool in_range = rank >= 0 && rank < ranks;  // NaN is not.
      if (!in_range || rank != static_cast<std::uint32_t>(rank)) {
        throw Fault(fmt::format("{} is no rank of this cluster. Give one a line, from 0 to {}.",
                                protocol::quote(entry), ranks - 1));
      }
      if (owners.size() == num_nodes) throw miscount("the file goes on");
      owners.push_back(static_cast<std::uint32_t>(rank));
    }
    if (owners.size() < num_nodes) throw miscount(fmt::format("it ends after {}", owners.size()));
  });
  return owners;
} catch (const Fault& fault) {
  throw error_in(path, fault);
}

std::vector<std::uint32_t> read_nodes(const Source& source, const NodeFile& graph,
                                      const ReadOptions& options, Remarks& remarks) try {
  const NodeFinder finder(graph);
  std::vector<std::uint32_t> nodes;
  if (const auto frame = frame_of(source, options)) {
    for_each_member(*frame, [&](const std::string& id) {
      if (const std::optional<std::uint32_t> node = finder.find(id)) return nodes.push_back(*node);
      throw Error(ErrorCode::node_out_of_range,
                  fmt::format("a split names node {}, which the graph lacks. Give the ids of its "
                              "edges or its node tables.",
                              protocol::quote(id)));
    });
    return nodes;
  }
  for_each_listed(source, finder, options, remarks, [&](std::string_view id) {
    const std::optional<std::uint32_t> node = finder.find(id);
    if (!node) throw unknown_node(id);
    nodes.push_back(*node);
  });
  return nodes;
} catch (const Fault& fault) {
  throw error_in(source.label(), fault);
}

std::vector<std::string> read_ids(const Source& source, const NodeFile& graph,
                                  const ReadOptions& options, Remarks& remarks) try {
  std::vector<std::string> ids;
  const auto add = [&](std::string_view id) { ids.emplace_back(id); };
  const auto frame = frame_of(source, options);
  frame ? for_each_member(*frame, add)
        : for_each_listed(source, NodeFinder(graph), options, remarks, add);
  return ids;
} catch (const Fault& fault) {
  throw error_in(source.label(), fault);
}

}  // namespace hopd::import
