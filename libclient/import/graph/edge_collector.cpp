#include "libclient/import/graph/edge_collector.h"

#include <boost/dynamic_bitset.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"
#include "libclient/protocol/array_names.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

// Turns "7.0" into "7", but leaves "7.000", which may mean seven thousand.
std::string_view without_zero_fraction(std::string_view id) {
  const std::size_t point = id.find('.');
  const bool has_only_zeros = point != std::string_view::npos && !has_thousands_marks(id) &&
                              id.find_first_not_of('0', point + 1) == std::string_view::npos;
  return has_only_zeros ? id.substr(0, point) : id;
}

bool is_whole(std::string_view id) { return is_integer(without_zero_fraction(id)); }

// A spreadsheet writes a long id like 1.2E+15, and loses its last digits.
bool is_rounded(const std::string& id) {
  return is_number(id) && lowered(id).find("e+") != std::string::npos;
}

// Matches pieces of lists, such as "0:", "1,2" and "[1, 2]", or a number with a no-break space.
bool is_list(const std::string& id) {
  return !is_integer(id) && id.find_first_not_of("0123456789,:[] \u00a0") == std::string::npos;
}

// Matches a line of dashes under a header.
bool is_rule(const std::string& id) { return id.find_first_not_of("-=:") == std::string::npos; }

// Throws for an id such as "NA" or "1,000" among integers: it is more likely a mistake than a name.
void check_for_strays(const std::vector<std::string>& ids) {
  const auto is_stray = [](const std::string& id) {
    return means_missing(id) || id == "?" || lowered(id) == "inf" || has_thousands_marks(id) ||
           is_rounded(id) || is_list(id) || is_rule(id);
  };
  const auto is_name = [&](const std::string& id) { return !is_integer(id) && !is_stray(id); };
  if (std::ranges::any_of(ids, is_name) || std::ranges::none_of(ids, is_integer)) return;
  const auto stray = std::ranges::find_if(ids, is_stray);
  if (stray == ids.end()) return;
  const char* what = is_rounded(*stray) ? "a number that was rounded" : "a missing value";
  if (is_list(*stray))
    what = "a part of an adjacency list, for which there is `format adjacency`"_marked;
  if (has_thousands_marks(*stray)) what = "a number with its thousands marked";
  throw Fault(fmt::format(
      "the id {} looks like {}. Correct it, or take all ids as text with `ids map`."_marked,
      protocol::quote(*stray), what));
}

}  // namespace

std::string why_sparse(std::uint64_t largest) {
  return fmt::format("because they are sparse, up to {} (`ids keep` keeps them)"_marked, largest);
}

EdgeCollector::EdgeCollector(const ReadOptions& options, const char* unit)
    : policy_(options.ids),
      num_nodes_(options.num_nodes),
      id_bound_(policy_ == IdPolicy::keep ? num_nodes_.value_or(UINT64_MAX) : UINT64_MAX),
      unit_(unit),
      limits_(options.limits) {
  if (policy_ == IdPolicy::map) start_mapping("as asked");
}

// "007" is a number only when ids must be kept: otherwise it may be another node than "7".
std::optional<std::uint32_t> EdgeCollector::number_in(std::string_view id) {
  if (const auto number = protocol::number_in<std::uint32_t>(id)) {
    const bool padded = id.size() > 1 && id.front() == '0' && policy_ != IdPolicy::keep;
    return padded || *number >= protocol::kMaxNodes ? std::nullopt : number;
  }
  const std::optional<std::uint32_t> whole = whole_float_in(id);
  has_float_ids_ |= whole.has_value();
  return whole;
}

// Throws unless mapping may start at `id`, the first id that is no node number.
void EdgeCollector::check_may_map(std::string_view id) const {
  const bool after_numbers = !file_.sources.empty();
  std::string fault;
  if (policy_ == IdPolicy::keep) {
    fault = fmt::format("is not a whole number from 0 to {}", protocol::kMaxNodes - 1);
  } else if (has_float_ids_ && !is_whole(id)) {
    fault = "follows ids such as 1.0, which were read as whole numbers";
  } else if (after_numbers && means_missing(id)) {
    fault = "looks like a missing value";
  } else if (is_integer(trimmed(id.substr(0, id.find('#')))) &&
             id.find(" #") != std::string_view::npos) {
    fault = "looks like a number and a remark";
  } else {
    return;
  }
  throw Fault(
      fmt::format("the id {} {}. Correct it, or take all ids as text with `ids map`."_marked,
                  protocol::quote(id), fault));
}

void EdgeCollector::add(std::string_view source, std::string_view target, std::uint64_t place) {
  if (!mapping_) {
    const std::optional<std::uint32_t> from = number_in(source);
    const std::optional<std::uint32_t> to = number_in(target);
    if (from && to) return add(*from, *to);
    const std::string_view odd = from ? target : source;
    check_may_map(odd);
    start_mapping(fmt::format("because {} {} has the id {}", unit_, place, protocol::quote(odd)));
  }
  check_edge_count(file_.sources.size() + 1, limits_);
  check_node_count(table_.size(), limits_);
  has_text_ids_ = has_text_ids_ || !is_integer(source) || !is_integer(target);
  const auto [from, to] = table_.indices_of(source, target);
  file_.sources.push_back(from);
  file_.targets.push_back(to);
}

void EdgeCollector::add_node(std::string_view id, std::uint64_t place) {
  node_rows_.push_back(file_.sources.size());
  add(id, id, place);
}

