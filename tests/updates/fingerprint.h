#pragma once

#include <hopd/client.h>

#include "tests/support/edge_lists.h"

namespace hopd::test {

// Named results of every way to read a graph.
using Fingerprint = std::map<std::string, std::vector<std::byte>>;

struct Reading {
  std::uint64_t seed;
  Device device;
  bool maps_arrays;             // A partitioned graph has no whole ones.
  std::vector<Ids> edge_ids{};  // If given, they replace each relation's ids.
};

Fingerprint fingerprint_of(const Graph& graph, const Reading& reading);

// The names of the results that differ.
std::vector<std::string> differences(const Fingerprint& one, const Fingerprint& other);

}  // namespace hopd::test
