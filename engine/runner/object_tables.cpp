// Tables of objects, whose rows only a run can count.
#include "engine/runner/object_tables.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "api/image/object_table.hpp"
#include "engine/backends.hpp"
#include "engine/block.hpp"
#include "engine/runner/runner.hpp"
#include "pixlane/catalog.hpp"
#include "support/words.hpp"

namespace pixlane::engine {
namespace {

// The greatest label says little of how many there are, so the room grows by no more than this at a time.
constexpr std::size_t most_growth = 16;
constexpr std::size_t most_kept_bytes = std::size_t{64} << 20;

std::size_t head_cell(const ImageView& table, core::TableHead::Cell cell) {
  return static_cast<std::size_t>(*reinterpret_cast<const double*>(table.address(0, cell)));
}

std::size_t room_in(const ImageSpec& table) { return table.width - 1; }

void set_room(ImageSpec& table, std::size_t room) {
  table.width = static_cast<int>(std::min<std::size_t>(room + 1, max_side));
}

// Whether it had to.
bool grow(ImageSpec& spec, const ImageView& table) {
  const std::size_t sure_room = head_cell(table, core::TableHead::room_cell);
  if (sure_room == 0) return false;
  if (spec.width == max_side)
    throw ImageError(
        fmt::format("regions: there are more than {} objects, which is the limit of a table", room_in(spec)));
  set_room(spec, std::min(sure_room, most_growth * room_in(spec)));
  return true;
}

}  // namespace

ObjectTables::ObjectTables(const RunnerSetup& setup)
    : setup_(setup), results_(std::max<std::size_t>(setup.pipeline.results().size(), 1)) {
  const Pipeline pipeline = setup.pipeline.bound_to(core::input_names(setup.with));
  const std::vector<std::string> names = pipeline.results();
  for (std::size_t i = 0; i < results_; ++i) {
    if (result_kind(names.empty() ? pipeline : pipeline.only(names[i])) == ResultKind::objects)
      all_.push_back({names.empty() ? "" : names[i], i});
  }
}

Tables ObjectTables::run(Runner& runner, const Inputs& inputs, std::span<const NamedImages> outputs,
                         const RunOptions& options) {
  std::vector<Wanted> wanted;
  for (const Wanted& table : all_) {
    const auto has_it = [&](const NamedImages& given) {
      return given.name.empty() || core::same_name(given.name, table.name);
    };
    if (std::ranges::none_of(outputs, has_it)) wanted.push_back(table);
  }
  if (wanted.empty()) {
    runner.run(inputs, outputs, std::nullopt, options);
    return {};
  }

  const std::size_t images = inputs.images.size();
  const std::vector<ImageSpec> usual = runner.output_specs(inputs, options);
  for (Wanted& table : wanted) {
    for (std::size_t i = 0; i < images; ++i) table.specs.push_back(usual[i * results_ + table.position]);
    if (images == 1) set_room(table.specs[0], room_in(table.specs[0]) * growth_);
  }
  const Location first = images > 0 ? inputs.images[0].location() : Location{};
  const Location host{first.memory == Memory::device ? Memory::pinned : Memory::pageable, first.device};
  for (bool has_grown = true; has_grown;) {
    place(wanted, host);
    std::vector<NamedImages> all(outputs.begin(), outputs.end());
    for (const Wanted& table : wanted) all.push_back({table.name, table.views});
    runner.run(inputs, all, std::nullopt, options);
    if (options.stream && host.memory == Memory::pinned) gpu_memory().wait(*options.stream, host.device);
    has_grown = false;
    for (Wanted& table : wanted) {
      for (std::size_t i = 0; i < images; ++i) has_grown = grow(table.specs[i], table.views[i]) || has_grown;
    }
  }

  Tables tables;
  growth_ = 1;
  for (const Wanted& table : wanted) {
    std::vector<Image>& made = tables[table.name];
    for (const ImageView& view : table.views) made.push_back(trimmed(view));
    if (images == 1)
      growth_ =
          std::max(growth_, std::bit_ceil(core::divide_up(room_in(made[0].spec()), room_in(usual[table.position]))));
  }
  if (memory_held() > most_kept_bytes) memory_ = {};
  return tables;
}

void ObjectTables::place(std::span<Wanted> wanted, Location location) {
  std::size_t bytes = 0;
  for (const Wanted& table : wanted) {
    for (const ImageSpec& spec : table.specs) bytes += spec.bytes();
  }
  if (bytes > memory_held() || (bytes > 0 && memory_.location().memory != location.memory)) {
    memory_ = {};
    memory_ = block_of(bytes, location, "the table of objects");
  }
  std::byte* next = bytes > 0 ? memory_.bytes().data() : nullptr;
  for (Wanted& table : wanted) {
    table.views.clear();
    for (const ImageSpec& spec : table.specs)
      table.views.emplace_back(std::exchange(next, next + spec.bytes()), spec, ViewOptions{.location = location});
  }
}

Image ObjectTables::trimmed(const ImageView& table) const {
  ImageSpec spec = table.spec();
  set_room(spec, head_cell(table, core::TableHead::objects_cell));
  Image result(spec);
  // A smaller one is copied sooner than other threads wake.
  constexpr int fewest_rows_to_share = 8192;
  const int tasks = spec.width < fewest_rows_to_share ? 1 : spec.height;
  setup_.context->workers().run(tasks, [&](std::size_t task, int /*slot*/) {
    for (auto y = static_cast<int>(task); y < spec.height; y += tasks)
      std::memcpy(result.view().address(0, y), table.address(0, y), spec.width * sizeof(double));
  });
  return result;
}

}  // namespace pixlane::engine
