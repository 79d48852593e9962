// The C API's files and their bytes.
#include <cstdlib>

#include "c/handles.hpp"
#include "c/views.hpp"
#include "pixlane/encoded.hpp"

namespace c = pixlane::c;

namespace {

template <class Content>
void make_source(const Content& content, const pixlane_read_options* options, pixlane_source** source) {
  c::required(source, "source");
  const pixlane_read_options given = c::read_options(options);
  pixlane::ReadOptions own{.orient = given.ignore_orientation == 0, .to_srgb = given.to_srgb != 0};
  if (given.max_pixels != 0) own.max_pixels = given.max_pixels;
  *source = new pixlane_source{{}, std::make_unique<pixlane::EncodedImage>(content, std::move(own))};
}

pixlane::WriteOptions write_options_of(const pixlane_write_options* options) {
  const pixlane_write_options given = c::read_options(options);
  pixlane::WriteOptions own{.compression = std::string(c::or_empty(given.compression)), .threads = given.threads};
  if (given.quality != 0) own.quality = given.quality;
  return own;
}

}  // namespace

pixlane_status pixlane_source_from_bytes(const void* bytes, size_t count, const pixlane_read_options* options,
                                         pixlane_source** source) {
  return c::guarded([&] {
    make_source(std::span(static_cast<const std::byte*>(c::required(bytes, "bytes")), count), options, source);
  });
}

pixlane_status pixlane_source_from_file(const char* path, const pixlane_read_options* options,
                                        pixlane_source** source) {
  return c::guarded([&] { make_source(std::filesystem::path(c::required(path, "path")), options, source); });
}

void pixlane_source_destroy(pixlane_source* source) { c::destroy(source); }

pixlane_status pixlane_write(const char* path, const pixlane_view* image, const pixlane_write_options* options) {
  return c::guarded(
      [&] { pixlane::write(c::required(path, "path"), c::one_image(image, "image"), write_options_of(options)); });
}

pixlane_status pixlane_encode(const pixlane_view* image, const char* extension, const pixlane_write_options* options,
                              void** bytes, size_t* count) {
  return c::guarded([&] {
    c::required(bytes, "bytes");
    c::required(count, "count");
    const std::vector<std::byte> file =
        pixlane::encode(c::one_image(image, "image"), c::required(extension, "extension"), write_options_of(options));
    void* copy = std::malloc(file.size());
    if (copy == nullptr) throw std::bad_alloc();
    *bytes = std::memcpy(copy, file.data(), file.size());
    *count = file.size();
  });
}

void pixlane_free(void* bytes) { std::free(bytes); }
