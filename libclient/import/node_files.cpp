#include "libclient/import/node_files.h"

#include <fmt/format.h>

#include "libclient/import/fields.h"
#include "libclient/import/line_reader.h"
#include "libclient/import/unpack.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

// Calls take(entry) for each, and then finish(). Either may throw Fault.
template <class Take, class Finish>
void read_entries(const std::string& path, const std::string& encoding, Take take, Finish finish) {
  try {
    Input input = open_unpacked(path, {});
    decode(input, encoding);
    LineReader lines(input);
    try {
      while (const std::optional<std::string_view> line = lines.next()) {
        const std::string_view entry = trimmed(*line);
        if (!entry.empty() && !entry.starts_with('#')) take(entry);
      }
      finish();
    } catch (Fault& fault) {
      fault.where = fmt::format("line {}", lines.number());
      throw;
    }
  } catch (const Fault& fault) {
    throw error_in(path, fault);
  }
}

}  // namespace

NodeFinder::NodeFinder(const NodeFile& graph) : num_nodes_(graph.num_nodes) {
  for (std::uint32_t node = 0; node < graph.ids.size(); ++node) mapped_[graph.ids[node]] = node;
}

std::optional<std::uint32_t> NodeFinder::find(std::string_view id) const {
  if (const auto found = mapped_.find(id); found != mapped_.end()) return found->second;
  if (const auto whole = whole_float_in(id)) return find(std::to_string(*whole));
  const std::uint32_t node = protocol::number_in<std::uint32_t>(id).value_or(UINT32_MAX);
  return mapped_.empty() && node < num_nodes_ ? std::optional(node) : std::nullopt;
}

std::vector<std::uint32_t> read_owners(const std::string& path, std::uint64_t num_nodes,
                                       std::uint32_t ranks) {
  std::vector<std::uint32_t> owners;
  const auto miscount = [&](const std::string& found) {
    return Fault(fmt::format("{}, but the graph has {} nodes. Give one rank a line, for each node.",
                             found, num_nodes));
  };
  const auto take = [&](std::string_view entry) {
    // NumPy's savetxt writes 1 as 1.000000000000000000e+00.
    const double rank = protocol::number_in<double>(entry).value_or(-1);
    const bool in_range = rank >= 0 && rank < ranks;  // NaN is not.
    if (!in_range || rank != static_cast<std::uint32_t>(rank)) {
      throw Fault(fmt::format("{} is no rank of this cluster. Give one a line, from 0 to {}.",
                              protocol::quote(entry), ranks - 1));
    }
    if (owners.size() == num_nodes) throw miscount("the file goes on");
    owners.push_back(static_cast<std::uint32_t>(rank));
  };
  read_entries(path, "", take, [&] {
    if (owners.size() < num_nodes) throw miscount(fmt::format("it ends after {}", owners.size()));
  });
  return owners;
}

std::vector<std::uint32_t> read_nodes(const std::string& path, const NodeFile& graph,
                                      const std::string& encoding) {
  const NodeFinder finder(graph);
  std::vector<std::uint32_t> nodes;
  FieldSplitter splitter;
  const auto take = [&](std::string_view entry) {
    const std::string_view id = entry.starts_with('"') ? splitter.split(entry, ',')[0] : entry;
    const std::optional<std::uint32_t> node = finder.find(id);
    if (!node) {
      throw Fault(fmt::format("the graph has no node {}. Give one id a line, without a header.",
                              protocol::quote(id)));
    }
    nodes.push_back(*node);
  };
  read_entries(path, encoding, take, [&] {
    if (nodes.empty()) throw Fault("it names no node. Give one id a line.");
  });
  return nodes;
}

}  // namespace hopd::import
