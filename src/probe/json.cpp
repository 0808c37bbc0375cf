// The report as JSON. Each structure lists its fields once, for both writing and reading.

#include <cmath>
#include <limits>
#include <type_traits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <restride/error.hpp>
#include <restride/probe.hpp>

#include "io/file.hpp"

namespace restride {
namespace {

// Keys are written in order. They are read into a tree, as a list would take quadratic time.
using ordered_json = nlohmann::ordered_json;
using json = nlohmann::json;

constexpr int readable_version = 1;
constexpr std::int64_t most_file_bytes = std::int64_t{16} << 20;

/// A report may lack any other key, so that adding one needs no new version.
constexpr bool required = true;

template <class Record, class Visit>
void visit_fields(Record& record, Visit visit) {
  using type = std::remove_const_t<Record>;
#define RESTRIDE_FIELD(name, is_required) visit(#name, record.name, is_required)
  if constexpr (std::is_same_v<type, probe_result>) {
    RESTRIDE_FIELD(test, required);
    RESTRIDE_FIELD(width, required);
    RESTRIDE_FIELD(footprint_bytes, required);
    RESTRIDE_FIELD(stride_bytes, required);
    RESTRIDE_FIELD(bytes, !required);
    RESTRIDE_FIELD(seconds, required);
    RESTRIDE_FIELD(gb_per_s, required);
    RESTRIDE_FIELD(spread, required);
    RESTRIDE_FIELD(setup_seconds, !required);
    RESTRIDE_FIELD(level, !required);
    RESTRIDE_FIELD(counting, !required);
    RESTRIDE_FIELD(verified, required);
  } else if constexpr (std::is_same_v<type, probe_plateau>) {
    RESTRIDE_FIELD(level, required);
    RESTRIDE_FIELD(from_bytes, required);
    RESTRIDE_FIELD(to_bytes, required);
    RESTRIDE_FIELD(gb_per_s, required);
  } else if constexpr (std::is_same_v<type, probe_hardware>) {
    RESTRIDE_FIELD(name, !required);
    RESTRIDE_FIELD(platform, !required);
    RESTRIDE_FIELD(cache_bytes, !required);
    RESTRIDE_FIELD(memory_clock_mhz, !required);
    RESTRIDE_FIELD(bus_width_bits, !required);
    RESTRIDE_FIELD(peak_gb_per_s, !required);
    RESTRIDE_FIELD(link_generation, !required);
    RESTRIDE_FIELD(link_width, !required);
    RESTRIDE_FIELD(max_link_generation, !required);
    RESTRIDE_FIELD(max_link_width, !required);
    RESTRIDE_FIELD(throttling, !required);
    RESTRIDE_FIELD(other_processes, !required);
  } else {
    RESTRIDE_FIELD(version, required);
    RESTRIDE_FIELD(device, required);
    RESTRIDE_FIELD(verdict, required);
    RESTRIDE_FIELD(reasons, required);
    RESTRIDE_FIELD(hardware, !required);
    RESTRIDE_FIELD(plateaus, !required);
    RESTRIDE_FIELD(results, required);
    RESTRIDE_FIELD(setup_seconds, !required);
    RESTRIDE_FIELD(total_seconds, !required);
  }
#undef RESTRIDE_FIELD
}

template <class T>
constexpr bool is_optional = requires(T value) { value.has_value(); };
template <class T>
constexpr bool is_list = !std::is_same_v<T, std::string> && requires(T value) { value.begin(); };

template <class T>
ordered_json write(const T& value) {
  if constexpr (is_optional<T>) {
    return value ? write(*value) : ordered_json();
  } else if constexpr (is_list<T>) {
    ordered_json list = ordered_json::array();
    for (const auto& item : value) list.push_back(write(item));
    return list;
  } else if constexpr (std::is_same_v<T, probe_verdict>) {
    return std::string{to_string(value)};
  } else if constexpr (std::is_aggregate_v<T>) {
    ordered_json object = ordered_json::object();
    visit_fields(value,
                 [&](const char* key, const auto& field, bool) { object[key] = write(field); });
    return object;
  } else if constexpr (std::is_same_v<T, double>) {
    if (std::isfinite(value)) return value;
    return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  } else {
    return value;
  }
}

/// Its message continues "... is not a probe report: ".
struct damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void expect(bool holds, const std::string& path, const char* what) {
  if (!holds) throw damage{fmt::format("{} is not {}", path.empty() ? "it" : path, what)};
}

// No number in a report is negative.
double read_real(const json& from, const std::string& path) {
  if (from == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (from == "inf") return std::numeric_limits<double>::infinity();
  expect(from.is_number() && from.get<double>() >= 0, path, "a number of 0 or more");
  return from.get<double>();
}

probe_verdict read_verdict(const json& from, const std::string& path) {
  for (const auto verdict : {probe_verdict::healthy, probe_verdict::degraded}) {
    if (from == json(write(verdict))) return verdict;
  }
  expect(from == json(write(probe_verdict::inconclusive)), path, "a verdict");
  return probe_verdict::inconclusive;
}

template <class T>
void read(const json& from, T& value, const std::string& path) {
  if constexpr (is_optional<T>) {
    if (!from.is_null()) read(from, value.emplace(), path);
  } else if constexpr (is_list<T>) {
    expect(from.is_array(), path, "a list");
    for (std::size_t i = 0; i < from.size(); ++i) {
      read(from[i], value.emplace_back(), fmt::format("{}[{}]", path, i));
    }
  } else if constexpr (std::is_aggregate_v<T>) {
    expect(from.is_object(), path, "an object");
    visit_fields(value, [&](const char* key, auto& field, bool is_required) {
      const std::string inner = path.empty() ? key : path + '.' + key;
      const auto found = from.find(key);
      if (found != from.end()) return read(*found, field, inner);
      if (is_required) throw damage{inner + " is missing"};
    });
  } else if constexpr (std::is_same_v<T, probe_verdict>) {
    value = read_verdict(from, path);
  } else if constexpr (std::is_same_v<T, double>) {
    value = read_real(from, path);
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(from.is_boolean(), path, "true or false");
    value = from.get<bool>();
  } else if constexpr (std::is_integral_v<T>) {
    constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    expect(from.is_number_unsigned() && from.get<std::uint64_t>() <= most, path, "a count");
    value = static_cast<T>(from.get<std::uint64_t>());
  } else {
    expect(from.is_string(), path, "a string");
    value = from.get<std::string>();
  }
}

json parse(std::string_view text) {
  try {
    return json::parse(text);
  } catch (const json::parse_error& problem) {
    throw damage{fmt::format("it stops being JSON at byte {}", problem.byte)};
  } catch (const json::out_of_range&) {
    throw damage{"it holds a number that is too large"};
  }
}

template <class Error>
probe_report read_report(std::string_view text, std::string_view subject) {
  probe_report report;
  try {
    const json document = parse(text);
    // The version comes first, because another may have other keys.
    if (document.contains("version")) read(document["version"], report.version, "version");
    if (report.version != readable_version) {
      throw Error{fmt::format("{} is a report of version {}, and this library reads version {}",
                              subject, report.version, readable_version)};
    }
    read(document, report, "");
  } catch (const damage& problem) {
    throw Error{fmt::format("{} is not a probe report: {}", subject, problem.what())};
  }
  return report;
}

}  // namespace

std::string probe_report::to_json() const {
  return write(*this).dump(2, ' ', false, json::error_handler_t::replace) + '\n';
}

probe_report probe_report::from_json(std::string_view text) {
  return read_report<argument_error>(text, "probe: the text");
}

probe_report probe_report::load(const std::filesystem::path& path) {
  const detail::io::input_file file{"probe", path};
  if (file.size() > most_file_bytes) {
    throw io_error{
        fmt::format("{} is not a probe report: it has {} bytes", file.subject(), file.size())};
  }
  return read_report<io_error>(file.read_up_to(0, file.size()), file.subject());
}

}  // namespace restride
