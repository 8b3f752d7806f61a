// METIS graph files. Line i lists the sources of vertex i.
#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/formats/formats.h"
#include "libclient/import/io/line_reader.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

class MetisReader {
 public:
  MetisReader(Input& input, bool keeps_weights)
      : lines_(input), limits_(input.limits()), keeps_weights_(keeps_weights) {}

  // `is_whole` is false if the input holds only the start of a file.
  void read(bool is_whole) {
    lines_.naming_the_line([&] {
      read_head();
      for (std::optional<std::string_view> line; (line = next_line());) {
        if (nodes_read < nodes) {
          read_node(*line);
        } else if (!line->empty()) {
          throw Fault(
              fmt::format("it goes on after its {} vertices. Correct the first line.", nodes));
        }
      }
    });
    if (!is_whole || edges.sources.size() == 2 * pairs) return;
    throw Fault(fmt::format(
        "its first line counts {} edges, each to be listed at both ends, but {} lines list {}. "
        "Correct it, or copy the file again.",
        pairs, nodes_read, edges.sources.size()));
  }

  // Whether each edge among the vertices read so far has its reverse. Nothing if there is none.
  std::optional<bool> is_symmetric() const {
    std::uint64_t forth = 0;
    std::uint64_t back = 0;
    bool seen = false;
    const auto mixed = [](std::uint64_t a, std::uint64_t b) {
      const std::uint64_t bits = ((a << 32) | b) * 0x9e3779b97f4a7c15;
      return (bits ^ (bits >> 29)) * 0xbf58476d1ce4e5b9 >> 7;
    };
    for (std::size_t i = 0; i < edges.sources.size(); ++i) {
      if (edges.sources[i] >= nodes_read && edges.sources.size() < 2 * pairs) continue;
      forth += mixed(edges.sources[i], edges.targets[i]);
      back += mixed(edges.targets[i], edges.sources[i]);
      seen = true;
    }
    return seen ? std::optional(forth == back) : std::nullopt;
  }

  std::uint64_t nodes = 0;
  std::uint64_t pairs = 0;
  std::uint64_t nodes_read = 0;
  bool has_weights = false;
  bool is_even = true;  // Whether each line that is not blank is as long as the first.
  EdgeFile edges;
  std::vector<double> weights;

 private:
  std::optional<std::string_view> next_line() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (!trimmed(*line).starts_with('%')) return trimmed(*line);
    }
    return std::nullopt;
  }

  void split(std::string_view line) {
    numbers_.clear();
    for (std::string_view word; !(word = take_word(line)).empty();) {
      const std::optional<std::uint64_t> number = protocol::number_in<std::uint64_t>(word);
      if (!number)
        throw Fault(fmt::format("{} is no whole number. METIS files hold nothing else.",
                                protocol::quote(word)));
      numbers_.push_back(*number);
    }
  }

  void read_head() {
    std::optional<std::string_view> line = next_line();
    while (line && line->empty()) line = next_line();
    split(line.value_or(""));
    head_words_ = numbers_.size();
    numbers_.resize(4);
    const std::uint64_t format = numbers_[2];
    if (head_words_ < 2 || head_words_ > 4 || format > 111 || format % 100 > 11 ||
        format % 10 > 1 || numbers_[3] > UINT16_MAX) {
      throw Fault(
          "a METIS file starts with its counts of vertices and edges, and perhaps a format such as "
          "011. Correct the line.");
    }
    nodes = numbers_[0];
    pairs = numbers_[1];
    check_node_count(nodes, limits_);
    check_edge_count(2 * std::min<std::uint64_t>(pairs, INT64_MAX), limits_);
    has_weights = format % 10 == 1;
    leading_ = format / 100 + (format / 10 % 10 == 1 ? std::max<std::uint64_t>(numbers_[3], 1) : 0);
  }

  void read_node(std::string_view line) {
    split(line);
    is_even &= numbers_.empty() || numbers_.size() == head_words_;
    const std::size_t stride = has_weights ? 2 : 1;
    if (numbers_.size() < leading_ || (numbers_.size() - leading_) % stride != 0) {
      throw Fault(
          "the line lacks a weight that the first line's format announces. Correct either.");
    }
    for (std::size_t i = leading_; i < numbers_.size(); i += stride) {
      if (numbers_[i] == 0 || numbers_[i] > nodes || edges.sources.size() == 2 * pairs) {
        throw Fault(
            fmt::format("the neighbour {} is past the {} vertices from 1, or the {} edges, that "
                        "the first line counts. Correct either.",
                        numbers_[i], nodes, pairs));
      }
      edges.sources.push_back(static_cast<std::uint32_t>(numbers_[i] - 1));
      edges.targets.push_back(static_cast<std::uint32_t>(nodes_read));
      if (has_weights && keeps_weights_) weights.push_back(static_cast<double>(numbers_[i + 1]));
    }
    ++nodes_read;
  }

  LineReader lines_;
  LoadLimits limits_;
  bool keeps_weights_;
  std::vector<std::uint64_t> numbers_;
  std::size_t head_words_ = 0;
  std::size_t leading_ = 0;
};

}  // namespace

// Nothing marks a METIS file, so its start is read as one on trial.
bool is_metis(Input& input) {
  constexpr std::size_t kTrialBytes = 1 << 20;
  std::string_view start = input.peek(kTrialBytes + 1);
  const bool is_whole = start.size() <= kTrialBytes;
  if (!is_whole) start = start.substr(0, start.rfind('\n', kTrialBytes) + 1);
  Input trial(
      [&](std::span<char> into) {
        const std::size_t size = start.copy(into.data(), into.size());
        start.remove_prefix(size);
        return size;
      },
      {});
  MetisReader reader(trial, false);
  try {
    reader.read(is_whole);
  } catch (const Fault&) {
    return false;
  }
  const std::optional<bool> symmetric = reader.is_symmetric();
  if (reader.pairs == 0 || !symmetric.value_or(!reader.is_even)) return false;
  if (!reader.is_even) return true;
  // METIS allows no loops.
  if (!std::ranges::equal(reader.edges.sources, reader.edges.targets, std::not_equal_to()))
    return false;
  throw Fault(
      "it is sound both as an edge list and as a METIS graph. Say which with `format edges` or "
      "`format metis`."_marked);
}

GraphFile read_metis(Input& input, const ReadOptions& options) {
  MetisReader reader(input, !options.weight_column.empty());
  reader.read(true);
  if (reader.is_symmetric() == false) {
    throw Fault(
        "some edge is listed at only one of its ends. METIS lists each at both: correct the file.");
  }
  GraphFile graph = GraphFile::plain();
  graph.types[0].num_nodes = reader.nodes;
  graph.relations[0] = std::move(reader.edges);
  graph.reverses = Reverses::included;
  graph.remarks.notes = {fmt::format(
      "METIS, with {} vertices: each edge runs both ways, and number i is node i-1", reader.nodes)};
  if (options.weight_column.empty() || (options.one_of_several && !reader.has_weights))
    return graph;
  if (!reader.has_weights)
    throw Fault("its format has no weights on edges. Leave out `weight`."_marked);
  graph.relations[0].attrs.push_back(
      AttributeFile::of(graph.weight_attr = "weight", DType::float64, reader.weights));
  return graph;
}

}  // namespace hopd::import
