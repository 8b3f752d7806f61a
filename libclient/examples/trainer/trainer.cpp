// The data side of a training loop: trainer GRAPH [EPOCHS]
#include <hopd/client.h>

#include <chrono>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

namespace {

void run_epoch(const hopd::Graph& graph, const std::vector<std::int64_t>& train,
               hopd::Device device, std::uint64_t epoch) {
  const auto start = std::chrono::steady_clock::now();
  std::size_t batches = 0;
  std::size_t edges = 0;
  for (const hopd::Batch& batch :
       graph.stream(train, {.fanouts = {15, 10, 5}, .seed = 7, .device = device},
                    {.batch_size = 1024, .shuffle = true, .epoch = epoch})) {
    // A model would take batch.node.data(), batch.row.data() and batch.col.data() here. If it
    // reads them on a CUDA stream of its own, it calls batch.record_stream(stream) first.
    ++batches;
    edges += batch.row.size();
  }
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::cout << "epoch " << epoch << ": " << batches << " batches, " << edges << " edges, to "
            << (device.is_cuda() ? "GPU" : "host") << " memory in "
            << static_cast<int>(took.count()) << " ms\n";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) {
    std::cerr << "usage: trainer GRAPH [EPOCHS]\n";
    return 2;
  }
  const hopd::Client client = hopd::Client::connect();
  const hopd::Graph graph = client.graph(argv[1]);
  const hopd::Device gpu = hopd::Device::cuda(0);

  std::vector<std::int64_t> train(graph.num_nodes());
  std::iota(train.begin(), train.end(), 0);
  const std::uint64_t epochs = argc > 2 ? std::stoull(argv[2]) : 2;
  for (std::uint64_t epoch = 0; epoch < epochs; ++epoch) {
    run_epoch(graph, train, client.serves(gpu) ? gpu : hopd::Device::cpu(), epoch);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "trainer: " << error.what() << '\n';
  return 1;
}
