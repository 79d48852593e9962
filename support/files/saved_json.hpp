// What the JSON files that users keep have in common: a kind and a version, and checked numbers.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string_view>

#include "pixlane/error.hpp"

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

/// Calls `read`, and turns the JSON library's errors into `Error`.
template <class Read>
auto reading_json(const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error(fmt::format("it is damaged: {}", what.substr(what.find(' ') + 1, 200)));
  }
}

/// Bytes that are not UTF-8 are replaced.
inline std::string text_of(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace); }

constexpr std::size_t largest_saved_bytes = 1 << 20;

/// Checks the header, and returns what `read` makes of the whole. Throws `Error` with the reason.
template <class Read>
auto parse_saved(std::string_view text, const SavedKind& kind, const Read& read) {
  if (text.size() > largest_saved_bytes) throw Error("it is too large");
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 16) throw Error("it is nested too deeply");
    return true;
  };
  return reading_json([&] {
    const Json json = Json::parse(text, shallow);
    if (!json.is_object() || !json.contains("format") || json["format"] != kind.name)
      throw Error(fmt::format("its format is not '{}'", kind.name));
    if (const double version = number_in(json, "version", 1, 1e9); version > kind.version)
      throw Error(fmt::format("it has version {}, and this release reads up to {}", version, kind.version));
    return read(json);
  });
}

}  // namespace pixlane::core
