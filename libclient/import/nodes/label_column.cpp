#include "libclient/import/nodes/label_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "libclient/import/io/fault.h"
#include "libclient/import/nodes/feature_column.h"

namespace hopd::import {
namespace {

bool is_class_name(const std::string& label) {
  return !signed_number_in(label) && !means_missing(label);
}

// pandas writes the class 2 as 2.0 once a label is missing.
std::optional<std::int64_t> whole_label_in(const std::string& label) {
  if (const auto whole = signed_number_in<std::int64_t>(label)) return whole;
  return whole_float_in(label);
}

bool is_whole_label(const std::string& label) { return whole_label_in(label).has_value(); }

// Empty unless two classes differ only in their letters' case.
std::string warning_of_twins(const auto& labels) {
  std::map<std::string, std::string> by_lowered;
  for (const std::string& label : labels) {
    const auto [twin, is_new] = by_lowered.emplace(lowered(label), label);
    if (!is_new)
      return fmt::format("{} and {} are two classes", protocol::quote(twin->second),
                         protocol::quote(label));
  }
  return "";
}

}  // namespace

void LabelColumn::add(std::string_view cell) {
  const std::string_view label = marks_.with_point(cell);
  if (signed_number_in(label)) float_in(label, name_);
  if (!label.empty()) rows_by_label_[std::string(label)].push_back(count_);
  ++count_;
}

void LabelColumn::number_truth_values() {
  const auto is_truth = [](const std::string& label) {
    return truth_in(label) || means_missing(label);
  };
  if (!std::ranges::all_of(std::views::keys(rows_by_label_), is_truth)) return;
  for (const auto& [label, rows] : std::exchange(rows_by_label_, {})) {
    if (const std::optional<bool> truth = truth_in(label))
      std::ranges::copy(rows, std::back_inserter(rows_by_label_[*truth ? "1" : "0"]));
  }
}

// Classes may be called 1, 2 and 3+. But "?" stands for a missing number, and 2.5 is no class.
void LabelColumn::refuse_words_among_numbers() const {
  const auto labels = std::views::keys(rows_by_label_);
  const auto is_name = [](const std::string& label) {
    return is_class_name(label) && label.find_first_not_of("-?.") != std::string::npos;
  };
  const auto is_fraction = [](const std::string& label) {
    return is_number(label) && std::fmod(signed_number_in(label).value_or(0), 1) != 0;
  };
  if (std::ranges::none_of(labels, is_number) ||
      (std::ranges::any_of(labels, is_name) && std::ranges::none_of(labels, is_fraction)))
    return;
  throw Fault(fmt::format("column {} holds {} among numbers. Correct it, or leave the cell empty.",
                          name_, protocol::quote(*std::ranges::find_if(labels, is_class_name))));
}

AttributeTable LabelColumn::take() && {
  marks_.check();
  number_truth_values();
  const bool has_classes = std::ranges::any_of(std::views::keys(rows_by_label_), is_class_name);
  if (has_classes) refuse_words_among_numbers();
  // Among words, "None" is likely a class.
  std::erase_if(rows_by_label_, [&](const auto& entry) {
    return means_missing(entry.first) && (!has_classes || entry.first != "None");
  });
  if (rows_by_label_.empty())
    throw Fault("it labels no node. Name the labels' column with `label`."_marked);
  AttributeTable table{.empty_rows = count_, .has_classes = has_classes};
  const auto fill = [&](DType dtype, auto absent, auto value_of) {
    std::vector values(count_, absent);
    for (const auto& [label, rows] : rows_by_label_) {
      const auto value = static_cast<decltype(absent)>(value_of(label));
      for (const std::size_t row : rows) values[row] = value;
      table.empty_rows -= rows.size();
    }
    table.file = AttributeFile::of("", dtype, values);
  };
  if (has_classes) {
    std::int64_t next = 0;
    fill(DType::int64, std::int64_t{-1}, [&](auto&) { return next++; });
    table.note = fmt::format(": {} classes in sorted order, from {} as 0", next,
                             protocol::quote(rows_by_label_.begin()->first));
    if (std::string twins = warning_of_twins(std::views::keys(rows_by_label_)); !twins.empty())
      table.warnings.push_back(std::move(twins));
  } else if (std::ranges::all_of(std::views::keys(rows_by_label_), is_whole_label)) {
    fill(DType::int64, std::int64_t{-1},
         [](auto& label) { return whole_label_in(label).value_or(0); });
  } else {
    fill(DType::float32, NAN, [](auto& label) { return signed_number_in(label).value_or(0); });
  }
  return table;
}

}  // namespace hopd::import
