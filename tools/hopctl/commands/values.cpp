#include "tools/hopctl/commands/values.h"

#include <algorithm>

#include "libclient/import/graph/edge_numbers.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"

namespace hopd::hopctl {
namespace {

std::vector<std::int64_t> counts_from(std::string_view text) {
  std::vector<std::int64_t> fanouts;
  for (const std::string& each : list_from(text)) {
    fanouts.push_back(number_from<std::int64_t>(each));
  }
  return fanouts;
}

template <class Read>
auto named_from(std::string_view text, Read read) -> Named<decltype(read(text))> {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string_view::npos) return {"", read(text)};
  return {std::string(text.substr(0, sign)), read(text.substr(sign + 1))};
}

}  // namespace

std::vector<std::string> list_from(std::string_view text) {
  if (import::trimmed(text).empty()) return {};
  try {
    import::FieldSplitter splitter;
    const auto& fields = splitter.split(text, ',');
    return {fields.begin(), fields.end()};
  } catch (const import::Fault&) {
    throw Expected{R"(a list such as a,b,"c,d")"};
  }
}

std::vector<std::int64_t> training_fanouts_from(std::string_view text) {
  std::vector<std::int64_t> fanouts = counts_from(text);
  if (!fanouts.empty() && std::ranges::min(fanouts) >= -1) return fanouts;
  throw Expected{"a count, or -1, for each hop"};
}

SeedTimes times_from(std::string_view text) try {
  import::TimeList times;
  for (const std::string& each : list_from(text)) times.add(each);
  const bool are_dates = times.has_dates();
  return {std::move(times).take(), are_dates};
} catch (const import::Fault&) {
  throw Expected{"numbers, or dates such as 2020-01-31T23:59:59Z"};
}

std::uint32_t batch_size_from(std::string_view text) {
  const std::uint32_t size = protocol::number_in<std::uint32_t>(text).value_or(0);
  if (size == 0) throw Expected{"a whole number, 1 or more"};
  return size;
}

protocol::Amount amount_from(std::string_view text) {
  // A bare 5 is more likely meant as a share than as bytes.
  const auto amount = protocol::Amount::parse(text);
  if (amount && protocol::number_in<double>(text).value_or(0) == 0) return *amount;
  throw Expected{"a size such as 2GiB, or a share of the edges such as 5%"};
}

std::vector<protocol::Address> hosts_from(std::string_view text) {
  std::vector<protocol::Address> hosts;
  for (const std::string& each : list_from(text)) {
    const std::optional<protocol::Address> host = protocol::Address::parse(each);
    if (!host) throw Expected{"addresses with ports, such as node1:7400,node2:7400"};
    hosts.push_back(*host);
  }
  return hosts;
}

Device device_from(std::string_view text) {
  if (text == "cpu") return Device::cpu();
  if (text == "cuda") return Device::cuda();
  if (!text.starts_with("cuda:")) throw Expected{"cpu or cuda:N"};
  return Device::cuda(number_from<std::uint16_t>(text.substr(5)));
}

std::chrono::milliseconds interval_from(std::string_view text) {
  const double seconds = protocol::number_in<double>(text).value_or(0);
  if (seconds >= 0.05 && seconds <= 3600)
    return std::chrono::milliseconds(static_cast<int>(seconds * 1000));
  throw Expected{"seconds, from 0.05 to 3600"};
}

Named<std::string> for_relation_from(std::string_view text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos || std::ranges::count(text.substr(0, sign), ':') < 2)
    return {"", std::string(text)};
  return {std::string(text.substr(0, sign)), std::string(text.substr(sign + 1))};
}

std::string column_from(std::string_view text) {
  if (text.empty()) throw Expected{"a column's name, or its number from 1"};
  return std::string(text);
}

import::Format format_from(std::string_view text) {
  if (text == "edges") return import::Format::edge_list;
  if (text == "metis") return import::Format::metis;
  if (text == "adjacency") return import::Format::adjacency;
  if (text == "triples") return import::Format::triples;
  throw Expected{"edges|metis|adjacency|triples"};
}

import::RelationSource relation_path_from(std::string_view text) {
  const std::size_t sign = text.find('=');
  const std::string_view name = text.substr(0, sign);
  if (sign == std::string_view::npos || std::ranges::count(name, ':') < 2)
    throw Expected{"SRC:REL:DST=PATH"};
  return {std::string(name), {{std::string(text.substr(sign + 1))}}};
}

Named<std::vector<std::int64_t>> fanouts_from(std::string_view text) {
  return named_from(text, counts_from);
}

Named<std::uint64_t> node_count_from(std::string_view text) {
  return named_from(text, [](std::string_view count) -> std::uint64_t {
    return number_from<std::uint32_t>(count);
  });
}

Named<std::vector<std::string>> columns_from(std::string_view text) {
  // A name in quotes may hold '='.
  const std::size_t sign = text.substr(0, text.find('"')).find('=');
  const bool has_type = sign != std::string_view::npos;
  std::vector<std::string> columns = list_from(has_type ? text.substr(sign + 1) : text);
  if (columns.empty() || std::ranges::count(columns, "") > 0)
    throw Expected{"columns' names, or their numbers from 1"};
  return {std::string(has_type ? text.substr(0, sign) : ""), std::move(columns)};
}

Named<DType> narrow_type_from(std::string_view text) {
  for (const DType dtype : {DType::int8, DType::bfloat16, DType::float16}) {
    const std::string ending = "=" + std::string(name_of(dtype));
    if (text.size() > ending.size() && text.ends_with(ending))
      return {std::string(text.substr(0, text.size() - ending.size())), dtype};
  }
  throw Expected{"an attribute and int8, bfloat16 or float16, as in x=int8"};
}

std::string nodes_from(std::string_view text) {
  list_from(text);
  return std::string(text);
}

}  // namespace hopd::hopctl
