// The C API's views, and the images that it owns.
#include "c/handles.hpp"
#include "c/views.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace c = pixlane::c;

pixlane_status pixlane_view_bytes(const pixlane_view* view, size_t* bytes) {
  return c::guarded([&] { *c::required(bytes, "bytes") = c::spec_of(c::read_struct(view, "view")).bytes(); });
}

pixlane_status pixlane_copy(const pixlane_view* from, const pixlane_view* to) {
  return c::guarded([&] { pixlane::copy(c::one_image(from, "from"), c::one_image(to, "to")); });
}

pixlane_status pixlane_images_create(const pixlane_view* like, pixlane_images** images) {
  return c::guarded([&] {
    c::required(images, "images");
    const pixlane_view view = c::read_struct(like, "like");
    if (view.count > 1)
      throw pixlane::ImageError("`like` is a stack; allocate one tall image, and see that as a stack");
    auto made = std::make_unique<pixlane_images>();
    made->by_name[""].emplace_back(c::spec_of(view), c::location_of(view));
    *images = made.release();
  });
}

pixlane_status pixlane_images_view(const pixlane_images* images, const char* name, size_t index, pixlane_view* view) {
  return c::guarded([&] {
    const pixlane::Tables& all = c::opened(images, "images").by_name;
    const auto found = std::ranges::find_if(
        all, [&](const auto& each) { return pixlane::core::same_name(each.first, c::or_empty(name)); });
    if (found == all.end()) {
      throw pixlane::Error(c::or_empty(name).empty()
                               ? "`images` holds no result without a name"
                               : "`images` holds no result named " + pixlane::core::in_quotes(name));
    }
    if (index >= found->second.size())
      throw pixlane::Error(
          fmt::format("there is no image {}; there are {}, counted from 0", index, found->second.size()));
    const pixlane::Image& image = found->second[index];
    pixlane_view seen = c::described(image.spec(), image.location());
    seen.data = image.view().address(0, 0);
    c::write_struct(view, seen, "view");
  });
}

void pixlane_images_destroy(pixlane_images* images) { c::destroy(images); }
