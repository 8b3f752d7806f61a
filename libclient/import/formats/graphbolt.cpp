// GraphBolt's OnDiskDataset, which `hopctl export` writes too.
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "libclient/import/arrays/npy_array.h"
#include "libclient/import/formats/formats.h"

namespace hopd::import {
namespace {

std::string text_at(const YAML::Node& node, const char* key) {
  return node[key] && !node[key].IsNull() ? node[key].as<std::string>() : "";
}

std::string type_of(const YAML::Node& node) {
  return text_at(node, "type") + text_at(node, "type_name");
}

std::vector<YAML::Node> list_at(const YAML::Node& node, const char* key) {
  return node && node[key] && !node[key].IsNull() ? node[key].as<std::vector<YAML::Node>>()
                                                  : std::vector<YAML::Node>();
}

// Rebuilds the edge list that an exported graph was loaded from. `ids` is sorted. An id that occurs
// twice belongs to an undirected edge, and a missing id to a repeat that was coalesced.
void restore_input(GraphFile& graph, EdgeFile& edges, const std::vector<std::int64_t>& ids,
                   std::uint64_t count) {
  if (ids.size() != edges.sources.size() || !std::ranges::is_sorted(ids) ||
      (ids.empty() ? count > 0
                   : ids.front() != 0 || static_cast<std::uint64_t>(ids.back()) >= count)) {
    throw Fault("its edge ids do not match its edges. Export the graph again.");
  }
  std::vector<std::uint64_t> rows(count);
  std::uint64_t used = 0;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (row > 0 && ids[row] == ids[row - 1]) {
      graph.reverses = Reverses::to_add;
    } else {
      rows[ids[row]] = row;
      ++used;
    }
  }
  graph.coalesce |= used < count;
  edges = edges_at(edges, rows);
}

class GraphBoltReader {
 public:
  GraphBoltReader(const Bundle& bundle, const ReadOptions& options)
      : bundle_(bundle), options_(options) {}

  GraphFile read(const YAML::Node& root) && {
    read_graph(root["graph"]);
    for (const YAML::Node& owner : {root["graph"], root}) {
      for (const YAML::Node& entry : list_at(owner, "feature_data")) read_feature(entry);
    }
    const std::vector<YAML::Node> tasks = list_at(root, "tasks");
    for (const YAML::Node& task : tasks)
      read_task(task, tasks.size() > 1 ? text_at(task, "name") + "." : "");
    if (root["hopd"]) read_own(root["hopd"]);
    graph_.remarks.lead_with(root["hopd"] ? "a graph that hopctl exported" : "a GraphBolt dataset");
    return std::move(graph_);
  }

 private:
  template <class Use>
  auto read_file(const YAML::Node& entry, Use use) const {
    const std::string path = text_at(entry, "path");
    if (text_at(entry, "format") == "torch") {
      throw Fault(fmt::format(
          "{} is a pickle, which can run code and is never read. Save it with numpy.save.",
          protocol::quote(path)));
    }
    if (!bundle_.can_open(path)) {
      throw Fault(fmt::format(
          "metadata.yaml names {}, which is not there. Add the file, or remove its entry.",
          protocol::quote(path)));
    }
    return bundle_.read(path, use);
  }

  AttributeFile array_at(const YAML::Node& entry, MayMap may_map = MayMap::no) const {
    return read_file(entry, [&](Input& input) {
      return read_npy_array(input, text_at(entry, "name"), may_map);
    });
  }

  template <class Part>
  static Part& named(std::vector<Part>& parts, std::string Part::* name,
                     const std::string& wanted) {
    const auto found = std::ranges::find(parts, wanted, name);
    if (found != parts.end()) return *found;
    if (parts.size() == 1) return parts.front();
    throw Fault(fmt::format("metadata.yaml has no type {} under 'graph'. Add it there.",
                            protocol::quote(wanted)));
  }
  NodeFile& nodes_for(const YAML::Node& entry) {
    return named(graph_.types, &NodeFile::type, type_of(entry));
  }
  EdgeFile& edges_for(const YAML::Node& entry) {
    return named(graph_.relations, &EdgeFile::relation, type_of(entry));
  }

  void read_graph(const YAML::Node& graph) {
    for (const YAML::Node& entry : list_at(graph, "nodes")) {
      check_node_count(graph_.type(type_of(entry)).num_nodes = entry["num"].as<std::uint64_t>(),
                       options_.limits);
    }
    for (const YAML::Node& entry : list_at(graph, "edges")) {
      graph_.relations.push_back(
          read_file(entry, [&](Input& input) { return read_numbered_edges(input, options_); }));
      graph_.relations.back().relation = type_of(entry);
    }
    const bool is_plain = graph_.types.size() == 1 && graph_.relations.size() == 1;
    if (graph_.types.empty() || graph_.relations.empty() || (!graph_.is_typed() && !is_plain)) {
      throw Fault(
          "metadata.yaml must list the nodes and the edges under 'graph', with a type each if "
          "there are several. A graph that was preprocessed is a pickle: name the original.");
    }
  }

  void read_feature(const YAML::Node& entry) {
    const bool of_edges = text_at(entry, "domain") == "edge";
    if (!of_edges && text_at(entry, "domain") != "node") {
      graph_.remarks.warnings.push_back(fmt::format("{} left out: it is not of nodes or edges",
                                                    protocol::quote(text_at(entry, "name"))));
      return;
    }
    // A task may yet add to "y".
    const bool is_only_sent = !of_edges && text_at(entry, "name") != "y";
    AttributeFile array = array_at(entry, is_only_sent ? MayMap::yes : MayMap::no);
    if (text_at(entry, "dtype") == "bfloat16" && array.info.dtype == DType::uint16)
      array.info.dtype = DType::bfloat16;
    within(protocol::printable(text_at(entry, "path")), [&] {
      check_rows(array, of_edges ? edges_for(entry).sources.size() : nodes_for(entry).num_nodes,
                 of_edges ? "edge" : "node");
    });
    add_attribute(of_edges ? edges_for(entry).attrs : nodes_for(entry).attrs, std::move(array));
  }

