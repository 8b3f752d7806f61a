// The Open Graph Benchmark's folders.
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "libclient/import/arrays/npy_array.h"
#include "libclient/import/arrays/number_table.h"
#include "libclient/import/arrays/sparse_matrix.h"
#include "libclient/import/formats/formats.h"
#include "libclient/import/io/line_reader.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

constexpr const char* kRaw = "raw/";

// Whether `title` names an OGB dataset that stores each undirected edge only once.
bool stores_each_edge_once(const std::string& title) {
  constexpr std::array kSets{"products", "proteins", "ppa",    "ppassoc",       "collab",  "ddi",
                             "ppi",      "bace",     "bbbp",   "chembl",        "clintox", "esol",
                             "freesolv", "hiv",      "lipo",   "lipophilicity", "muv",     "pcba",
                             "sider",    "tox21",    "toxcast"};
  std::string words = lowered(title);
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  std::string_view rest = words;
  for (std::string_view word; !(word = take_word(rest)).empty();) {
    if (word.starts_with("mol")) word.remove_prefix(3);
    if (std::ranges::count(kSets, word) > 0) return true;
  }
  return false;
}

// Translates OGB's name for an array into PyG's.
std::string attribute_name(std::string name) {
  std::ranges::replace(name, '-', '_');
  const std::map<std::string, std::string> usual{
      {"node_feat", "x"}, {"node_label", "y"}, {"edge_feat", "edge_attr"}};
  return usual.contains(name) ? usual.at(name) : name;
}

std::vector<std::string> split_at(std::string_view text, std::string_view mark) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at <= text.size(); at += parts.back().size() + mark.size()) {
    parts.emplace_back(text.substr(at, text.find(mark, at) - at));
  }
  return parts;
}

class OgbReader {
 public:
  OgbReader(const Bundle& bundle, const ReadOptions& options) : bundle_(bundle), options_(options) {
    for (const std::string& member : bundle.names()) {
      for (const std::string_view ending : {".csv.gz", ".csv", ".npz"}) {
        if (member.ends_with(ending))
          members_.emplace(member.substr(0, member.size() - ending.size()), member);
      }
    }
  }

  bool is_there() const {
    return has("num-node-list") || has("num-node-dict") || has("edge_index_dict") || has("data");
  }

  GraphFile read() && {
    if (has("num-node-dict")) {
      read_typed_csv();
    } else if (has("edge_index_dict")) {
      read_typed_npz();
    } else {
      graph_ = GraphFile::plain();
      has("data") ? read_npz_data() : read_csv();
    }
    read_splits();
    std::string title = bundle_.title();
    for (const std::string& member : bundle_.names()) {
      if (member.starts_with("RELEASE_"))
        title += " " + bundle_.read(member, [](Input& input) {
          return std::string(LineReader(input).next().value_or(""));
        });
    }
    const bool doubles = !graph_.is_typed() && stores_each_edge_once(title);
    if (doubles) double_edges();
    graph_.remarks.lead_with(
        doubles
            ? "an OGB dataset that stores each edge once: row i gives edges 2i and, reversed, 2i+1"
            : "an OGB dataset, with its edges as they are stored (else `undirected`)"_marked);
    return std::move(graph_);
  }

 private:
  bool has(const std::string& stem) const { return members_.contains(kRaw + stem); }

  std::string member(const std::string& stem) const {
    return has(stem) ? members_.at(kRaw + stem) : kRaw + stem + ".csv.gz";
  }

  // Lists the members under `folder`, without that prefix and without their extensions.
  std::vector<std::string> stems_under(const std::string& folder) const {
    std::vector<std::string> stems;
    for (const auto& [stem, name] : members_) {
      if (stem.starts_with(folder)) stems.push_back(stem.substr(folder.size()));
    }
    return stems;
  }

  AttributeFile numbers(const std::string& name) const {
    return bundle_.read(name, [](Input& input) { return read_number_table(input, ""); });
  }

  template <class Use>
  void with_npz(const std::string& stem, Use use) const {
    bundle_.read(member(stem), [&](Input& input) {
      const Bundle npz(input);
      std::vector<std::string> keys = npz.names();
      for (std::string& key : keys) key.resize(key.size() - (key.ends_with(".npy") ? 4 : 0));
      use(npz, keys);
    });
  }

  static void attach(std::vector<AttributeFile>& attrs, AttributeFile array,
                     const std::string& name, std::uint64_t rows) {
    within(protocol::printable(name),
           [&] { check_rows(array, rows, name.starts_with("edge") ? "edge" : "node"); });
    array.info.name = attribute_name(name);
    add_attribute(attrs, std::move(array));
  }

  static void attach_to(NodeFile& nodes, EdgeFile& edges, AttributeFile array,
                        const std::string& name) {
    name.starts_with("edge") ? attach(edges.attrs, std::move(array), name, edges.sources.size())
                             : attach(nodes.attrs, std::move(array), name, nodes.num_nodes);
  }

  static bool is_attribute(const std::string& name) {
    return name.find('/') == std::string::npos && name != "edge_index" && name.size() > 5 &&
           (name.starts_with("node") || name.starts_with("edge")) &&
           (name[4] == '-' || name[4] == '_');
  }

