// Edges in a frame: one a row.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/graph/triples.h"
#include "libclient/import/text/columns.h"
#include "libclient/import/text/end_names.h"

namespace hopd::import {
namespace {

class EdgeFrameReader {
 public:
  EdgeFrameReader(const Frame& frame, const ReadOptions& options)
      : frame_(frame), names_(frame.names), options_(options) {}

  GraphFile read() {
    if (options_.header) throw Fault("`header` is for text files. Leave it out."_marked);
    if (options_.format == Format::metis || options_.format == Format::adjacency)
      throw Fault("that format is for one file's text. Leave out `format`."_marked);
    find_ends();
    const bool has_triples = options_.format == Format::triples;
    const std::size_t middle = has_triples ? find_relations() : 0;
    GraphFile graph = collect_edges();
    add_attributes(graph);
    if (has_triples) {
      const Column column = ids_in(middle);
      RelationColumn relations;
      for (std::size_t row = 0; row < column.size(); ++row) relations.add(column.id_at(row));
      std::move(relations).split(graph);
    }
    if (const std::vector<std::size_t> rest = unused(); !rest.empty()) {
      graph.remarks.warnings.push_back(
          fmt::format("left out: column {}. Name weights with `weight` and times with `time`; "
                      "Python keeps others with edge_attrs="_marked,
                      column_labels(names_, rest)));
    }
    return graph;
  }

 private:
  std::size_t find(const std::string& wanted) const {
    if (std::ranges::count(names_, wanted) > 1)
      throw Fault(fmt::format("it has no single column {}. Give a number from 1.",
                              protocol::quote(wanted)));
    return column_called(wanted, names_, names_.size());
  }

  // One of several relations may lack a column that is named for all of them.
  bool is_to_read(const std::string& wanted) const {
    const auto number = protocol::number_in<std::size_t>(wanted).value_or(SIZE_MAX);
    return !wanted.empty() &&
           (!options_.one_of_several || column_named(wanted, names_) || number <= names_.size());
  }

  std::vector<std::size_t> unused() const {
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < names_.size(); ++place) {
      if (!used_.contains(place)) places.push_back(place);
    }
    return places;
  }

  void find_ends() {
    const std::optional<NamedEnds> named = named_ends(names_, options_.relation);
    if (!options_.source_column.empty()) {
      ends_ = {find(options_.source_column), find(options_.target_column)};
    } else if (named && !named->doubtful) {
      ends_ = {named->source, named->target};
    } else if (options_.format == Format::triples && names_.size() == 3) {
      const auto is_middle = [](const std::string& name) { return is_relation_column(name); };
      const bool is_named = std::ranges::count_if(names_, is_middle) == 1;
      ends_ = {is_named && is_middle(names_[0]) ? 1U : 0U,
               is_named && is_middle(names_[2]) ? 1U : 2U};
    } else if (names_.size() != 2) {
      throw Fault(fmt::format(
          "its columns are {}. Name an edge's ends with `src` and `dst`.{}"_marked,
          column_labels(names_, unused()),
          names_.size() == 3 ? " For heads, relations and tails, pass `format triples`."_marked
                             : ""));
    }
    if (ends_[0] == ends_[1]) throw Fault("`src` and `dst` are one column. Give two."_marked);
    used_.insert(ends_.begin(), ends_.end());
  }

  std::size_t find_relations() {
    std::vector<std::size_t> rest = unused();
    if (rest.size() > 1)
      std::erase_if(rest, [&](std::size_t each) { return !is_relation_column(names_[each]); });
    if (rest.size() != 1) throw Fault("no one column holds the relations. Call it 'relation'.");
    used_.insert(rest[0]);
    return rest[0];
  }

  Column ids_in(std::size_t place) const {
    Column column = frame_.column(place);
    column.check_ids();
    return column;
  }

  GraphFile collect_edges() const {
    constexpr std::size_t kRowsBetweenReports = 1 << 16;
    const Column sources = ids_in(ends_[0]);
    const Column targets = ids_in(ends_[1]);
    EdgeCollector edges(options_, "row");
    for (std::size_t row = 0; row < sources.size(); ++row) try {
        if (row % kRowsBetweenReports == 0) {
          const double share = static_cast<double>(row) / static_cast<double>(sources.size());
          if (options_.progress) options_.progress(share);
          if (edges.wants_estimate()) edges.expect_rest(share);
        }
        const std::optional<std::uint32_t> source = sources.node_at(row);
        const std::optional<std::uint32_t> target = targets.node_at(row);
        source&& target ? edges.add(*source, *target)
                        : edges.add(sources.id_at(row), targets.id_at(row), row);
      } catch (Fault& fault) {
        fault.where = fmt::format("row {}", row);
        throw;
      }
    GraphFile graph = std::move(edges).finish();
    const std::string warning = warning_of_two_kinds(sources.name, targets.name);
    if (!sources.texts && options_.relation.empty() && options_.format != Format::triples &&
        !warning.empty())
      graph.remarks.warnings.push_back(warning);
    return graph;
  }

  // Weights and times keep their column's name, unless each relation names its own.
  void add_attributes(GraphFile& graph) {
    std::vector<AttributeFile>& attrs = graph.relations[0].attrs;
    for (const std::string& wanted : options_.edge_columns) {
      if (!is_to_read(wanted) || wanted == options_.time_column) continue;
      used_.insert(find(wanted));
      add_attribute(attrs, frame_.column(find(wanted)).attribute());
    }
    const auto own = options_.by_relation.find(options_.relation);
    for (const bool is_time : {false, true}) {
      const std::string& wanted = is_time ? options_.time_column : options_.weight_column;
      if (!is_to_read(wanted)) continue;
      const std::size_t place = find(wanted);
      if (std::ranges::count(ends_, place) > 0) {
        throw Fault(
            fmt::format("column {} would hold both nodes and weights or times. Name another; "
                        "numbers count from 1.",
                        column_label(names_, place)));
      }
      used_.insert(place);
      AttributeFile values = is_time ? frame_.column(place).times(options_.date_format)
                                     : frame_.column(place).attribute();
      if (own != options_.by_relation.end() &&
          !(is_time ? own->second.time : own->second.weight).empty())
        values.info.name = is_time ? "time" : "weight";
      (is_time ? graph.time_attr : graph.weight_attr) = values.info.name;
      graph.times_are_dates = is_time && values.has_dates;
      add_attribute(attrs, std::move(values));
    }
  }

  const Frame& frame_;
  const Cells& names_;
  const ReadOptions& options_;
  std::array<std::size_t, 2> ends_{0, 1};
  std::set<std::size_t> used_;
};

}  // namespace

GraphFile read_edge_frame(const Frame& frame, const ReadOptions& options) {
  return EdgeFrameReader(frame, options).read();
}

}  // namespace hopd::import
