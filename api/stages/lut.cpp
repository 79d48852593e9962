// The stage `lut`.
#include <fmt/core.h>

#include "api/stages/channels.hpp"
#include "pixlane/advice.hpp"

namespace pixlane {
namespace core {
namespace {

Planes lower(const Arguments& arguments, const Planes& input, StageBuilder& builder) {
  const SampleType type = input.spec.format.type;
  const Matrix tables = arguments.matrix("table");
  if (type != SampleType::u8 && type != SampleType::u16) {
    const advice::Conversion conversion =
        advice::conversion_between(type, tables.columns > 256 ? SampleType::u16 : SampleType::u8);
    arguments.fail(fmt::format("it takes u8 or u16 samples, not {}; put {} before it{}", to_string(type),
                               conversion.stages, conversion.caveat));
  }
  const int entries = static_cast<int>(full_scale(type)) + 1;
  if (tables.columns != entries) {
    arguments.fail("table", fmt::format("a table for {} samples has {} entries, not {}", to_string(type), entries,
                                        tables.columns));
  }
  if (tables.rows != 1 && tables.rows != colors_of(input)) {
    arguments.fail("table", fmt::format("there are {} tables for {} colour channel(s)", tables.rows, colors_of(input)));
  }
  Point table;
  return map_colors(input, type, builder, [&](PlaneId plane, int c) {
    if (c < tables.rows)
      table = Builder::table(std::span(tables.values).subspan(static_cast<std::size_t>(c) * entries, entries), type);
    table.has_variants = true;
    return builder.point(table, {plane}, type)[0];
  });
}

// Rounds to eight levels.
std::string example() {
  std::vector<int> entries(256);
  for (int v = 0; v < 256; ++v) entries[v] = v / 32 * 255 / 7;
  return fmt::format("lut({})", print(entries));
}

}  // namespace

Stage lut_stage() {
  return {{.name = "lut",
           .help = "Looks each u8 or u16 sample up in a table.",
           .parameters = {{.name = "table",
                           .kind = ParameterKind::matrix,
                           .help = "256 or 65,536 results; or one such list for each colour channel",
                           .required = true}},
           .examples = {example()}},
          lower,
          GridEffect::none};
}

}  // namespace core

Pipeline lut(const Value& table) { return stage("lut", {{"table", table}}); }

}  // namespace pixlane
