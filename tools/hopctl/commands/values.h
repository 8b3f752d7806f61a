// From an option's text to its value. Each reader throws Expected.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

// Thrown by a value's reader: what the option should have been given.
struct Expected {
  std::string what;
};

// Decimal only, and in range. CLI11 would read 010 as 8, and -1 as 2^64 - 1.
template <class Number>
Number number_from(std::string_view text) {
  if (const std::optional<Number> number = protocol::number_in<Number>(text)) return *number;
  if (std::is_floating_point_v<Number>) throw Expected{"a number"};
  throw Expected{std::is_signed_v<Number> ? "whole numbers" : "a whole number, 0 or more"};
}

std::vector<std::string> list_from(std::string_view text);
std::vector<std::int64_t> training_fanouts_from(std::string_view text);
SeedTimes times_from(std::string_view text);
std::uint32_t batch_size_from(std::string_view text);
std::chrono::milliseconds interval_from(std::string_view text);
protocol::Amount amount_from(std::string_view text);
std::vector<protocol::Address> hosts_from(std::string_view text);
Device device_from(std::string_view text);
std::string column_from(std::string_view text);
import::Format format_from(std::string_view text);
import::RelationSource relation_path_from(std::string_view text);

// These readers parse [NAME=]VALUE. The name is empty if it is left out.
Named<std::vector<std::int64_t>> fanouts_from(std::string_view text);
Named<DType> narrow_type_from(std::string_view text);
Named<std::uint64_t> node_count_from(std::string_view text);
Named<std::string> for_relation_from(std::string_view text);
Named<std::vector<std::string>> columns_from(std::string_view text);

// Leaves the text as it is: only the graph tells whether it starts with a type.
std::string nodes_from(std::string_view text);

}  // namespace hopd::hopctl
