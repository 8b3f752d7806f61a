// cctz does the parsing, which is three times as fast as that of std::chrono's streams.
#include "libclient/import/text/dates.h"

#include <boost/algorithm/string/replace.hpp>
#include <cctz/time_zone.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/digits.h"

namespace hopd::import {
namespace {

// One way to write a date, as cctz formats with the day, the month or the year first. A format is
// empty if no one writes that order.
struct Spelling {
  std::array<std::string, 3> by_order;
  bool shows_order = false;  // If set, the spelling is unambiguous and only by_order[0] is used.
};

std::vector<Spelling> spellings_of_a_day() {
  std::vector<Spelling> days;
  for (const char* format :
       {"%E4Y-%m-%d", "%E4Y/%m/%d", "%E4Y.%m.%d", "%d %b %E4Y", "%d. %b %E4Y", "%d-%b-%E4Y",
        "%d-%b-%y", "%b %d, %E4Y", "%b %d %E4Y", "%a, %d %b %E4Y", "%a, %b %d, %E4Y"}) {
    days.push_back({{format}, true});
  }
  for (const char mark : {'/', '.', '-'}) {
    for (const std::string_view year : {"%E4Y", "%y"}) {
      const bool may_lead = year == "%y" && mark != '.';
      days.push_back(
          {{fmt::format("%d{0}%m{0}{1}", mark, year), fmt::format("%m{0}%d{0}{1}", mark, year),
            may_lead ? fmt::format("%y{0}%m{0}%d", mark) : ""}});
    }
  }
  return days;
}

// A space in a format matches any run of blanks, or none.
std::vector<Spelling> all_spellings() {
  std::vector<std::string> endings{""};
  for (const char* zone : {"", " %Ez", " UTC", " GMT"}) {
    for (const char* between : {" ", "T", ", "}) {
      for (const char* time : {"%H:%M:%E*S", "%H:%M", "%I:%M:%E*S %p", "%I:%M %p"})
        endings.push_back(fmt::format("{}{}{}", between, time, zone));
    }
  }
  std::vector<Spelling> spellings;
  for (const Spelling& day : spellings_of_a_day()) {
    for (const std::string& ending : endings) {
      for (std::string& format : spellings.emplace_back(day).by_order)
        format += format.empty() ? "" : ending;
    }
  }
  return spellings;
}

const std::vector<Spelling>& usual_spellings() {
  static const std::vector<Spelling> spellings = all_spellings();
  return spellings;
}

// Translates a strptime format for cctz, whose %Y takes any number of digits, and which ignores
// zone names and days of the year.
std::string cctz_format(const std::string& format) {
  const bool has_fraction = format.find("%f") != std::string::npos;
  const std::map<char, std::string_view> differing{{'Y', "%E4Y"},
                                                   {'S', has_fraction ? "%S" : "%E*S"},
                                                   {'f', "%E*f"},
                                                   {'z', "%Ez"},
                                                   {'Z', "UTC"}};
  std::string converted;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || i + 1 == format.size()) {
      converted += format[i];
    } else if (const char field = format[++i]; differing.contains(field)) {
      converted += differing.at(field);
    } else if (std::string_view("jUWVGg").find(field) == std::string_view::npos) {
      (converted += '%') += field;
    } else {
      throw Fault(fmt::format("`date-format` cannot take %{}. Write dates by month and day."_marked,
                              field));
    }
  }
  return converted;
}

// Turns a cctz format back into a quoted strptime format, for the user to pass as an option.
std::string strptime_format(std::string format) {
  for (const std::string_view modifier : {"%E4", "%E*", "%E"})
    boost::replace_all(format, modifier, "%");
  return protocol::quote(format);
}

std::optional<std::int64_t> microseconds_in(const std::string& text, const std::string& format) {
  constexpr std::int64_t kInAMicrosecond = 1000;
  cctz::time_point<std::chrono::duration<__int128_t, std::nano>> time;
  if (format.empty() || !cctz::parse(format, text, cctz::utc_time_zone(), &time))
    return std::nullopt;
  const __int128_t microseconds = time.time_since_epoch().count() / kInAMicrosecond;
  if (static_cast<std::int64_t>(microseconds) != microseconds) return std::nullopt;
  // Rounding could make two times equal.
  if (microseconds * kInAMicrosecond == time.time_since_epoch().count())
    return static_cast<std::int64_t>(microseconds);
  throw Fault(
      fmt::format("the date {} is finer than microseconds. Round it.", protocol::quote(text)));
}

}  // namespace

bool is_date(std::string_view text) try { return DateColumn().add(text); } catch (const Fault&) {
  return true;  // The text is a date, though finer than microseconds.
}

