// Text for people.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace hopd::hopctl {

// "1,234,567"
std::string with_commas(std::uint64_t count);

// Columns as wide as their cells, which are made safe for a terminal.
class Table {
 public:
  // One letter a column: 'l' or 'r', the side that it keeps to.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

// Draws on standard error, if that is a terminal, and wipes itself out at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Returns true a few times a second, for callers with other slow things to check.
  bool show(double share);

 private:
  std::string label_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace hopd::hopctl
