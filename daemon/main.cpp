#include <CLI/CLI.hpp>
#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sysexits.h>
#include <systemd/sd-daemon.h>

#include <csignal>

#include "daemon/cluster/cluster.h"
#include "daemon/cluster/transport/network.h"
#include "daemon/common/config.h"
#include "daemon/common/directories.h"
#include "daemon/device/hardware.h"
#include "daemon/server/metrics.h"
#include "daemon/server/server.h"
#include "daemon/store/catalog.h"
#include "libclient/protocol/text.h"
#include "shm/gpu.h"

namespace hopd::daemon {
namespace {

struct Flags {
  std::string config;
  std::string runtime_dir;
  std::string state_dir;
  std::string device;
  std::uint64_t threads = 0;
};

void define_flags(CLI::App& app, Flags& flags) {
  app.set_version_flag("--version", "hopd " HOPD_VERSION);
  app.add_option("--config", flags.config, "A TOML file of settings; flags beat it")
      ->type_name("FILE");
  app.add_option("--runtime-dir", flags.runtime_dir, "Where clients find the daemon")
      ->type_name("DIR");
  app.add_option("--state-dir", flags.state_dir, "Where graphs are stored")->type_name("DIR");
  app.add_option("--device", flags.device, "auto (the default), cpu, or GPU numbers such as 0,1")
      ->type_name("DEVICE")
      ->check([](const std::string& text) {
        return DeviceChoice::parse(text) ? "" : "give auto, cpu, or GPU numbers such as 0,1";
      });
  app.add_option("--threads", flags.threads, "For sampling on the CPU; by default one a core")
      ->check(CLI::Range(std::uint64_t{1}, kMaxThreads));
}

Config config_from(const Flags& flags) {
  Config config = flags.config.empty() ? Config{} : read_config(flags.config);
  if (!flags.runtime_dir.empty()) config.runtime_dir = flags.runtime_dir;
  if (!flags.state_dir.empty()) config.state_dir = flags.state_dir;
  config.device = DeviceChoice::parse(flags.device).value_or(config.device);
  if (flags.threads > 0) config.threads = flags.threads;
  return config;
}

void start_logging() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("hopd"));
  // The journal adds the time itself.
  const bool journal = !protocol::environment("JOURNAL_STREAM").empty();
  spdlog::set_pattern(journal ? "%l: %v" : "%Y-%m-%d %T.%e %l: %v");
}

// Each client costs descriptors, and a service starts with a soft limit of 1,024.
void raise_soft_limits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

// Call this before any thread starts, so that all inherit the mask and none is ever interrupted.
shm::Descriptor watch_for_stop_signals() {
  // A closed log pipe or a file size limit then fails a write, and does not kill the daemon.
  for (const int ignored : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(ignored, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  shm::Descriptor descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!descriptor) shm::throw_errno("watching for signals");
  return descriptor;
}

// Opens the stored graphs. For each, systemd is told to wait as long as a slow disk would need.
// Returns false if a signal asks the daemon to stop meanwhile.
bool restore_graphs(Catalog& catalog, const shm::Descriptor& stop) {
  constexpr std::uint64_t kBytesPerMicrosecond = 10;  // Slow enough to cover a migration too.
  constexpr std::uint64_t kSlackMicroseconds = 90'000'000;
  for (const std::string& name : catalog.store().names()) {
    if (pollfd asked{stop.get(), POLLIN, 0}; poll(&asked, 1, 0) > 0) return false;
    const std::uint64_t wait =
        kSlackMicroseconds + catalog.store().bytes_on_disk(name) / kBytesPerMicrosecond;
    sd_notify(0, fmt::format("EXTEND_TIMEOUT_USEC={}", wait).c_str());
    catalog.restore(name);
  }
  catalog.report_lost();
  return true;
}

void serve(const Config& config) {
  spdlog::set_level(spdlog::level::from_str(config.log_level));
  raise_soft_limits();
  // With lazy loading, a kernel's first launch may wait for all other work on the GPU.
  setenv("CUDA_MODULE_LOADING", "EAGER", 0);
  const bool clustered = config.cluster.ranks() > 0;
  if (clustered) prepare_nccl_environment(config.cluster);
  const shm::Descriptor stop = watch_for_stop_signals();

  const Directories directories(config);
  Server server(protocol::socket_paths(directories.runtime()), config);
  Hardware hardware(config);
  Catalog catalog(directories.state(), hardware, config.cluster);
  // With some graphs missing, a cluster would apply its manifest only in part.
  if (!restore_graphs(catalog, stop)) return spdlog::info("stopping");
  Updater updater(catalog, hardware, config.limits.loads);
  const auto cluster = clustered ? std::make_unique<Cluster>(config.cluster, directories.state(),
                                                             hardware, catalog, updater)
                                 : nullptr;
  Service service(config, hardware, catalog, updater, cluster.get());
  const std::shared_ptr<void> metrics = serve_metrics(config.metrics, service);

  spdlog::info("hopd {} is serving at {}", HOPD_VERSION,
               protocol::printable(directories.runtime().native()));
  sd_notify(0, "READY=1");
  server.run(service, stop.get());
  sd_notify(0, "STOPPING=1");
  spdlog::info("stopping");
}

}  // namespace
}  // namespace hopd::daemon

int main(int argc, char** argv) try {
  namespace daemon = hopd::daemon;
  daemon::start_logging();
  CLI::App app("Holds graphs in GPU and shared memory, and samples them for local trainers.",
               "hopd");
  daemon::Flags flags;
  daemon::define_flags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  daemon::serve(daemon::config_from(flags));
  return 0;
} catch (const hopd::shm::GpuNotReady& error) {
  spdlog::error(
      "the GPUs are not ready ({}). Exiting, to be started again; --device cpu does without them.",
      error.what());
  return EX_TEMPFAIL;
} catch (const std::exception& error) {
  spdlog::error("{}", hopd::protocol::printable(error.what()));
  return 1;
}
