#include "daemon/update/apply.h"

#include <fmt/format.h>

#include <deque>

#include "daemon/update/attribute_changes.h"
#include "daemon/update/relation_editor.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/message.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using kernels::NodeId;
using protocol::span_of;
using protocol::tables_of;

void require_well_formed(bool holds) {
  if (!holds)
    throw Error(ErrorCode::bad_message, "the update is malformed. Use hopd's client library.");
}

// Returns the changes of each of `count` owners, or null.
template <class Changes>
std::vector<const Changes*> by_owner(const flatbuffers::Vector<flatbuffers::Offset<Changes>>* given,
                                     std::size_t count,
                                     std::uint32_t (Changes::*owner_of)() const) {
  std::vector<const Changes*> changes(count);
  for (const Changes* each : tables_of(given)) {
    const std::uint32_t owner = (each->*owner_of)();
    require_well_formed(owner < count && changes[owner] == nullptr);
    changes[owner] = each;
  }
  return changes;
}

class UpdateApplier {
 public:
  UpdateApplier(Draft& draft, const update::Update& update, const update::Facts* facts,
                const LoadLimits& limits)
      : draft_(draft),
        manifest_(draft.manifest()),
        facts_(facts),
        limits_(limits),
        node_changes_(
            by_owner(update.nodes(), manifest_.node_types.size(), &update::NodeChanges::type)),
        edge_changes_(
            by_owner(update.edges(), manifest_.relations.size(), &update::EdgeChanges::relation)),
        values_(draft, facts) {
    for (std::uint32_t i = 0; i < node_changes_.size(); ++i)
      types_.emplace_back(draft, i, node_changes_[i]);
    for (std::uint32_t i = 0; i < edge_changes_.size(); ++i) {
      relations_.emplace_back(draft, i, values_);
      if (edge_changes_[i] != nullptr) check(*edge_changes_[i]);
    }
  }

  Applied run() && {
    remove_edges();
    erase_nodes();
    add_nodes();
    // Rows come before the edges, which take their weights and times from them.
    for (std::uint32_t i = 0; i < types_.size(); ++i) change_node_attributes(i);
    for (std::uint32_t i = 0; i < relations_.size(); ++i) add_edges(i);
    for (RelationEditor& relation : relations_)
      applied_.has_removed |= relation.finish(facts_, applied_.learned);
    values_.list_wanted(applied_.learned);
    return std::move(applied_);
  }

 private:
  TypeEditor& sources_of(std::uint32_t relation) {
    return types_[manifest_.relations[relation].source_type];
  }
  TypeEditor& targets_of(std::uint32_t relation) {
    return types_[manifest_.relations[relation].target_type];
  }

