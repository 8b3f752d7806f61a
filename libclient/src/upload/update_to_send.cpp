#include "libclient/src/upload/update_to_send.h"

#include <fmt/ranges.h>
#include <update_generated.h>

#include <numeric>
#include <set>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/id_list.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/times.h"
#include "libclient/src/upload/convert_rows.h"
#include "libclient/src/upload/narrow_rows.h"

namespace hopd::detail {
namespace {

using protocol::quote;

[[noreturn]] void refuse_update(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

std::int64_t values_a_row(const std::vector<std::int64_t>& shape) {
  return std::reduce(shape.begin() + 1, shape.end(), std::int64_t{1}, std::multiplies());
}

class UpdateWriter {
 public:
  UpdateWriter(const GraphHandle& graph, const Update& update)
      : graph_(graph), info_(graph.info()), update_(update) {}

  UpdateToSend write(std::uint64_t id) && {
    record_.id = id;
    record_.schema = graph_.description().schema;
    for (const NodeUpdate& each : update_.nodes)
      naming_the_owner(info_.node_type(each.type).name, [&] { write_nodes(each); });
    for (const EdgeUpdate& each : update_.edges) {
      const RelationInfo& relation = info_.relation(each.relation);
      naming_the_owner(relation.name, [&] {
        write_edges(each, relation, false);
        if (const RelationInfo* const twin = info_.twin_of(relation))
          write_edges(each, *twin, true);
      });
    }
    for (const auto& [name, narrow] : update_.store) {
      if (std::ranges::none_of(tables_, [&, &wanted = name](const ArrayToSend& each) {
            return each.spec.name == wanted;
          }))
        refuse_update(fmt::format(
            "`store` names {}, but the update has no such whole attribute."_marked, quote(name)));
    }
    return {protocol::packed(record_), std::move(tables_)};
  }

 private:
  // What the attributes of one node type or relation need to know of it.
  struct Owner {
    wire::Domain domain;
    std::uint32_t number;
    const std::vector<AttributeInfo>& attrs;
    std::uint64_t added;
    bool has_weights;
    bool has_times;
  };

  void count_bytes(std::uint64_t bytes) { protocol::check_update_size(bytes_ += bytes); }

  void claim(const std::string& name, const char* remedy) {
    if (!claimed_.insert(name).second)
      refuse_update(fmt::format("the update changes it twice. {}", remedy));
  }

  template <class T = std::uint32_t>
  std::vector<T> numbers(IdView ids, std::string_view what,
                         std::uint64_t end = protocol::kMaxNodes) {
    count_bytes(ids.size() * sizeof(T));
    std::vector<T> narrow(ids.size());
    for (std::size_t i = 0; i < narrow.size(); ++i) {
      const std::int64_t id = ids[i];
      narrow[i] = static_cast<T>(id);
      if (static_cast<std::uint64_t>(id) < end) continue;
      throw Error(
          ErrorCode::node_out_of_range,
          fmt::format("{}[{}] is {}, which numbers nothing in graph '{}'. Give numbers from 0.",
                      what, i, id, info_.name));
    }
    return narrow;
  }

  void write_nodes(const NodeUpdate& given) {
    const NodeTypeInfo& type = info_.node_type(given.type);
    claim("node " + type.name, "Give each node type once.");
    if (given.add_count < 0)
      refuse_update(
          fmt::format("`add-nodes` is {}. Give a count of 0 or more."_marked, given.add_count));
    update::NodeChangesT& changes = protocol::append(record_.nodes);
    changes.type = type_number(info_, given.type);
    for (const std::string& id : given.ids) {
      count_bytes(id.size() + sizeof(std::uint64_t));
      protocol::append_id(changes.id_offsets, changes.id_text, id);
    }
    changes.erased = numbers(given.erase, "erase_nodes");
    changes.added = numbers(given.add, "add_nodes");
    changes.added_count = given.add_count;
    const bool has_times = std::ranges::any_of(info_.relations, [&](const RelationInfo& each) {
      return each.times_of_nodes && each.source_type == type.name;
    });
    changes.attributes = attributes({wire::Domain::node, changes.type, type.attrs,
                                     given.add.size() + given.add_count, false, has_times},
                                    given.attrs, given.drop_attrs);
    for (const SplitView& split : given.splits) {
      protocol::check_array_name(split.name);
      protocol::append(changes.splits,
                       {.name = split.name, .nodes = numbers(split.nodes, split.name)});
    }
    for (const std::string& name : given.drop_splits)
      changes.attributes->dropped.push_back(std::string(protocol::kSplitPrefix) + name);
  }

  void write_edges(const EdgeUpdate& given, const RelationInfo& relation, bool is_twin) {
    claim("edge " + relation.name,
          info_.twin_of(relation) != nullptr
              ? "The graph is undirected, so give only one of a relation and its reverse."
              : "Give each relation once.");
    for (const auto& [sources, targets] : {std::pair(given.sources, given.targets),
                                           {given.removed_sources, given.removed_targets}}) {
      if (sources.size() == targets.size()) continue;
      refuse_update(
          fmt::format("there are {} sources but {} targets. Give one of each for every edge.",
                      sources.size(), targets.size()));
    }
    update::EdgeChangesT& changes = protocol::append(record_.edges);
    changes.relation = relation_number(info_, relation.name);
    changes.sources = numbers(given.sources, "sources");
    changes.targets = numbers(given.targets, "targets");
    changes.removed_sources = numbers(given.removed_sources, "sources");
    changes.removed_targets = numbers(given.removed_targets, "targets");
    if (is_twin) {
      std::swap(changes.sources, changes.targets);
      std::swap(changes.removed_sources, changes.removed_targets);
    }
    changes.adds_nodes = given.adds_nodes;
    const Owner owner{wire::Domain::edge,   changes.relation,
                      relation.attrs,       given.sources.size(),
                      relation.has_weights, relation.has_times && !relation.times_of_nodes};
    changes.attributes = attributes(owner, given.attrs, given.drop_attrs);
    const auto lacks = [&](const std::string& name) {
      return owner.added > 0 && std::ranges::none_of(given.attrs, [&](const RowUpdate& each) {
               return each.rows.info.name == name;
             });
    };
    if (owner.has_weights && lacks(info_.weight_attr))
      refuse_update(fmt::format(
          "the edges of graph '{}' have weights, and the new ones have none. Give them with `weight`."_marked,
          info_.name));
    if (owner.has_times && lacks(info_.time_attr))
      refuse_update(fmt::format(
          "the edges of graph '{}' have times, and the new ones have none. Give them with `time`."_marked,
          info_.name));
  }

  std::unique_ptr<update::AttributesT> attributes(const Owner& owner,
                                                  const std::vector<RowUpdate>& given,
                                                  const std::vector<std::string>& dropped) {
    auto written = std::make_unique<update::AttributesT>();
    for (const std::string& name : dropped)
      written->dropped.push_back(find_attribute(info_, owner.domain, owner.number, name).name);
    for (const RowUpdate& each : given) {
      const AttributeInfo& info = each.rows.info;
      const ArrayToSend array =
          attribute_array(each.rows, owner.domain, info.shape.empty() ? 0 : info.shape[0]);
      const auto held = std::ranges::find(owner.attrs, info.name, &AttributeInfo::name);
      if (held == owner.attrs.end() && each.ids) {
        refuse_update(
            fmt::format("graph '{}' has no attribute {} to set rows of. To add one, give it whole, "
                        "without ids.",
                        info_.name, quote(info.name)));
      }
      const bool has_role = (owner.has_weights && info.name == info_.weight_attr) ||
                            (owner.has_times && info.name == info_.time_attr);
      if (held != owner.attrs.end() &&
          (each.ids || has_role || array.spec.shape[0] == owner.added)) {
        write_rows(owner, each, array, *held, protocol::append(written->rows));
      } else {
        write_table(array, held != owner.attrs.end() ? &*held : nullptr,
                    protocol::append(written->tables));
      }
    }
    return written;
  }

  void write_table(ArrayToSend array, const AttributeInfo* held, update::WholeTableT& table) {
    wire::ArraySpecT& spec = array.spec;
    if (held != nullptr && held->stored_as && spec.dtype == name_of(held->dtype))
      spec.stored_as = name_of(*held->stored_as);
    if (update_.store.contains(spec.name)) spec.stored_as = name_of(update_.store.at(spec.name));
    if (spec.stored_as == spec.dtype) spec.stored_as.clear();
    if (!spec.stored_as.empty()) {
      array.for_each_piece([](auto /*piece*/, auto /*share*/) {});  // This finds the largest error.
    }
    table = {.name = spec.name,
             .dtype = spec.dtype,
             .shape = spec.shape,
             .stored_as = spec.stored_as,
             .largest_error = spec.largest_error};
    tables_.push_back(std::move(array));
  }

  // Weights and times are never replaced whole, so a whole table of them goes as all its rows.
  std::vector<std::uint64_t> ids_of(const Owner& owner, const RowUpdate& given,
                                    const AttributeInfo& held) {
    const AttributeInfo& info = given.rows.info;
    const auto rows = static_cast<std::uint64_t>(info.shape[0]);
    if (given.ids && given.ids->size() != rows)
      refuse_update(fmt::format("attribute {} has {} rows for {} ids. Give one for each.",
                                quote(info.name), rows, given.ids->size()));
    if (given.ids)
      return numbers<std::uint64_t>(
          *given.ids, "ids", owner.domain == wire::Domain::edge ? INT64_MAX : protocol::kMaxNodes);
    if (rows == owner.added) return {};
    const bool is_by_id =
        owner.domain == wire::Domain::node && !record_.nodes.back()->id_offsets.empty();
    if (rows != held.shape[0] + owner.added || is_by_id) {
      refuse_update(
          fmt::format("attribute {} has {} rows, and the update adds {} {}. Give a row for each, "
                      "or rows with their ids.",
                      quote(info.name), rows, owner.added,
                      owner.domain == wire::Domain::edge ? "edges" : "nodes"));
    }
    count_bytes(rows * sizeof(std::uint64_t));
    std::vector<std::uint64_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  void write_rows(const Owner& owner, const RowUpdate& given, const ArrayToSend& array,
                  const AttributeInfo& held, update::RowsT& rows) {
    const AttributeInfo& info = given.rows.info;
    rows.name = info.name;
    rows.adds_nodes = given.adds_nodes;
    rows.ids = ids_of(owner, given, held);
    if (info.shape[0] == 0) {
      rows.has_ids = true;
      return;
    }
    rows.has_ids = !rows.ids.empty();
    const bool has_same_rows =
        std::ranges::equal(std::span(info.shape).subspan(1), std::span(held.shape).subspan(1)) ||
        (values_a_row(info.shape) == 1 && values_a_row(held.shape) == 1);
    if (!has_same_rows) {
      refuse_update(
          fmt::format("attribute {} has the shape [{}], but its rows are given as [{}]. Give rows "
                      "of its shape, or replace it whole.",
                      quote(info.name), fmt::join(held.shape, ", "), fmt::join(info.shape, ", ")));
    }
    count_bytes(info.shape[0] * values_a_row(held.shape) *
                bytes_of(held.stored_as.value_or(held.dtype)));
    const bool are_times = owner.has_times && info.name == info_.time_attr;
    const bool may_round =
        given.converts || held.stored_as || (owner.has_weights && info.name == info_.weight_attr);
    const Conversion conversion = are_times   ? Conversion::across_kinds
                                  : may_round ? Conversion::may_round
                                              : Conversion::within_kind;
    for (const std::span part : array.parts)
      convert_rows(info.name, info.dtype, part, held.dtype, conversion, rows.bytes);
    if (are_times && held.dtype == DType::int64) {
      std::vector<std::int64_t> times(info.shape[0]);
      std::memcpy(times.data(), rows.bytes.data(), rows.bytes.size());
      check_time_unit(graph_, times, "time");
    }
    if (!held.stored_as || rows.bytes.empty()) return;
    const wire::ArraySpecT spec{.name = held.name,
                                .dtype = std::string(name_of(held.dtype)),
                                .shape = {held.shape.begin(), held.shape.end()},
                                .stored_as = std::string(name_of(*held.stored_as))};
    RowNarrower narrower(spec);
    const std::span narrow = narrower.narrow(rows.bytes);
    rows.bytes.assign(narrow.begin(), narrow.end());
    rows.largest_error = narrower.largest_error();
  }

  const GraphHandle& graph_;
  const GraphInfo& info_;
  const Update& update_;
  update::UpdateT record_;
  std::vector<ArrayToSend> tables_;
  std::set<std::string> claimed_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

UpdateToSend update_to_send(const GraphHandle& graph, const Update& update, std::uint64_t id) {
  return UpdateWriter(graph, update).write(id);
}

}  // namespace hopd::detail
