// Each option that is a flag, a number or a choice, declared once. hopctl's flags, Python's
// arguments, their checks and help, and a sample's options on the wire all come from these lists.
#pragma once

#include <hopd/options.h>

#include <span>
#include <tuple>

namespace hopd::protocol {

// `name` is Python's. hopctl's flag has '-' for each '_'.
template <class Options, class Value>
struct Option {
  const char* name;
  Value Options::* member;
  const char* help;
  const char* needs = nullptr;  // Another option, without which this one means nothing.
  std::uint64_t least = 0;      // The range of an integer.
  std::uint64_t most = INT64_MAX;
};

template <class Options, class Value, class... Rest>
Option(const char*, Value Options::*, Rest...) -> Option<Options, Value>;

template <class Options>
inline constexpr Option kSeed{
    "seed",
    &Options::seed,
    "The same seed gives the same bytes on any device. By default one is chosen",
    nullptr,
    0U,
    UINT64_MAX};

template <class Options>
inline constexpr auto kOptions = std::tuple{};

// The wire lists these by position, so add to the end.
template <>
inline constexpr auto kOptions<SampleOptions> = std::tuple{
    kSeed<SampleOptions>,
    Option{"strategy", &SampleOptions::strategy, "How to draw a node's edges. By default uniform"},
    Option{"replace", &SampleOptions::replace, "Let a node draw an edge more than once"},
    Option{"frontier", &SampleOptions::frontier,
           "Expand the last hop's new nodes, as PyG does, or all so far, as DGL does"},
    Option{"disjoint", &SampleOptions::disjoint, "Give each seed a tree of nodes of its own"},
    Option{"strict", &SampleOptions::strict,
           "Take only edges that are earlier than their seed's time", "seed_times"},
    Option{"window", &SampleOptions::window,
           "Take only edges that are at most this much earlier than their seed's time",
           "seed_times"},
};

template <>
inline constexpr auto kOptions<LinkOptions> = std::tuple{
    Option{"negatives", &LinkOptions::negatives,
           "Draw pairs of random nodes, or random targets for each source"},
    Option{"amount", &LinkOptions::amount, "The negatives for each link. By default 1",
           "negatives"},
    Option{"check_negatives", &LinkOptions::check_negatives,
           "Draw again for a negative that is an edge", "negatives"},
    Option{"avoid_loops", &LinkOptions::avoid_loops,
           "Draw again for a negative from a node to itself", "negatives"},
    Option{"avoid_repeats", &LinkOptions::avoid_repeats,
           "Draw again for a negative that the batch already has", "negatives"},
    Option{"exclude", &LinkOptions::exclude,
           "Keep the links' edges out of every hop, or those and their reverses"},
};

template <>
inline constexpr auto kOptions<WalkOptions> = std::tuple{
    kSeed<WalkOptions>,
    Option{"length", &WalkOptions::length, "The steps of each walk. A dead end repeats its node"},
    Option{"weighted", &WalkOptions::weighted, "Step in proportion to the edges' weights"},
    Option{"p", &WalkOptions::p, "node2vec's return parameter. By default 1"},
    Option{"q", &WalkOptions::q, "node2vec's in-out parameter. By default 1"},
};

template <>
inline constexpr auto kOptions<StreamOptions> = std::tuple{
    Option{"batch_size", &StreamOptions::batch_size, "The seeds in a batch. By default 1024",
           nullptr, 1U},
    Option{"shuffle", &StreamOptions::shuffle, "Take the seeds in random order"},
    Option{"drop_last", &StreamOptions::drop_last, "Leave out a last batch that is short"},
    Option{"epoch", &StreamOptions::epoch, "With `seed`, it decides the shuffle and every draw"},
    Option{"first_batch", &StreamOptions::first_batch, "Skip the batches before this, to resume"},
    Option{"rank", &StreamOptions::rank,
           "Which share to take. To shuffle, all ranks need one `seed`"},
    Option{"world_size", &StreamOptions::world_size, "How many equal shares there are", nullptr,
           1U},
    Option{"even", &StreamOptions::even,
           "If false, no seed is repeated or left out to make the shares equal"},
    Option{"read_ahead", &StreamOptions::read_ahead, "The most batches to ask for early"},
    Option{"read_ahead_bytes", &StreamOptions::read_ahead_bytes, "The most bytes to ask for early"},
};

template <class Options, class Visit>
void for_each_option(Visit visit) {
  std::apply([&](const auto&... option) { (visit(option), ...); }, kOptions<Options>);
}

// The names of a choice's values, in order. An empty name is a default that cannot be asked for.
using Choices = std::vector<std::string>;
Choices choices_of(Strategy /*type*/);
inline Choices choices_of(Frontier /*type*/) { return {"new", "all"}; }
inline Choices choices_of(Negatives /*type*/) { return {"", "binary", "triplet"}; }
inline Choices choices_of(Exclude /*type*/) { return {"", "self", "reverse"}; }

// For Sample.options in wire.fbs. Decoding throws hopd::Error for what this build does not know.
inline constexpr std::size_t kSeedWord = 0;
std::vector<std::uint64_t> encode_options(const SampleOptions& options);
SampleOptions decode_options(std::span<const std::uint64_t> words);

}  // namespace hopd::protocol
