// Profiles as text and as files.
#include "pixlane/profile.hpp"

#include "support/files/cache_folder.hpp"
#include "support/files/saved_json.hpp"
#include "support/files/text_file.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace pixlane {
namespace {

constexpr core::SavedKind kind{"pixlane profile", 1};

}  // namespace

std::string Machine::name() const {
  return fmt::format("{}, {} thread{}, {}; {}", cpu, threads, threads == 1 ? "" : "s", simd,
                     gpu.empty() ? "no GPU" : gpu);
}

std::string Machine::json() const {
  return core::text_of({{"cpu", cpu}, {"threads", threads}, {"simd", simd}, {"gpu", gpu}, {"gpu_memory", gpu_memory}});
}

Machine Machine::parse(std::string_view json) {
  return core::reading_json([&]() -> Machine {
    const core::Json object = core::Json::parse(json);
    return {object.at("cpu"), static_cast<int>(core::number_in(object, "threads", 1, 1 << 16)), object.at("simd"),
            object.at("gpu"), static_cast<std::size_t>(core::number_in(object, "gpu_memory", 0, 1e18))};
  });
}

Profile Profile::parse(std::string_view text) {
  return core::parse_saved(text, kind, [](const core::Json& json) {
    Profile profile{Machine::parse(json.at("machine").dump())};
    const core::Json& all = json.at("costs");
    if (!all.is_object()) throw Error("'costs' is not an object");
    for (const auto& cost : all.items()) profile.costs[cost.key()] = core::number_in(all, cost.key(), 1e-12, 1e12);
    return profile;
  });
}

std::string Profile::text() const {
  core::Json json = kind.header();
  json["machine"] = core::Json::parse(machine.json());
  json["costs"] = costs;
  return core::text_of(json) + "\n";
}

Profile Profile::load(const std::string& path) {
  try {
    return parse(core::read_text(path, core::largest_saved_bytes));
  } catch (const Error& error) {
    throw FileError(fmt::format("cannot read the profile '{}': {}", core::printable(path), error.what()));
  }
}

Profile Profile::named(const std::string& name) {
  std::error_code error;
  const std::string shipped = std::filesystem::exists(name, error) ? "" : core::lowercase(name);
  return shipped == "h100" ? h100() : shipped == "h200" ? h200() : load(name);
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
