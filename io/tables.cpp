// CSV and JSON, which hold the tables of `histogram` and `statistics`.
#include "io/codec.hpp"
#include "pixlane/table.hpp"

namespace pixlane::codecs {
namespace {

template <std::string (Table::*Text)() const>
void encode(const ImageView& table, const WriteOptions& /*options*/, std::FILE* file) {
  put(file, (Table(table).*Text)());
}

std::string obstacle(const ImageSpec& spec) {
  return spec.format.is_table() ? "" : "an image; end the pipeline with histogram or statistics, or write .npy";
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
