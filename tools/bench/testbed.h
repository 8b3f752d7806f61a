#pragma once

#include <iostream>

#include "tools/bench/processes/private_daemon.h"
#include "tools/bench/timing.h"

namespace hopd::bench {

inline void announce(std::string_view what) { std::cerr << what << "...\n"; }

// A long run shows each figure as it is taken.
inline Json shown(Json time) {
  std::cerr << "  " << spread_text(time, 1) << " us\n";
  return time;
}

// A daemon on the device to be measured, and its client.
struct Testbed {
  // `config` is TOML.
  explicit Testbed(const Settings& settings, const std::string& config = {})
      : daemon(fmt::format("device = '{}'\n{}", settings.device, config)) {}

  Graph hold(const char* name, const EdgeList& edges) const {
    return client.load(name, edges, {.temporary = true});
  }

  PrivateDaemon daemon;
  Client client = daemon.connect();
  EngineStatus engine = client.status().engines.front();
  Device device =
      engine.uuid.empty() ? Device::cpu() : Device::cuda(std::stoi(engine.device.substr(5)));
};

}  // namespace hopd::bench
