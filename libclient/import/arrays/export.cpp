#include "libclient/import/arrays/export.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <hopd/error.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "libclient/import/arrays/npy_header.h"
#include "libclient/protocol/text.h"
#include "shm/descriptor.h"

namespace hopd::import {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Everything is read by sampling, which serves a partitioned graph as well.
constexpr std::size_t kBatchBytes = 16 << 20;
constexpr std::size_t kNodesABatchOfEdges = 2048;

std::size_t bytes_a_row(const AttributeInfo& info) {
  return std::accumulate(info.shape.begin() + 1, info.shape.end(), bytes_of(info.dtype),
                         std::multiplies());
}

// A new file of a fixed size, in memory. Its room is reserved, so a full disk shows here.
class MappedFile {
 public:
  MappedFile(const fs::path& path, std::string_view head, std::uint64_t body_bytes)
      : head_(head.size()), size_(head.size() + body_bytes) {
    const shm::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    const int cause = file ? posix_fallocate(file.get(), 0, static_cast<off_t>(size_)) : errno;
    void* const mapped =
        cause == 0 ? mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)
                   : MAP_FAILED;
    if (mapped == MAP_FAILED)
      throw std::system_error(cause != 0 ? cause : errno, std::generic_category());
    memory_ = {static_cast<char*>(mapped), [size = size_](char* start) { munmap(start, size); }};
    std::ranges::copy(head, memory_.get());
  }

  template <class T = char>
  T* body() const {
    return reinterpret_cast<T*>(memory_.get() + head_);
  }

  void finish() const {
    if (msync(memory_.get(), size_, MS_SYNC) != 0)
      throw std::system_error(errno, std::generic_category());
  }

 private:
  std::size_t head_;
  std::size_t size_;
  std::shared_ptr<char> memory_;
};

// NumPy has no bfloat16, so that is written as its bits.
std::string npy_head(const AttributeInfo& info) {
  const char kind = info.dtype == DType::bfloat16 ? 'u' : name_of(info.dtype)[0];
  std::string dict = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},), }}",
                                 kind, bytes_of(info.dtype), fmt::join(info.shape, ", "));
  dict.resize((dict.size() + 10) / 64 * 64 + 53, ' ');
  dict += '\n';
  return fmt::format("{}\1{}{}{}{}", kNpyMagic, '\0', static_cast<char>(dict.size() % 256),
                     static_cast<char>(dict.size() / 256), dict);
}

// Every string is quoted, or a name such as `no` or `2020` would be read as something else.
void emit(YAML::Emitter& yaml, const Json& value) {  // NOLINT(misc-no-recursion)
  if (value.is_string()) {
    yaml << YAML::DoubleQuoted << value.get<std::string>();
  } else if (value.is_primitive()) {
    yaml << value.dump();
  } else {
    yaml << (value.is_object() ? YAML::BeginMap : YAML::BeginSeq);
    for (const auto& [key, inner] : value.items()) {
      if (value.is_object()) yaml << key;
      emit(yaml, inner);
    }
    yaml << (value.is_object() ? YAML::EndMap : YAML::EndSeq);
  }
}

class Exporter {
 public:
  Exporter(const Graph& graph, fs::path folder) : graph_(graph), folder_(std::move(folder)) {}

  void write() {
    const GraphInfo& info = graph_.info();
    root_["dataset_name"] = info.name;
    for (const NodeTypeInfo& type : info.node_types) write_nodes(type);
    for (const RelationInfo& relation : info.relations) write_edges(relation);
    Json& own = root_["hopd"];
    own["weight_attr"] = info.weight_attr;
    own["time_attr"] = info.time_attr;
    own["times_are_dates"] = info.times_are_dates;
    own["undirected"] = info.undirected;
    own["coalesce"] = info.coalesce;
    // metadata.yaml is written last, so that a folder without it is known to be unfinished.
    YAML::Emitter yaml;
    emit(yaml, root_);
    MappedFile(folder_ / names.emplace_back("metadata.yaml"), fmt::format("{}\n", yaml.c_str()), 0)
        .finish();
  }

  std::vector<std::string> names;