  // Seeds become a split, and their labels rows of "y". Sets of links are left out.
  void read_task(const YAML::Node& task, const std::string& prefix) {
    for (const auto& [key, split] :
         {std::pair("train_set", "train"), {"validation_set", "valid"}, {"test_set", "test"}}) {
      for (const YAML::Node& set : list_at(task, key)) {
        std::map<std::string, YAML::Node> data;
        for (const YAML::Node& entry : list_at(set, "data"))
          data.emplace(text_at(entry, "name") == "seed_nodes" ? "seeds" : text_at(entry, "name"),
                       entry);
        if (!data.contains("seeds") || type_of(set).find(':') != std::string::npos) continue;
        const AttributeFile seeds = array_at(data["seeds"]);
        if (seeds.info.shape.size() != 1) continue;
        NodeFile& nodes = nodes_for(set);
        const std::vector<std::uint32_t> ids = ids_in(seeds, nodes.num_nodes);
        nodes.splits[prefix + split].assign(ids.begin(), ids.end());
        if (data.contains("labels")) add_labels(nodes, prefix + "y", ids, array_at(data["labels"]));
      }
    }
  }

  static void add_labels(NodeFile& nodes, const std::string& name,
                         const std::vector<std::uint32_t>& ids, const AttributeFile& labels) {
    check_rows(labels, ids.size(), "seed");
    if (ids.empty()) return;
    const std::size_t width = labels.values.size() / ids.size();
    AttributeInfo info = labels.info;
    info.name = name;
    info.shape[0] = static_cast<std::int64_t>(nodes.num_nodes);
    auto all = std::ranges::find(nodes.attrs, name,
                                 [](const AttributeFile& each) { return each.info.name; });
    if (all == nodes.attrs.end()) {
      // A value with all bits set is -1 or NaN.
      const char unlabelled = info.dtype == DType::boolean ? '\0' : '\xff';
      all = nodes.attrs.insert(all, {info, std::vector<char>(nodes.num_nodes * width, unlabelled)});
    }
    if (all->info.dtype != info.dtype || all->info.shape != info.shape)
      throw Fault("its sets' labels differ in type or shape. Save them alike.");
    for (std::size_t i = 0; i < ids.size(); ++i)
      std::copy_n(labels.values.data() + i * width, width, all->values.data() + ids[i] * width);
  }

  void read_own(const YAML::Node& own) {
    graph_.weight_attr = text_at(own, "weight_attr");
    graph_.time_attr = text_at(own, "time_attr");
    graph_.times_are_dates = own["times_are_dates"].as<bool>(false);
    graph_.coalesce = own["coalesce"].as<bool>(false);
    if (own["undirected"].as<bool>(false)) graph_.reverses = Reverses::to_add;
    for (const YAML::Node& entry : list_at(own, "splits"))
      nodes_for(entry).splits[text_at(entry, "name")] = integers_in(array_at(entry));
    for (const YAML::Node& entry : list_at(own, "ids"))
      nodes_for(entry).ids = read_file(entry, read_ids);
    for (const YAML::Node& entry : list_at(own, "unused_ids")) {
      NodeFile& nodes = nodes_for(entry);
      nodes.holes = ids_in(array_at(entry), nodes.num_nodes);
    }
    for (const YAML::Node& entry : list_at(own, "edge_ids")) {
      const auto count = entry["count"].as<std::uint64_t>();
      check_edge_count(count, options_.limits);
      restore_input(graph_, edges_for(entry), integers_in(array_at(entry)), count);
    }
    if (graph_.reverses != Reverses::to_add || !graph_.is_typed()) return;
    // The reverse relations come last. They are dropped, since an undirected load adds them again.
    const auto between_types =
        std::ranges::count_if(graph_.relations, joins_two_types, &EdgeFile::relation);
    graph_.relations.resize(graph_.relations.size() - between_types / 2);
  }

  static std::vector<std::string> read_ids(Input& input) try {
    return nlohmann::json::parse(input.peek_all()).get<std::vector<std::string>>();
  } catch (const nlohmann::json::exception&) {
    throw Fault("it is no JSON list of strings. Export the graph again.");
  }

  const Bundle& bundle_;
  const ReadOptions& options_;
  GraphFile graph_;
};

}  // namespace

std::optional<GraphFile> read_graphbolt(const Bundle& bundle, const ReadOptions& options) {
  constexpr std::size_t kMostMetadataBytes = 16 << 20;
  if (!bundle.has("metadata.yaml")) return std::nullopt;
  const std::string text = bundle.read("metadata.yaml", [](Input& input) {
    if (input.peek(kMostMetadataBytes + 1).size() > kMostMetadataBytes)
      throw Fault("it is too long to describe a dataset. Name another.");
    return std::string(input.peek(1));
  });
  try {
    return GraphBoltReader(bundle, options).read(YAML::Load(text));
  } catch (const YAML::Exception& error) {
    throw Fault(fmt::format("{}. Write it as GraphBolt's OnDiskDataset reads it.",
                            protocol::printable(error.msg)),
                error.mark.is_null() ? "metadata.yaml"
                                     : fmt::format("metadata.yaml, line {}", error.mark.line + 1));
  }
}

}  // namespace hopd::import
