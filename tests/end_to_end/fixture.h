// Real daemons, in processes of their own, for tests of the client library.
#pragma once

#include <gmock/gmock.h>
#include <hopd/client.h>

#include <functional>

#include "tests/support/reference.h"
#include "tools/bench/processes/private_cluster.h"

namespace hopd::test {

using bench::Child;
using bench::PrivateCluster;
using bench::PrivateDaemon;

// A way to run the daemon, and where its results go.
struct Mode {
  const char* name;
  const char* config;  // TOML, with dotted keys only, so that tests can add lines.
  bool needs_gpu;
  Device device;
  int ranks = 1;
};

inline constexpr Mode kCpu{"Cpu", "device = 'cpu'\nthreads = 3\n", false, Device::cpu()};
inline constexpr Mode kGpu{"Gpu", "device = 0\nsmall_jobs_on_cpu = false\n", true, Device::cuda()};
inline constexpr Mode kGpuToHost{"GpuToHost", kGpu.config, true, Device::cpu()};
inline constexpr Mode kCpuBesideGpu{"CpuBesideGpu", "device = 0\n", true, Device::cpu()};
inline constexpr Mode kGpuPinned{"GpuPinned",
                                 "device = 0\nsmall_jobs_on_cpu = false\nmemory.gpu_graphs = 0\n",
                                 true, Device::cuda()};
inline constexpr Mode kGpuTwoEngines{
    "GpuTwoEngines", "device = [0, 0]\nsmall_jobs_on_cpu = false\n", true, Device::cuda()};

// The last rank is asked, and `load` partitions by hash.
inline constexpr Mode kCpuCluster{"CpuCluster", kCpu.config, false, Device::cpu(), 3};
inline constexpr Mode kGpuCluster{"GpuCluster", kGpu.config, true, Device::cuda(), 3};
inline constexpr Mode kGpuClusterPinned{"GpuClusterPinned", kGpuPinned.config, true, Device::cpu(),
                                        2};
inline constexpr Mode kGpuClusterTwoEngines{"GpuClusterTwoEngines", kGpuTwoEngines.config, true,
                                            Device::cuda(), 2};

bool has_gpu();

// One daemon for all the tests that use this configuration and leave it running.
PrivateDaemon& shared_daemon(const std::string& config);
PrivateCluster& shared_cluster(int ranks, const std::string& config, const std::string& more);

class InEachMode : public testing::TestWithParam<Mode> {
 protected:
  void SetUp() override {
    if (GetParam().needs_gpu && !has_gpu()) GTEST_SKIP() << "no GPU";
  }

  static std::string config(const std::string& more = "") { return GetParam().config + more; }
  static Device device() { return GetParam().device; }
  static std::string transport() { return GetParam().needs_gpu ? "transport = 'nccl'\n" : ""; }

  static Client connect() {
    const int ranks = GetParam().ranks;
    if (ranks == 1) return shared_daemon(config()).connect();
    return shared_cluster(ranks, config(), transport())[ranks - 1].connect();
  }
};

std::string mode_name(const testing::TestParamInfo<Mode>& info);
std::ostream& operator<<(std::ostream& out, const Mode& mode);

// Borrows them. Weights and times are the attributes "weight" and "time".
EdgeList list_of(const Edges& edges);

// Replaces whatever the name held.
Graph load(const Client& client, const Edges& edges, const std::string& name = "g");

// 100,000 nodes and 2M edges.
const Edges& large_random_edges();

Sample contents(const Batch& batch);
std::vector<Sample> contents(Stream stream);

// The message of the hopd::Error that `action` must throw with `code`.
std::string failure(ErrorCode code, const std::function<void()>& action);

// Polls for up to a minute.
bool eventually(const std::function<bool()>& holds);

// On all devices.
std::uint64_t result_bytes(const Client& client);

// See test_trainer.cpp.
std::vector<std::string> trainer_command(const PrivateDaemon& daemon, Device device);

}  // namespace hopd::test
