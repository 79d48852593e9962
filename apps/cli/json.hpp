// Printing JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace pixlane::cli {

using Json = nlohmann::ordered_json;

/// In ASCII, so that no text of a user's can act on a terminal; bytes that are not UTF-8 are replaced.
inline std::string text_of(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

}  // namespace pixlane::cli
