// What only a daemon on a GPU does.
#include <sys/mman.h>

#include "kernels/cuda/common/runtime.h"
#include "tests/end_to_end/fixture.h"
#include "tests/end_to_end/slow_copy.h"

namespace hopd::test {
namespace {

using testing::HasSubstr;

class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "no GPU";
  }

  // Streams R, queues a late copy of each batch's edges, and drops the batch at once. The quota is
  // small, so a slot that came back too early would be written again before its copy.
  static void check_late_copies(std::size_t batches, cudaStream_t stream, bool fences = false) {
    constexpr std::size_t kRoom = 2 * 100 * 110;
    const auto epoch = [&](const PrivateDaemon& daemon, Device device) {
      return load(daemon.connect(), large_random_edges())
          .stream(first_ids(100 * std::int64_t(batches)),
                  {.fanouts = {10, 10}, .seed = 7, .device = device}, {.batch_size = 100});
    };
    const std::vector<Sample> expected = contents(epoch(shared_daemon(kCpu.config), Device::cpu()));
    const kernels::DeviceBuffer copies(0, batches * kRoom * sizeof(std::int64_t));
    auto* const first_copy = reinterpret_cast<std::int64_t*>(copies.data());

    const PrivateDaemon daemon("device = 0\nmemory.client_results = '4MiB'");
    std::int64_t* copy = first_copy;
    for (const Batch& batch : epoch(daemon, Device::cuda())) {
      if (!fences) batch.record_stream(stream);
      queue_slow_copy(batch.row.data(), 2 * batch.row.size(), copy, stream);
      if (fences) batch.fence(stream);
      copy += kRoom;
    }
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    for (std::size_t i = 0; i < batches; ++i) {
      Ids edges = expected[i].row;
      edges.insert(edges.end(), expected[i].col.begin(), expected[i].col.end());
      Ids copied(edges.size());
      cudaMemcpy(copied.data(), first_copy + i * kRoom, copied.size() * sizeof(std::int64_t),
                 cudaMemcpyDefault);
      ASSERT_EQ(copied, edges) << "batch " << i;
    }
  }
};

TEST_F(OnGpu, ADroppedBatchStaysIntactForASideStream) {
  check_late_copies(200, kernels::Stream(0).get());
}

TEST_F(OnGpu, ADroppedBatchStaysIntactBehindAFence) {
  check_late_copies(40, kernels::Stream(0).get(), true);
}

TEST_F(OnGpu, ADroppedBatchStaysIntactForThePerThreadStream) {
  check_late_copies(40, cudaStreamPerThread);
}

TEST_F(OnGpu, ADroppedBatchStaysIntactForTheDefaultStream) { check_late_copies(40, nullptr); }

TEST_F(OnGpu, AGpuArrayIsNotReadAsHostMemory) {
  const Client client = shared_daemon(kGpu.config).connect();
  EXPECT_TRUE(client.serves(Device::cuda()));
  EXPECT_FALSE(client.serves(Device::cuda(99)));
  const Batch batch = load(client, star(3)).sample({0}, {.device = Device::cuda()});
  EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { batch.node[0]; }), HasSubstr("to_vector"));
}

TEST_F(OnGpu, EachArrayIsPlacedOnItsOwnAndAFailedPinFailsOnlyItsLoad) {
  // R has 0.8 MB of offsets, 8 MB of sources and 16 MB of edge ids.
  const PrivateDaemon daemon(
      "device = 0\nmemory.gpu_graphs = '10MB'\nmemory.pinned_graphs = '20MB'");
  const Client client = daemon.connect();
  const Graph small = load(client, small_tree(), "small");
  const Placement placement = load(client, large_random_edges()).info().placements.at(0);
  EXPECT_EQ(placement.gpu_bytes, 8'800'008);
  EXPECT_EQ(placement.pinned_bytes, 16'000'000);

  EXPECT_THAT(
      failure(ErrorCode::out_of_memory, [&] { load(client, large_random_edges(), "more"); }),
      HasSubstr("cannot be pinned"));
  EXPECT_EQ(client.list().size(), 2);
  EXPECT_FALSE(std::filesystem::exists(daemon.state_dir() / "graphs/more.hopd"));
  EXPECT_EQ(small.sample({0}, {.fanouts = {-1}, .device = Device::cuda()}).row.size(), 2);
}

