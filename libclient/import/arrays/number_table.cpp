#include "libclient/import/arrays/number_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "libclient/import/io/line_reader.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {

AttributeFile read_number_table(Input& input, std::string name) {
  LineReader lines(input);
  FieldSplitter splitter;
  std::vector<std::int64_t> wholes;
  std::vector<float> reals;
  std::int64_t rows = 0;
  std::int64_t columns = 1;
  const auto add = [&](std::string_view field) {
    const std::optional<std::int64_t> whole =
        reals.empty() ? protocol::number_in<std::int64_t>(field) : std::nullopt;
    if (whole) return wholes.push_back(*whole);
    const std::optional<double> real = field.empty() ? NAN : protocol::number_in<double>(field);
    if (!real) throw Fault(fmt::format("{} is no number. Correct it.", protocol::quote(field)));
    if (reals.empty()) {
      for (const std::int64_t each : std::exchange(wholes, {}))
        reals.push_back(static_cast<float>(each));
    }
    reals.push_back(static_cast<float>(*real));
  };
  lines.naming_the_line([&] {
    for (; const std::optional<std::string_view> line = lines.next(); ++rows) {
      const std::vector<std::string_view>& fields = splitter.split(*line, ',');
      if (rows == 0) columns = std::ssize(fields);
      if (std::ssize(fields) != columns) {
        throw Fault(
            fmt::format("there are {} columns, but the first row has {}. Give every row as many.",
                        fields.size(), columns));
      }
      std::ranges::for_each(fields, add);
    }
  });
  return reals.empty() ? AttributeFile::of(std::move(name), DType::int64, wholes, {rows, columns})
                       : AttributeFile::of(std::move(name), DType::float32, reals, {rows, columns});
}

std::vector<std::vector<std::string>> read_word_table(Input& input) {
  LineReader lines(input);
  FieldSplitter splitter;
  std::vector<std::vector<std::string>> rows;
  lines.naming_the_line([&] {
    while (const std::optional<std::string_view> line = lines.next()) {
      if (trimmed(*line).empty()) continue;
      const std::vector<std::string_view>& fields = splitter.split(*line, ',');
      rows.emplace_back(fields.begin(), fields.end());
    }
  });
  return rows;
}

}  // namespace hopd::import