 private:
  // Users choose the names, so a file's name gets a unique number and only safe characters.
  Json entry_for(const std::string& owner, const std::string& what, const char* ending) {
    std::string name = (owner.empty() ? what : owner + "-" + what).substr(0, 100);
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
    Json entry;
    if (!owner.empty()) entry["type"] = owner;
    entry["path"] = names.emplace_back(fmt::format("{}-{}{}", names.size(), name, ending));
    return entry;
  }

  std::pair<Json, MappedFile> new_array(const std::string& owner, const AttributeInfo& info) {
    Json entry = entry_for(owner, info.name, ".npy");
    entry["format"] = "numpy";
    if (info.dtype == DType::bfloat16) entry["dtype"] = "bfloat16";
    return {entry,
            MappedFile(folder_ / names.back(), npy_head(info), info.shape[0] * bytes_a_row(info))};
  }

  MappedFile new_feature(const char* domain, const std::string& owner, const AttributeInfo& info) {
    auto [entry, file] = new_array(owner, info);
    entry["domain"] = domain;
    entry["name"] = info.name;
    root_["feature_data"].push_back(entry);
    return file;
  }

  std::vector<std::int64_t> all_nodes(const std::string& type) const {
    std::vector<std::int64_t> nodes(graph_.info().node_type(type).num_nodes);
    std::iota(nodes.begin(), nodes.end(), 0);
    return nodes;
  }

  void write_nodes(const NodeTypeInfo& type) {
    Json listed;
    if (!type.name.empty()) listed["type"] = type.name;
    listed["num"] = type.num_nodes;
    root_["graph"]["nodes"].push_back(listed);
    const std::vector<std::int64_t> nodes = all_nodes(type.name);
    for (const AttributeInfo& info : type.attrs) {
      const MappedFile file = new_feature("node", type.name, info);
      char* next = file.body();
      for (const Batch& batch :
           graph_.stream_typed({{type.name, nodes}}, {.node_attrs = {info.name}},
                               {.batch_size = kBatchBytes / (bytes_a_row(info) + 64) + 1})) {
        const Tensor& rows =
            (type.name.empty() ? batch : batch.node_types.at(type.name)).node_attrs.at(info.name);
        next = std::copy_n(static_cast<const char*>(rows.data()), rows.size_bytes(), next);
      }
      file.finish();
    }
    for (const std::string& name : type.splits) {
      const std::vector<std::int64_t> members = graph_.split(name, type.name);
      auto [entry, file] = new_array(type.name, {name, DType::int64, {std::ssize(members)}});
      std::ranges::copy(members, file.body<std::int64_t>());
      file.finish();
      entry["name"] = name;
      root_["hopd"]["splits"].push_back(entry);
    }
    if (type.unused_ids > 0) {
      auto [entry, file] = new_array(type.name, {"unused_ids", DType::int64, {type.unused_ids}});
      std::ranges::set_difference(nodes, graph_.nodes(type.name), file.body<std::int64_t>());
      file.finish();
      root_["hopd"]["unused_ids"].push_back(entry);
    }
    if (!type.mapped_ids) return;
    root_["hopd"]["ids"].push_back(entry_for(type.name, "ids", ".json"));
    MappedFile(folder_ / names.back(),
               nlohmann::json(graph_.to_ids(nodes, type.name)).dump(0) + "\n", 0)
        .finish();
  }

  // Calls visit(edges, index, source, target) for each edge of the relation.
  template <class Visit>
  void for_each_edge(const RelationInfo& relation, std::vector<std::string> attrs,
                     Visit visit) const {
    const SampleOptions options{.strategy = Strategy::first,
                                .edge_ids = true,
                                .edge_attrs = std::move(attrs),
                                .relation_fanouts = {{relation.name, {-1}}}};
    const bool typed = graph_.info().is_typed();
    for (const Batch& batch :
         graph_.stream_typed({{relation.target_type, all_nodes(relation.target_type)}}, options,
                             {.batch_size = kNodesABatchOfEdges})) {
      const SampledEdges& edges = typed ? batch.relations.at(relation.name) : batch;
      const Array& sources = typed ? batch.node_types.at(relation.source_type).node : batch.node;
      const Array& targets = typed ? batch.node_types.at(relation.target_type).node : batch.node;
      for (std::size_t i = 0; i < edges.row.size(); ++i)
        visit(edges, i, sources[edges.row[i]], targets[edges.col[i]]);
    }
  }