TEST_F(OnGpu, CopiesOfHotColumnsFillTheBudgetAndChangeNoByte) {
  const PrivateDaemon daemon("device = 0\nmemory.gpu_graphs = '3MB'");
  const Graph graph = load(daemon.connect(), large_random_edges());
  EXPECT_THAT(graph.info().placements.at(0).gpu_bytes,
              testing::AllOf(testing::Gt(2'900'000), testing::Le(3'000'000)));
  const Graph on_cpu = load(shared_daemon(kCpu.config).connect(), large_random_edges());
  for (const Strategy strategy : {Strategy::uniform, Strategy::reservoir, Strategy::labor}) {
    const SampleOptions options{
        .fanouts = {10, -1}, .strategy = strategy, .edge_ids = true, .seed = 7};
    EXPECT_EQ(contents(graph.sample(first_ids(1024), options)),
              contents(on_cpu.sample(first_ids(1024), options)));
  }
}

TEST_F(OnGpu, APinThatTheDriverRefusesLeavesNoErrorBehind) {
  void* const forbidden = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_ANY_THROW(kernels::HostPin(0, {static_cast<std::byte*>(forbidden), 4096}, nullptr));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  munmap(forbidden, 4096);
}

TEST_F(OnGpu, TwoEnginesBothServe) {
  const PrivateDaemon& daemon = shared_daemon(kGpuTwoEngines.config);
  EXPECT_EQ(load(daemon.connect(), star(3)).info().placements.size(), 2);
  const Client first = daemon.connect();
  const Client second = daemon.connect();
  const Status before = first.status();
  for (const Client& client : {first, second}) {
    client.graph("g").sample({0}, {.device = Device::cuda()});
  }
  for (const int engine : {0, 1}) {
    EXPECT_EQ(first.status().engines.at(engine).batches, before.engines.at(engine).batches + 1);
  }
}

// Needs 9 GiB each of host memory, GPU memory and disk.
TEST_F(OnGpu, EdgeIdsAndColumnsPassTwoToThe31) {
  constexpr std::int64_t kColumn = std::int64_t{1} << 31;
  constexpr std::size_t kBytes = (kColumn + 1) * sizeof(std::int32_t);
  const auto untouched_zeroes = [] {
    void* const memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    madvise(memory, kBytes, MADV_HUGEPAGE);
    return std::shared_ptr<std::int32_t>(static_cast<std::int32_t*>(memory),
                                         [](void* done) { munmap(done, kBytes); });
  };
  const auto sources = untouched_zeroes();
  const auto targets = untouched_zeroes();
  std::fill_n(targets.get(), kColumn, 1);
  sources.get()[kColumn] = 1;
  targets.get()[kColumn] = 2;

  const PrivateDaemon daemon(kGpu.config);
  const Graph graph =
      daemon.connect().load("g", {{sources.get(), kColumn + 1}, {targets.get(), kColumn + 1}});
  EXPECT_EQ(graph.num_edges(), 2'147'483'649);
  SampleOptions options{.fanouts = {-1}, .edge_ids = true, .device = Device::cuda()};
  EXPECT_EQ(contents(graph.sample({2}, options)),
            (Sample{{2, 1}, {1}, {0}, {2'147'483'648}, {1, 1}, {1}}));
  failure(ErrorCode::limit_exceeded, [&] { graph.sample({1}, options); });
  for (const Strategy strategy : {Strategy::uniform, Strategy::reservoir}) {
    options = {.fanouts = {60},
               .strategy = strategy,
               .edge_ids = true,
               .seed = 1,
               .device = Device::cuda()};
    const auto [least, most] = std::ranges::minmax(graph.sample({1}, options).edge.to_vector());
    EXPECT_TRUE(least >= 0 && least < kColumn / 4 && most > kColumn / 4 * 3 && most < kColumn);
  }
}

}  // namespace
}  // namespace hopd::test