  EdgeFile edges_in(const Bundle& bundle, const std::string& name) const {
    return bundle.read(name, [&](Input& input) { return read_numbered_edges(input, options_); });
  }

  void read_csv() {
    graph_.relations[0] = edges_in(bundle_, member("edge"));
    join_graphs(integers_in(numbers(member("num-node-list"))),
                integers_in(numbers(member("num-edge-list"))));
    for (const std::string& stem : stems_under(kRaw)) {
      if (is_attribute(stem) && !member(stem).ends_with(".npz"))
        attach_to(graph_.types[0], graph_.relations[0], numbers(member(stem)), stem);
    }
    if (firsts_.size() <= 2 || !has("graph-label")) return;
    const AttributeFile labels = bundle_.read(member("graph-label"), [&](Input& input) {
      // Some sets' labels are lists of words.
      const std::string_view first = input.peek(1).substr(0, input.peek(1).find_first_of(",\r\n"));
      const bool is_text = !first.empty() && !protocol::number_in<double>(first);
      return is_text ? AttributeFile{} : read_number_table(input, "graph_y");
    });
    if (labels.info.shape.empty() || labels.info.shape[0] + 1 != std::ssize(firsts_)) return;
    graph_.types[0].attrs.push_back(rows_of(labels, graph_of_each_node()));
  }

  void read_npz_data() {
    with_npz("data", [&](const Bundle& npz, const std::vector<std::string>& keys) {
      graph_.relations[0] = edges_in(npz, "edge_index.npy");
      join_graphs(integers_in(read_member(npz, "num_nodes_list")),
                  integers_in(read_member(npz, "num_edges_list")));
      for (const std::string& key : keys) {
        if (is_attribute(key))
          attach_to(graph_.types[0], graph_.relations[0], read_member(npz, key), key);
      }
    });
    if (!has("node-label")) return;
    with_npz("node-label", [&](const Bundle& npz, const auto& /*keys*/) {
      attach(graph_.types[0].attrs, read_member(npz, "node_label"), "node_label",
             graph_.types[0].num_nodes);
    });
  }

  // Each graph of a dataset numbers its nodes from 0, so the ids are offset to form one graph.
  void join_graphs(const std::vector<std::int64_t>& nodes,
                   const std::vector<std::int64_t>& edge_counts) {
    EdgeFile& edges = graph_.relations[0];
    std::size_t edge = 0;
    bool matches = nodes.size() == edge_counts.size();
    for (std::size_t i = 0; matches && i < nodes.size(); ++i) {
      matches = nodes[i] >= 0 &&
                static_cast<std::uint64_t>(edge_counts[i]) <= edges.sources.size() - edge;
      if (!matches) break;
      check_node_count(firsts_.back() + nodes[i], options_.limits);
      for (const std::size_t end = edge + edge_counts[i]; edge < end; ++edge) {
        matches &= std::max(edges.sources[edge], edges.targets[edge]) < nodes[i];
        edges.sources[edge] += firsts_.back();
        edges.targets[edge] += firsts_.back();
      }
      firsts_.push_back(static_cast<std::uint32_t>(firsts_.back() + nodes[i]));
    }
    if (!matches || edge != edges.sources.size()) {
      throw Fault(
          "its edges do not match its counts of nodes and edges. Download the dataset again.");
    }
    graph_.types[0].num_nodes = firsts_.back();
    if (nodes.size() <= 1) return;
    graph_.types[0].attrs.push_back(AttributeFile::of("graph", DType::int64, graph_of_each_node()));
    graph_.remarks.notes.push_back(fmt::format(
        "its {} graphs are joined into one; the attribute 'graph' tells them apart", nodes.size()));
  }

  std::vector<std::uint64_t> graph_of_each_node() const {
    std::vector<std::uint64_t> graphs;
    for (std::size_t i = 0; i + 1 < firsts_.size(); ++i) graphs.resize(firsts_[i + 1], i);
    return graphs;
  }

  void add_type(const std::string& type, const std::vector<std::int64_t>& counts) {
    if (counts.size() != 1 || counts[0] < 0 || type.empty())
      throw Fault("it does not count the nodes of one typed graph. Load each graph on its own.");
    check_node_count(counts[0], options_.limits);
    graph_.type(type).num_nodes = counts[0];
  }

  EdgeFile& add_relation(const std::string& key, EdgeFile edges) {
    const std::vector<std::string> parts = split_at(key, "___");
    if (parts.size() != 3)
      throw Fault(fmt::format("{} is not SRC___REL___DST. Rename it.", protocol::quote(key)));
    edges.relation = fmt::format("{}", fmt::join(parts, ":"));
    return graph_.relations.emplace_back(std::move(edges));
  }