  void write_edges(const RelationInfo& relation) {
    std::vector<std::uint64_t> next_row;  // Each edge id's count, and later its next output row.
    for_each_edge(relation, {},
                  [&](const SampledEdges& edges, std::size_t i, auto /*source*/, auto /*target*/) {
                    if (std::ssize(next_row) <= edges.edge[i]) next_row.resize(edges.edge[i] + 1);
                    ++next_row[edges.edge[i]];
                  });
    // Rows of attributes may go on past the last id that is used.
    if (!relation.attrs.empty()) next_row.resize(relation.attrs.front().shape[0]);
    // A load can skip an id only for a repeated edge, so the ids of removed edges are closed up.
    const bool closes_gaps = graph_.info().updates > 0;
    const auto is_listed = [&](std::uint64_t count) { return count > 0 || !closes_gaps; };
    const bool ids_are_rows = std::ranges::all_of(
        next_row, [&](std::uint64_t count) { return count == 1 || !is_listed(count); });
    std::vector<std::int64_t> listed_ids;  // Of each output row.
    std::int64_t id_count = 0;
    for (const std::uint64_t count : next_row) {
      if (!ids_are_rows) listed_ids.insert(listed_ids.end(), count, id_count);
      id_count += is_listed(count) ? 1 : 0;
    }
    std::exclusive_scan(next_row.begin(), next_row.end(), next_row.begin(), std::uint64_t{0});

    const std::int64_t count = relation.num_edges;
    const auto [entry, ends] = new_array(relation.name, {"edges", DType::int64, {2, count}});
    root_["graph"]["edges"].push_back(entry);
    std::vector<MappedFile> files;
    std::vector<std::string> attrs;
    for (AttributeInfo info : relation.attrs) {
      info.shape[0] = count;
      files.push_back(new_feature("edge", relation.name, info));
      attrs.push_back(info.name);
    }
    if (!ids_are_rows) {
      auto [listed, file] = new_array(relation.name, {"edge_ids", DType::int64, {count}});
      listed["count"] = id_count;
      root_["hopd"]["edge_ids"].push_back(listed);
      std::ranges::copy(listed_ids, file.body<std::int64_t>());
      file.finish();
    }
    auto* const sources = ends.body<std::int64_t>();
    for_each_edge(
        relation, attrs,
        [&](const SampledEdges& edges, std::size_t i, std::int64_t source, std::int64_t target) {
          const std::uint64_t row = next_row[edges.edge[i]]++;
          sources[row] = source;
          sources[count + row] = target;
          for (std::size_t each = 0; each < attrs.size(); ++each) {
            const std::size_t width = bytes_a_row(relation.attrs[each]);
            std::copy_n(
                static_cast<const char*>(edges.edge_attrs.at(attrs[each]).data()) + i * width,
                width, files[each].body() + row * width);
          }
        });
    ends.finish();
    for (const MappedFile& file : files) file.finish();
  }

  const Graph& graph_;
  fs::path folder_;
  Json root_;
};

}  // namespace

std::vector<std::string> export_graph(const Graph& graph, const std::string& folder) {
  Exporter exporter(graph, folder);
  try {
    if (!fs::create_directories(folder) && !fs::is_empty(folder)) {
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("{} is not empty. Name a new or empty folder.", protocol::quote(folder)));
    }
    exporter.write();
    return exporter.names;
  } catch (const std::exception& error) {
    std::error_code ignored;
    for (const std::string& name : exporter.names) fs::remove(fs::path(folder) / name, ignored);
    const auto* const failure = dynamic_cast<const std::system_error*>(&error);
    if (failure == nullptr) throw;
    throw Error(
        ErrorCode::system,
        fmt::format(
            "cannot write to {}: {}. Name a folder that you may write to, with room for the graph.",
            protocol::quote(folder), failure->code().message()));
  }
}

}  // namespace hopd::import
