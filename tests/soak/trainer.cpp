#include "tests/soak/trainer.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>
#include <random>
#include <thread>

#include "tests/end_to_end/fixture.h"
#include "tests/soak/graphs.h"
#include "tests/soak/writer.h"

namespace hopd::test {
namespace {

constexpr std::size_t kBatchSize = 8;
constexpr std::size_t kEpochBatches = 12;

constexpr std::array<std::pair<Strategy, Draw>, 7> kWays{
    {{Strategy::uniform, Draw::distinct},
     {Strategy::uniform, Draw::with_replacement},
     {Strategy::reservoir, Draw::distinct},
     {Strategy::first, Draw::first},
     {Strategy::latest, Draw::last},
     {Strategy::weighted, Draw::distinct},
     {Strategy::labor, Draw::distinct}}};

void check_labels(const Graph& graph, const Batch& batch) {
  Ids wanted = batch.node.to_vector();
  for (std::int64_t& node : wanted) node = label_of(node, graph.num_nodes());
  if (values_of(batch.node_attrs.at("label")) != wanted)
    throw std::runtime_error(fmt::format("a batch of {} has wrong labels", graph.info().name));
}

class SoakTrainer {
 public:
  SoakTrainer(const std::string& runtime_dir, std::string ledger, Device device, std::uint64_t seed,
              bool is_strict)
      : is_strict_(is_strict),
        client_(once_available([&] { return Client::connect({.runtime_dir = runtime_dir}); })),
        ledger_(std::move(ledger)),
        device_(device),
        random_(seed) {}

  void take_a_turn() {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    const bool asked = poll(&input, 1, static_cast<int>(random_() % 100)) > 0;
    if (!asked && !is_strict_ && random_() % 8 == 0) use_a_passing_graph();
    if (!asked) write_and_read(client_, ledger_, device_, random_, is_strict_);
    train_on(once_available([&] { return client_.graph(one_of(kLastingGraphs)); }));
    if (!asked) return;
    std::cin.ignore(1);
    std::cout << std::exchange(batches_, 0) << '\n' << std::flush;
  }

 private:
  // Calls `action` until a daemon and its peers are there to do it. The soak sees to the deadline.
  template <class Action>
  std::invoke_result_t<Action> once_available(Action action) const {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
      try {
        return action();
      } catch (const Error& error) {
        if (is_strict_ || (error.code() != ErrorCode::daemon_unavailable &&
                           error.code() != ErrorCode::peer_unavailable))
          throw;
      }
    }
  }

  template <class Choices>
  Choices::value_type one_of(const Choices& choices) {
    return choices.at(random_() % choices.size());
  }

  const Reference& reference(std::int64_t variant) {
    if (!references_.contains(variant)) references_.emplace(variant, soak_edges(variant));
    return references_.at(variant);
  }

  // Others drop it meanwhile, and a restart then takes the version that this one holds.
  void use_a_passing_graph() try {
    const char* const name = one_of(kPassingGraphs);
    const std::uint64_t deed = random_() % 4;
    if (deed == 0) return once_available([&] { client_.drop(name); });
    if (deed > 1) return train_on(once_available([&] { return client_.graph(name); }));
    const Edges& edges = reference(static_cast<std::int64_t>(random_() % kVariants)).edges();
    const LoadOptions options{
        .overwrite = true,
        .partition = {one_of(std::array{Partitioner::automatic, Partitioner::hash})}};
    train_on(once_available([&] { return load_with_labels(client_, name, edges, options); }));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::graph_not_found && error.code() != ErrorCode::graph_gone) throw;
  }

  void train_on(const Graph& graph) {
    const Reference& rules = reference(graph.num_nodes() - kSoakNodes);
    const auto [strategy, draw] = one_of(kWays);
    Question question{.fanouts = {4, 3},
                      .draw = draw,
                      .by_weight = strategy == Strategy::weighted,
                      .disjoint = random_() % 3 == 0};
    Ids seeds(kBatchSize * kEpochBatches);
    for (std::int64_t& seed : seeds) seed = static_cast<std::int64_t>(random_() % kSoakNodes);
    SampleOptions options{.fanouts = question.fanouts,
                          .strategy = strategy,
                          .replace = draw == Draw::with_replacement,
                          .edge_ids = true,
                          .seed = random_(),
                          .device = device_,
                          .disjoint = question.disjoint};
    if (random_() % 2 == 0) options.node_attrs = {"label"};
    Stream stream =
        once_available([&] { return graph.stream(seeds, options, {.batch_size = kBatchSize}); });
    for (std::size_t number = 0; number < kEpochBatches; ++number, ++batches_) {
      const std::optional<Batch> batch = once_available([&] { return stream.next(); });
      if (!batch) throw std::runtime_error("an epoch ended early");
      question.seeds.assign(&seeds[number * kBatchSize], &seeds[number * kBatchSize] + kBatchSize);
      const Sample sample = contents(*batch);
      if (const auto allowed = rules.allows(question, sample); !allowed) {
        throw std::runtime_error(
            fmt::format("a batch of {} is wrong: {}", graph.info().name, allowed.message()));
      }
      if (!options.node_attrs.empty()) check_labels(graph, *batch);
      if (random_() % kEpochBatches != 0) continue;
      options.seed = batch->seed;
      if (contents(once_available([&] { return graph.sample(question.seeds, options); })) !=
          sample) {
        throw std::runtime_error("a batch's seed drew another batch");
      }
    }
  }

  bool is_strict_;
  Client client_;
  std::string ledger_;
  Device device_;
  std::mt19937_64 random_;
  std::map<std::int64_t, Reference> references_;
  std::uint64_t batches_ = 0;
};

}  // namespace

void play_trainer(const std::string& runtime_dir, const std::string& ledger, Device device,
                  std::uint64_t seed, bool is_strict) {
  for (SoakTrainer trainer(runtime_dir, ledger, device, seed, is_strict);;) trainer.take_a_turn();
}

}  // namespace hopd::test
