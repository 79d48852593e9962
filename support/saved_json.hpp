// What the JSON files that users keep have in common: a kind and a version, a machine, and checked numbers.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string_view>

#include "pixlane/error.hpp"
#include "pixlane/profile.hpp"

namespace pixlane::core {

using Json = nlohmann::ordered_json;

/// A version rises only when a name changes its meaning: new names need none. Every older one stays readable.
struct SavedKind {
  const char* name;
  int version;

  [[nodiscard]] Json header() const { return {{"format", name}, {"version", version}}; }
};

/// The parser's own conversions wrap round and truncate.
inline double number_in(const Json& object, const std::string& name, double least, double most) {
  const Json& value = object.at(name);
  if (!value.is_number() || value.get<double>() < least || value.get<double>() > most)
    throw Error(fmt::format("'{}' is not a number from {} to {}", name, least, most));
  return value.get<double>();
}

inline Json json_of(const Machine& machine) {
  return {{"cpu", machine.cpu},
          {"threads", machine.threads},
          {"simd", machine.simd},
          {"gpu", machine.gpu},
          {"gpu_memory", machine.gpu_memory}};
}

inline Machine machine_from(const Json& json) {
  return {json.at("cpu"), static_cast<int>(number_in(json, "threads", 1, 1 << 16)), json.at("simd"), json.at("gpu"),
          static_cast<std::size_t>(number_in(json, "gpu_memory", 0, 1e18))};
}

constexpr std::size_t largest_saved_bytes = 1 << 20;

/// Checks the header, and returns what `read` makes of the whole. Throws `Error` with the reason.
template <class Read>
auto parse_saved(std::string_view text, const SavedKind& kind, const Read& read) {
  if (text.size() > largest_saved_bytes) throw Error("it is too large");
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 16) throw Error("it is nested too deeply");
    return true;
  };
  try {
    const Json json = Json::parse(text, shallow);
    if (!json.is_object() || !json.contains("format") || json["format"] != kind.name)
      throw Error(fmt::format("its format is not '{}'", kind.name));
    if (const double version = number_in(json, "version", 1, 1e9); version > kind.version)
      throw Error(fmt::format("it has version {}, and this release reads up to {}", version, kind.version));
    return read(json);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error(fmt::format("it is damaged: {}", what.substr(what.find(' ') + 1, 200)));
  }
}

}  // namespace pixlane::core