  void check(const update::EdgeChanges& changes) const {
    const std::size_t added = protocol::size_of(changes.targets());
    const std::size_t removed = protocol::size_of(changes.removed_targets());
    require_well_formed(protocol::size_of(changes.sources()) == added &&
                        protocol::size_of(changes.removed_sources()) == removed);
    if (manifest_.edge_options || added + removed == 0) return;
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("graph '{}' was partitioned by a release that did not record whether it is "
                    "undirected, so its edges cannot be changed. Drop it and load it again.",
                    draft_.base().name()));
  }

  void remove_edges() {
    for (std::uint32_t i = 0; i < relations_.size(); ++i) {
      if (const update::EdgeChanges* const changes = edge_changes_[i]) {
        const char* const what = "an edge to remove";
        const std::vector sources = sources_of(i).find(span_of(changes->removed_sources()), what);
        relations_[i].remove(sources,
                             targets_of(i).find(span_of(changes->removed_targets()), what));
      }
    }
  }

  void erase_nodes() {
    std::vector<std::vector<NodeId>> erased(types_.size());
    for (std::uint32_t i = 0; i < types_.size(); ++i) {
      if (node_changes_[i] == nullptr) continue;
      std::vector<NodeId>& nodes = erased[i] =
          types_[i].find(span_of(node_changes_[i]->erased()), "the list to erase");
      std::ranges::sort(nodes);
      nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
      applied_.has_erased |= !nodes.empty();
    }
    for (std::uint32_t i = 0; i < relations_.size(); ++i)
      relations_[i].erase(erased[manifest_.relations[i].source_type],
                          erased[manifest_.relations[i].target_type]);
    for (std::uint32_t i = 0; i < types_.size(); ++i) types_[i].erase(erased[i]);
  }

  std::uint64_t most_nodes_of(std::uint32_t type) const {
    const std::uint64_t others =
        draft_.views().view.num_nodes() - manifest_.node_types[type].num_nodes;
    return std::max(std::min(limits_.nodes, protocol::kMaxNodes), others) - others;
  }

  void add_nodes() {
    for (std::uint32_t i = 0; i < types_.size(); ++i) types_[i].add_listed(most_nodes_of(i));
    for (std::uint32_t i = 0; i < relations_.size(); ++i) {
      const update::EdgeChanges* const changes = edge_changes_[i];
      if (changes == nullptr) continue;
      const bool adds_sources = changes->adds_nodes() || sources_of(i).is_by_id();
      const bool adds_targets = changes->adds_nodes() || targets_of(i).is_by_id();
      for (std::uint32_t edge = 0;
           (adds_sources || adds_targets) && edge < protocol::size_of(changes->targets()); ++edge) {
        if (adds_sources) sources_of(i).add_if_lacking(changes->sources()->Get(edge));
        if (adds_targets) targets_of(i).add_if_lacking(changes->targets()->Get(edge));
      }
    }
    for (std::uint32_t i = 0; i < types_.size(); ++i) {
      const update::Attributes* const given =
          node_changes_[i] != nullptr ? node_changes_[i]->attributes() : nullptr;
      for (const update::Rows* rows : tables_of(given != nullptr ? given->rows() : nullptr)) {
        if (!rows->adds_nodes()) continue;
        for (const std::uint32_t named : nodes_named_by(*rows)) types_[i].add_if_lacking(named);
      }
      types_[i].finish_adding(most_nodes_of(i));
    }
  }

  void change_node_attributes(std::uint32_t type) {
    const update::NodeChanges* const changes = node_changes_[type];
    if (changes == nullptr && types_[type].added().empty()) return;
    AttributeChanges(draft_, values_, changes != nullptr ? changes->attributes() : nullptr)
        .apply_to_nodes(type, types_[type], applied_.replacements);
    std::vector<Replacements::Split>& splits = applied_.replacements.splits;
    for (const update::Split* split : tables_of(changes != nullptr ? changes->splits() : nullptr)) {
      const std::string_view name = protocol::text_of(split->name());
      protocol::check_array_name(name);
      const std::string array = std::string(protocol::kSplitPrefix).append(name);
      require_well_formed(std::ranges::none_of(
          splits, [&](const auto& each) { return each.name == array && each.type == type; }));
      const std::vector nodes =
          types_[type].find(span_of(split->nodes()), "the split " + protocol::quote(name));
      splits.push_back({array, type, {nodes.begin(), nodes.end()}});
    }
  }

  void add_edges(std::uint32_t relation) {
    const update::EdgeChanges* const changes = edge_changes_[relation];
    if (changes == nullptr) return relations_[relation].revise();
    const char* const what = "an edge to add";
    const std::vector sources = sources_of(relation).find(span_of(changes->sources()), what);
    const std::vector targets = targets_of(relation).find(span_of(changes->targets()), what);
    std::uint64_t edges = targets.size();
    for (const RelationEntry& each : manifest_.relations)
      edges += std::min(each.num_edges, each.input_edges);
    const bool has_ids_left =
        manifest_.relations[relation].input_edges + targets.size() < kMostEdges;
    if (!targets.empty() && (edges > limits_.edges || !has_ids_left)) {
      throw Error(
          ErrorCode::limit_exceeded,
          fmt::format("a graph may have {} edges, and this one would have {}. Remove some, or "
                      "raise limits.graph_edges in the daemon's configuration.",
                      limits_.edges, edges));
    }
    const kernels::EdgeOffset first_id = draft_.take_edge_ids(relation, targets.size());
    AttributeChanges(draft_, values_, changes->attributes())
        .apply_to_edges(relation, first_id, applied_.replacements);
    relations_[relation].revise();
    relations_[relation].add(sources, targets, first_id);
  }

  Draft& draft_;
  const GraphManifest& manifest_;
  const update::Facts* facts_;
  const LoadLimits& limits_;
  std::vector<const update::NodeChanges*> node_changes_;
  std::vector<const update::EdgeChanges*> edge_changes_;
  RoleValues values_;
  std::deque<TypeEditor> types_;
  std::deque<RelationEditor> relations_;
  Applied applied_;
};

}  // namespace

Applied apply(Draft& draft, const update::Update& update, const update::Facts* facts,
              const LoadLimits& limits) try {
  draft.begin(update.id());
  Applied applied = UpdateApplier(draft, update, facts, limits).run();
  draft.finish();
  return applied;
} catch (const kernels::UnreadableRows& error) {
  throw Error(ErrorCode::system, error.what());
}

void require_all_facts(const Applied& applied) {
  if (!applied.learned.wanted.empty())
    throw Error(ErrorCode::internal,
                "the other ranks did not supply the rows that an update needs.");
}

bool needs_fold(const update::Update& update) {
  const auto replaces = [](const auto* changes) {
    const update::Attributes* const given = changes->attributes();
    return given != nullptr &&
           protocol::size_of(given->tables()) + protocol::size_of(given->dropped()) > 0;
  };
  return std::ranges::any_of(tables_of(update.edges()), replaces) ||
         std::ranges::any_of(tables_of(update.nodes()), [&](const update::NodeChanges* changes) {
           return replaces(changes) || protocol::size_of(changes->splits()) > 0;
         });
}

}  // namespace hopd::daemon