  void read_typed_csv() {
    const auto counts = bundle_.read(member("num-node-dict"), read_word_table);
    if (counts.size() != 2 || counts[0].size() != counts[1].size()) add_type("", {});
    for (std::size_t i = 0; i < counts[0].size(); ++i)
      add_type(counts[0][i], {protocol::number_in<std::int64_t>(counts[1][i]).value_or(-1)});
    for (const std::vector<std::string>& triplet :
         bundle_.read(member("triplet-type-list"), read_word_table)) {
      const std::string key = fmt::format("{}", fmt::join(triplet, "___"));
      const std::string folder = "relations/" + key + "/";
      EdgeFile& edges = add_relation(key, edges_in(bundle_, member(folder + "edge")));
      for (const std::string& stem : stems_under(kRaw + folder)) {
        if (is_attribute(stem))
          attach(edges.attrs, numbers(member(folder + stem)), stem, edges.sources.size());
      }
    }
    for (NodeFile& nodes : graph_.types) {
      for (const std::string& folder :
           {"node-feat/" + nodes.type + "/", "node-label/" + nodes.type + "/"}) {
        for (const std::string& stem : stems_under(kRaw + folder))
          attach(nodes.attrs, numbers(member(folder + stem)), stem, nodes.num_nodes);
      }
    }
  }

  void read_typed_npz() {
    with_npz("num_nodes_dict", [&](const Bundle& npz, const std::vector<std::string>& types) {
      for (const std::string& type : types) add_type(type, integers_in(read_member(npz, type)));
      if (types.empty()) add_type("", {});
    });
    std::vector<std::string> relations;
    with_npz("edge_index_dict", [&](const Bundle& npz, const std::vector<std::string>& keys) {
      for (const std::string& key : relations = keys)
        add_relation(key, edges_in(npz, key + ".npy"));
    });
    for (const std::string& stem : stems_under(kRaw)) {
      if (!is_attribute(stem) || stem == "edge_index_dict" || !member(stem).ends_with(".npz"))
        continue;
      with_npz(stem, [&](const Bundle& npz, const std::vector<std::string>& keys) {
        for (const std::string& key : keys) {
          const auto relation = std::ranges::find(relations, key);
          if (relation != relations.end()) {
            EdgeFile& edges = graph_.relations[relation - relations.begin()];
            attach(edges.attrs, read_member(npz, key), stem, edges.sources.size());
          } else {
            attach(graph_.type(key).attrs, read_member(npz, key), stem, graph_.type(key).num_nodes);
          }
        }
      });
    }
  }

  // Reads split/NAME/[TYPE/]PART. Splits for link prediction are pickles, and stay unread.
  void read_splits() {
    std::set<std::string> kinds;
    for (const std::string& stem : stems_under("split/")) kinds.insert(split_at(stem, "/")[0]);
    for (const std::string& stem : stems_under("split/")) {
      const std::vector<std::string> path = split_at(stem, "/");
      if (path.size() != (graph_.is_typed() ? 3 : 2)) continue;
      NodeFile& nodes = graph_.is_typed() ? graph_.type(path[1]) : graph_.types[0];
      std::vector<std::int64_t>& split =
          nodes.splits[(kinds.size() > 1 ? path[0] + "." : "") + path.back()];
      const bool of_graphs = firsts_.size() > 2;
      bundle_.read(members_.at("split/" + stem), [&](Input& input) {
        for (const std::uint32_t id : ids_in(read_number_table(input, ""),
                                             of_graphs ? firsts_.size() - 1 : nodes.num_nodes)) {
          for (std::int64_t node = of_graphs ? firsts_[id] : id;
               node < (of_graphs ? firsts_[id + 1] : id + 1); ++node)
            split.push_back(node);
        }
      });
    }
  }

  void double_edges() {
    EdgeFile& edges = graph_.relations[0];
    const std::size_t given = edges.sources.size();
    check_edge_count(2 * given, options_.limits);
    edges.sources.resize(2 * given);
    edges.targets.resize(2 * given);
    for (std::size_t i = given; i-- > 0;) {
      const auto [source, target] = std::pair(edges.sources[i], edges.targets[i]);
      edges.sources[2 * i] = edges.targets[2 * i + 1] = source;
      edges.targets[2 * i] = edges.sources[2 * i + 1] = target;
    }
    std::vector<std::uint64_t> rows(edges.attrs.empty() ? 0 : 2 * given);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = i / 2;
    for (AttributeFile& each : edges.attrs) each = rows_of(each, rows);
    graph_.reverses = Reverses::included;
  }

  const Bundle& bundle_;
  const ReadOptions& options_;
  std::map<std::string, std::string> members_;  // Keyed by the name without its extension.
  GraphFile graph_;
  std::vector<std::uint32_t> firsts_{0};  // Each graph's first node, and the end.
};

}  // namespace

std::optional<GraphFile> read_ogb(const Bundle& bundle, const ReadOptions& options) {
  if (bundle.has("num-node-list.csv.gz") || bundle.has("num-node-dict.csv.gz")) {
    throw Fault(
        "it is the raw folder of an OGB dataset. Name the folder above, whose name tells whether "
        "edges go both ways.");
  }
  OgbReader reader(bundle, options);
  if (!reader.is_there()) return std::nullopt;
  GraphFile graph = std::move(reader).read();
  if (graph.relations.empty()) throw Fault("it lists no relation. Download the dataset again.");
  return graph;
}

}  // namespace hopd::import