void EdgeCollector::take_out_nodes(NodeFile& nodes) {
  if (node_rows_.empty()) return;
  constexpr std::uint32_t kTakenOut = UINT32_MAX;
  for (const std::size_t row : node_rows_) {
    nodes.edgeless.push_back(file_.sources[row]);
    file_.sources[row] = file_.targets[row] = kTakenOut;
  }
  std::erase(file_.sources, kTakenOut);
  std::erase(file_.targets, kTakenOut);
}

void EdgeCollector::expect_rest(double share_read) {
  constexpr double kMargin = 1.25;
  has_estimated_ = true;
  const double edges = std::min(kMargin * static_cast<double>(file_.sources.size()) / share_read,
                                static_cast<double>(limits_.edges));
  try {
    file_.sources.reserve(static_cast<std::size_t>(edges));
    file_.targets.reserve(static_cast<std::size_t>(edges));
  } catch (const std::bad_alloc&) {
    file_.sources.shrink_to_fit();  // The guess may be far too high.
  }
}

void EdgeCollector::refuse_to_add() const {
  check_edge_count(file_.sources.size() + 1, limits_);
  throw Fault(
      fmt::format("the id {} is not below `num-nodes` {}. Raise that, or leave it out."_marked,
                  largest_, id_bound_));
}

std::uint32_t EdgeCollector::index_of(std::uint32_t number) {
  const fmt::format_int text(number);
  return table_.index_of({text.data(), text.size()});
}

void EdgeCollector::start_mapping(std::string reason) {
  mapping_ = true;
  reason_to_map_ = std::move(reason);
  // Each distinct number becomes text only once.
  IdTable<std::uint32_t> numbers;
  for (std::size_t edge = 0; edge < file_.sources.size(); ++edge) {
    file_.sources[edge] = numbers.index_of(file_.sources[edge]);
    file_.targets[edge] = numbers.index_of(file_.targets[edge]);
  }
  for (const std::uint32_t number : numbers.take_ids()) index_of(number);
}

// Where all ids are whole numbers, 7.0 and 7 are one node.
void EdgeCollector::join_whole_floats(std::vector<std::string>& ids) {
  const auto word = std::ranges::find_if_not(ids, is_whole);
  if (word != ids.end() && has_float_ids_) check_may_map(*word);
  if (word != ids.end() || std::ranges::all_of(ids, is_integer)) return;
  IdTable<std::string> joined;
  std::vector<std::uint32_t> numbers(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i)
    numbers[i] = joined.index_of(without_zero_fraction(ids[i]));
  for (std::uint32_t& node : file_.sources) node = numbers[node];
  for (std::uint32_t& node : file_.targets) node = numbers[node];
  ids = joined.take_ids();
}

bool EdgeCollector::numbers_are_dense() const {
  // With too few edges the ids cannot be dense, so the bitmap is not allocated.
  if (largest_ >= kMostSparse * 2 * file_.sources.size()) return false;
  std::vector<bool> seen(largest_ + std::size_t{1});
  std::uint64_t distinct = 0;
  for (const auto* ends : {&file_.sources, &file_.targets}) {
    for (const std::uint32_t node : *ends) {
      if (seen[node]) continue;
      seen[node] = true;
      if (largest_ < kMostSparse * ++distinct) return true;
    }
  }
  return false;
}

GraphFile EdgeCollector::finish() && {
  const bool fits = file_.sources.empty() || (num_nodes_ && largest_ < *num_nodes_);
  if (!mapping_ && policy_ == IdPolicy::automatic && !fits && !numbers_are_dense()) {
    start_mapping(why_sparse(largest_));
  }
  GraphFile graph = GraphFile::plain();
  NodeFile& nodes = graph.types[0];
  if (mapping_) {
    nodes.ids = table_.take_ids();
    if (policy_ != IdPolicy::map) {
      join_whole_floats(nodes.ids);
      check_for_strays(nodes.ids);
    }
    nodes.num_nodes = nodes.ids.size();
    nodes.why_mapped = reason_to_map_;
    if (num_nodes_.value_or(nodes.num_nodes) != nodes.num_nodes) {
      throw Fault(
          fmt::format("its {} ids are mapped, {}; so the graph cannot have another number of "
                      "nodes. Leave out `num-nodes`, or give one above every id."_marked,
                      nodes.num_nodes, reason_to_map_));
    }
  } else {
    if (num_nodes_ && !fits) {
      throw Fault(
          fmt::format("it has the id {}, which is not below `num-nodes` {}. Raise that, or leave "
                      "it out."_marked,
                      largest_, *num_nodes_));
    }
    nodes.num_nodes = num_nodes_.value_or(file_.sources.empty() ? 0 : largest_ + std::uint64_t{1});
  }
  nodes.range = num_nodes_ ? NodeRange::stated : NodeRange::named;
  take_out_nodes(nodes);
  if (policy_ != IdPolicy::undecided) check_node_count(nodes.num_nodes, limits_);
  graph.relations[0] = std::move(file_);
  return graph;
}

void find_holes(GraphFile& graph) {
  NodeFile& nodes = graph.types[0];
  if (graph.types.size() > 1 || nodes.range != NodeRange::named || !nodes.ids.empty()) return;
  boost::dynamic_bitset<std::uint64_t> unnamed(nodes.num_nodes);
  unnamed.set();
  const auto mark = [&](const std::vector<std::uint32_t>& named) {
    for (const std::uint32_t node : named) unnamed.reset(node);
  };
  mark(nodes.edgeless);
  for (const EdgeFile& edges : graph.relations) {
    mark(edges.sources);
    if (unnamed.any()) mark(edges.targets);
  }
  nodes.holes.reserve(unnamed.count());
  for (std::size_t hole = unnamed.find_first(); hole < unnamed.size();
       hole = unnamed.find_next(hole))
    nodes.holes.push_back(static_cast<std::uint32_t>(hole));
}

}  // namespace hopd::import
