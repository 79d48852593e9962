// CSV and JSON, which hold the tables of `histogram`, `statistics` and `regions`, and measured values.
#include "io/codecs/codec.hpp"
#include "pixlane/advice.hpp"
#include "pixlane/table.hpp"

namespace pixlane::codecs {
namespace {

template <std::string (Table::*Text)() const>
void encode(const ImageView& table, const WriteOptions& /*options*/, std::FILE* file) {
  put(file, (Table(table).*Text)());
}

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  const Format format = spec.format;
  if (format.is_table() || Table::fits(spec)) return {};
  const std::string first = format.is_camera() ? advice::stages_to_rgb(format) : advice::stages_to_computable(format);
  return fmt::format("an image; end the pipeline with {} or {}, or write {}", advice::chain_of({first, "histogram"}),
                     advice::chain_of({first, "statistics"}), extension_for(format));
}

template <std::string (Table::*Text)() const>
Codec table_codec(const char* name, const char* extension) {
  return {.name = name,
          .extensions = {extension},
          .obstacle = obstacle,
          .encoder = make_encoder<encode<Text>>,
          .arrangement = Arrangement::as_given,
          .holds_tables = true};
}

}  // namespace

Codec csv() { return table_codec<&Table::csv>("CSV", ".csv"); }

Codec json() { return table_codec<&Table::json>("JSON", ".json"); }

}  // namespace pixlane::codecs
