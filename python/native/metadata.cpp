// `Metadata` as nested tuples. A file's text need not be UTF-8, so it goes as bytes.
#include "python/native/metadata.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include "python/native/bindings.hpp"

namespace pixlane::python {
namespace {

using PlaceFields = std::tuple<decltype(Place::to_map), decltype(Place::points), decltype(Place::keys),
                               decltype(Place::key_numbers), nb::bytes>;
using ScaleFields = std::tuple<nb::bytes, double, double, double, nb::bytes, double, nb::bytes>;
using Fields = std::tuple<nb::bytes, double, double, double, std::optional<PlaceFields>, std::optional<double>,
                          std::optional<ScaleFields>, std::optional<std::array<int, 3>>>;

}  // namespace

nb::tuple tuple_of(const Metadata& metadata) {
  const auto& [profile, x_dpi, y_dpi, gamma, place, no_data, scale, axes] = metadata;
  std::optional<PlaceFields> own_place;
  std::optional<ScaleFields> own_scale;
  if (place) own_place = {place->to_map, place->points, place->keys, place->key_numbers, bytes_of(place->key_text)};
  if (scale) {
    own_scale = {bytes_of(scale->unit),       scale->pixel_width,    scale->pixel_height,       scale->slice_spacing,
                 bytes_of(scale->slice_unit), scale->frame_interval, bytes_of(scale->time_unit)};
  }
  return nb::make_tuple(nb::bytes(profile.data(), profile.size()), x_dpi, y_dpi, gamma, own_place, no_data, own_scale,
                        axes ? std::optional(std::array{axes->channels, axes->slices, axes->frames}) : std::nullopt);
}

Metadata metadata_of(nb::handle fields) {
  Fields given;
  if (!nb::try_cast(fields, given)) throw nb::type_error("a field of the metadata is not of its documented type");
  const auto& [profile, x_dpi, y_dpi, gamma, place, no_data, scale, axes] = given;
  const auto* bytes = static_cast<const std::byte*>(profile.data());
  Metadata metadata{.icc_profile = {bytes, bytes + profile.size()},
                    .x_dpi = x_dpi,
                    .y_dpi = y_dpi,
                    .gamma = gamma,
                    .no_data = no_data};
  if (place) {
    const auto& [to_map, points, keys, numbers, text] = *place;
    metadata.place = {to_map, points, keys, numbers, string_of(text)};
  }
  if (scale) {
    const auto& [unit, width, height, spacing, slice_unit, interval, time_unit] = *scale;
    metadata.scale = {string_of(unit), width, height, spacing, string_of(slice_unit), interval, string_of(time_unit)};
  }
  if (axes) metadata.axes = {(*axes)[0], (*axes)[1], (*axes)[2]};
  return metadata;
}

void bind_metadata(nb::module_& module) {
  module.def("metadata_after",
             [](nb::handle fields, const Pipeline& pipeline, const ImageSpec& input, const NamedSpecs& further) {
               const Metadata metadata = metadata_of(fields);
               const std::vector<NamedSpec> with = specs_of(further);
               const Metadata after = metadata.after(pipeline, input, pipeline.output_spec(input, with), with);
               return nb::make_tuple(tuple_of(after), metadata.losses(after));
             });
}

}  // namespace pixlane::python
