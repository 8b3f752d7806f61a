// A graph that has been read, in memory of its own.
#pragma once

#include <hopd/client.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hopd::import {

struct AttributeFile {
  AttributeInfo info;
  std::vector<char> values;

  template <class T>
  static AttributeFile of(std::string name, DType dtype, const std::vector<T>& values,
                          std::vector<std::int64_t> shape = {}) {
    if (shape.empty()) shape = {std::ssize(values)};
    const auto* const bytes = reinterpret_cast<const char*>(values.data());
    return {{std::move(name), dtype, std::move(shape)}, {bytes, bytes + values.size() * sizeof(T)}};
  }

  AttributeView view() const { return {info, values.data()}; }
};

struct NodeFile {
  std::string type;  // Empty in a plain graph, like an EdgeFile's relation.
  std::uint64_t num_nodes = 0;
  std::vector<std::string> ids;  // Empty if the file's ids were kept.
  std::vector<AttributeFile> attrs;
  std::map<std::string, std::vector<std::int64_t>> splits;
};

struct EdgeFile {
  std::string relation;
  std::vector<std::uint32_t> sources;
  std::vector<std::uint32_t> targets;
  std::vector<AttributeFile> attrs;
};

// Whether an edge's reverse belongs to the graph, by its format's rules.
enum class Reverses : std::uint8_t { unknown, to_add, included };

struct GraphFile {
  std::vector<NodeFile> types;
  std::vector<EdgeFile> relations;
  std::vector<std::string> notes;  // How it was understood, in printable words.
  std::string weight_attr;
  std::string time_attr;
  bool times_are_dates = false;
  Reverses reverses = Reverses::unknown;
  bool coalesce = false;      // Some of its edges only stand in for ids that are not used.
  bool counts_nodes = false;  // Its format numbers the nodes, so its ids are never mapped.

  static GraphFile plain() { return {{NodeFile{}}, {EdgeFile{}}}; }
  bool is_typed() const { return !types.front().type.empty(); }

  // Adds the type if it is new.
  NodeFile& type(const std::string& name);

  void turn_round();

  // Adds what the format asks for to `options`, and says so in the notes if it overrides them.
  void complete(LoadOptions& options);

  Graph load(const Client& client, const std::string& name, const LoadOptions& options) const;
};

// A plain graph has one node type and one relation, without names.
Graph load_plain_or_typed(const Client& client, const std::string& name, const TypedEdgeList& graph,
                          const LoadOptions& options);

// Replaces one of the same name.
void add_attribute(std::vector<AttributeFile>& attrs, AttributeFile attribute);

}  // namespace hopd::import