void to_microseconds(std::vector<std::int64_t>& times, const std::string& unit) {
  constexpr std::int64_t kDay = 86'400'000'000;
  // Each unit's length in microseconds, as a fraction. Months and years are first turned to days.
  const std::map<std::string, std::pair<std::int64_t, std::int64_t>> lengths{
      {"Y", {kDay, 1}},      {"M", {kDay, 1}},       {"W", {7 * kDay, 1}},  {"D", {kDay, 1}},
      {"h", {kDay / 24, 1}}, {"m", {60'000'000, 1}}, {"s", {1'000'000, 1}}, {"ms", {1000, 1}},
      {"us", {1, 1}},        {"ns", {1, 1000}}};
  const std::string remedy = "Save the array after astype('datetime64[us]')";
  if (!lengths.contains(unit))
    throw Fault(fmt::format("its dates count in {}. {}.", protocol::quote(unit), remedy));
  const auto [factor, divisor] = lengths.at(unit);
  const int months = unit == "Y" ? 12 : static_cast<int>(unit == "M");
  for (std::int64_t& time : times) {
    if (time == INT64_MIN) throw Fault("a date is missing (NaT). Fill it in.");
    if (months > 0 && std::abs(time) < INT32_MAX)
      time = cctz::civil_day(cctz::civil_month(1970) + time * months) - cctz::civil_day(1970);
    if (time % divisor != 0 || __builtin_mul_overflow(time / divisor, factor, &time))
      throw Fault(fmt::format("a date is no whole count of microseconds. {}.", remedy));
  }
}

DateColumn::DateColumn(const std::string& format) : format_(cctz_format(format)) {}

std::optional<std::int64_t>& DateColumn::Memo::of(std::string_view text) {
  const std::uint32_t index = texts.index_of(text);
  microseconds.resize(texts.size());
  return microseconds[index];
}

// Parsing takes longer than all else in a row, and a large file repeats its days and times of day.
bool DateColumn::add(std::string_view text) {
  constexpr std::size_t kMostBytes = 100;
  constexpr std::size_t kDayBytes = std::string_view("2020-01-31").size();
  constexpr std::size_t kMostMemos = 1 << 18;
  if (text.size() > kMostBytes) return false;
  const bool starts_with_iso_day = format_.empty() && text.size() >= kDayBytes && text[4] == '-' &&
                                   text[7] == '-' && is_digit(text[kDayBytes - 1]);
  if (!starts_with_iso_day || std::max(days_.texts.size(), times_of_day_.texts.size()) > kMostMemos)
    return parse(text);
  std::optional<std::int64_t>& day = days_.of(text.substr(0, kDayBytes));
  std::optional<std::int64_t>& time_of_day = times_of_day_.of(text.substr(kDayBytes));
  if (day && time_of_day) {
    times_.push_back(*day + *time_of_day);
    return true;
  }
  if (!parse(text)) return false;
  if (!day) day = microseconds_in(text_.substr(0, kDayBytes), "%E4Y-%m-%d");
  if (day) time_of_day = times_.back() - *day;
  return true;
}

bool DateColumn::parse(std::string_view text) {
  text_ = text;
  if (!format_.empty()) return add_in(format_);
  for (std::size_t& spelling : met_spellings_) {
    if (!add_as(spelling)) continue;
    std::swap(spelling, met_spellings_.front());
    return true;
  }
  for (std::size_t spelling = 0; spelling < usual_spellings().size(); ++spelling) {
    if (!add_as(spelling)) continue;
    met_spellings_.insert(met_spellings_.begin(), spelling);
    return true;
  }
  return false;
}

bool DateColumn::add_as(std::size_t spelling) {
  const auto& [by_order, shows_order] = usual_spellings()[spelling];
  if (shows_order) return add_in(by_order[0]);
  Readings readings;
  std::optional<std::int64_t> time;
  bool is_open = false;
  for (std::size_t order = 0; order < readings.size(); ++order) {
    if (possible_orders_[order]) readings[order] = microseconds_in(text_, by_order[order]);
    if (!readings[order]) continue;
    is_open |= time && time != readings[order];
    time = readings[order];
  }
  if (!time) {
    if (std::ranges::none_of(by_order,
                             [&](auto& each) { return microseconds_in(text_, each).has_value(); }))
      return false;
    throw Fault(
        fmt::format("the date {} has its day and month in another order than those above{}. "
                    "Write all alike.",
                    protocol::quote(text_), order_found()));
  }
  std::ranges::transform(readings, possible_orders_.begin(), &Readings::value_type::has_value);
  if (is_open && open_dates_.empty()) first_open_text_ = text_;
  if (is_open) open_dates_.push_back({times_.size(), readings});
  times_.push_back(*time);
  if (std::ranges::count(possible_orders_, true) != 1) return true;
  const auto settled = std::ranges::find(possible_orders_, true) - possible_orders_.begin();
  for (const OpenDate& date : open_dates_) times_[date.row] = date.readings[settled].value_or(0);
  open_dates_.clear();
  return true;
}

bool DateColumn::add_in(const std::string& format) {
  const std::optional<std::int64_t> time = microseconds_in(text_, format);
  if (time) times_.push_back(*time);
  return time.has_value();
}

std::string DateColumn::order_found() const {
  if (std::ranges::count(possible_orders_, true) != 1) return "";
  return std::array{", day first", ", month first", ", year first"}.at(
      std::ranges::find(possible_orders_, true) - possible_orders_.begin());
}

std::vector<std::int64_t> DateColumn::take() && {
  if (open_dates_.empty()) return std::move(times_);
  DateColumn first;
  first.add(first_open_text_);
  std::vector<std::string> formats;
  for (std::size_t order = 0; order < possible_orders_.size(); ++order) {
    if (possible_orders_[order])
      formats.push_back(
          strptime_format(usual_spellings()[first.met_spellings_[0]].by_order[order]));
  }
  throw Fault(
      fmt::format("no date shows whether {} starts with its day or its month. Say which with "
                  "`date-format` {}."_marked,
                  protocol::quote(first_open_text_), fmt::join(formats, " or ")));
}

}  // namespace hopd::import
