// Profiles as text and as files.
#include "pixlane/profile.hpp"

#include "support/cache_folder.hpp"
#include "support/printable.hpp"
#include "support/saved_json.hpp"
#include "support/text_file.hpp"

namespace pixlane {
namespace {

constexpr core::SavedKind kind{"pixlane profile", 1};

}  // namespace

std::string Machine::name() const {
  return fmt::format("{}, {} thread{}, {}; {}", cpu, threads, threads == 1 ? "" : "s", simd,
                     gpu.empty() ? "no GPU" : gpu);
}

Profile Profile::parse(std::string_view text) {
  return core::parse_saved(text, kind, [](const core::Json& json) {
    Profile profile{core::machine_from(json.at("machine"))};
    const core::Json& all = json.at("costs");
    if (!all.is_object()) throw Error("'costs' is not an object");
    for (const auto& cost : all.items()) profile.costs[cost.key()] = core::number_in(all, cost.key(), 1e-12, 1e12);
    return profile;
  });
}

std::string Profile::text() const {
  core::Json json = kind.header();
  json["machine"] = core::json_of(machine);
  json["costs"] = costs;
  return json.dump(2, ' ', true, core::Json::error_handler_t::replace) + "\n";
}

Profile Profile::load(const std::string& path) {
  try {
    return parse(core::read_text(path, core::largest_saved_bytes));
  } catch (const Error& error) {
    throw FileError(fmt::format("cannot read the profile '{}': {}", core::printable(path), error.what()));
  }
}

void Profile::save(const std::string& path) const {
  std::error_code ignored;  // If the folder cannot be made, writing says why.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  core::write_text(path, text());
}

std::string Profile::user_path() {
  if (const char* path = std::getenv("PIXLANE_PROFILE"); path != nullptr && *path != '\0') return path;
  return core::in_cache_folder("profile.json");
}

}  // namespace pixlane
