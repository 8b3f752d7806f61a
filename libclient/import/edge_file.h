// Reads a file of edges, whatever its name: the content tells the format.
#pragma once

#include <hopd/options.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace hopd::import {

enum class IdPolicy : std::uint8_t { automatic, keep, map };

struct ReadOptions {
  std::string source_column;  // A header's name or a number from 1. Both or neither.
  std::string target_column;
  std::optional<bool> header;  // Guessed if absent.
  IdPolicy ids = IdPolicy::automatic;
  std::optional<std::uint64_t> num_nodes;
  std::function<void(double)> progress;  // Hears the share read; 0 throughout for a pipe.
  std::string weight_column;             // Each is read only if it is named.
  std::string time_column;
};

struct EdgeFile {
  std::vector<std::uint32_t> sources;
  std::vector<std::uint32_t> targets;
  std::uint64_t num_nodes = 0;
  std::vector<std::string> ids;    // Empty if the file's ids were kept.
  std::vector<std::string> notes;  // How the file was understood, in printable words.

  std::optional<std::vector<double>> weights;
  std::optional<Times> times;
  bool times_are_dates = false;

  // Weights and times are the edge attributes "weight" and "time".
  EdgeList view() const;
};

// Throws hopd::Error, naming the file, the line and the remedy.
EdgeFile read_edge_file(const std::string& path, const ReadOptions& options);

}  // namespace hopd::import
