// Reading HEIC and other HEIF files, through libheif. That is loaded when it is first needed, and not linked: Debian's
// build brings an encoder under the GPL with it.
#include "io/codecs/boxes.hpp"
#include "io/codecs/codec.hpp"

#ifdef PIXLANE_WITH_HEIF
#include <dlfcn.h>
#include <libheif/heif.h>

#include <algorithm>

#include "io/codecs/colors.hpp"
#include "io/codecs/samples.hpp"
#include "io/parallel.hpp"

namespace pixlane::codecs {
namespace {

void* library() {
  static void* const loaded = [] {
    void* opened = dlopen("libheif.so.1", RTLD_NOW | RTLD_LOCAL);
    // From 1.14 on, this loads its decoders.
    void* start = opened != nullptr ? dlsym(opened, "heif_init") : nullptr;
    if (start != nullptr) reinterpret_cast<decltype(&heif_init)>(start)(nullptr);
    return opened;
  }();
  return loaded;
}

void* symbol(const char* name) {
  void* found = library() != nullptr ? dlsym(library(), name) : nullptr;
  if (found == nullptr)
    fail_unsupported("HEIF needs libheif 1.15 or later; on Debian or Ubuntu, install libheif1 with apt-get");
  return found;
}

#define HEIF(name) reinterpret_cast<decltype(&heif_##name)>(symbol("heif_" #name))

template <class T, class Freed = T>
using Owner = std::unique_ptr<T, void (*)(Freed*)>;

void require(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) fail_truncated();
  if (error.code == heif_error_Unsupported_feature || error.code == heif_error_Unsupported_filetype ||
      error.code == heif_error_Plugin_loading_error)
    fail_unsupported(
        fmt::format("a kind of HEIF that this libheif does not decode ({}); HEIC needs libde265, which "
                    "newer systems have as libheif-plugin-libde265",
                    error.message));
  fail_damaged("HEIF", error.message);
}

class HeifDecoder final : public Decoder {
 public:
  explicit HeifDecoder(const Opened& file) : Decoder(file) {
    require_whole_boxes(source_);
    const std::span<const std::byte> content = source_.all(content_);
    HEIF(context_set_max_decoding_threads)(context_.get(), thread_count(options_.threads));
    require(HEIF(context_read_from_memory_without_copy)(context_.get(), content.data(), content.size(), nullptr));
    images_.resize(HEIF(context_get_number_of_top_level_images)(context_.get()));
    HEIF(context_get_list_of_top_level_image_IDs)(context_.get(), images_.data(), static_cast<int>(images_.size()));
    heif_item_id primary = 0;
    require(HEIF(context_get_primary_image_ID)(context_.get(), &primary));
    std::erase(images_, primary);
    images_.insert(images_.begin(), primary);
  }

  [[nodiscard]] int pages() const override { return static_cast<int>(images_.size()); }

  // libheif turns the image by itself.
  Header select(int page) override {
    heif_image_handle* image = nullptr;
    require(HEIF(context_get_image_handle)(context_.get(), images_[page], &image));
    image_.reset(image);
    const int bits = HEIF(image_handle_get_luma_bits_per_pixel)(image);
    const Format format = format_with(HEIF(image_handle_has_alpha_channel)(image) != 0 ? 4 : 3,
                                      bits > 8 ? SampleType::u16 : SampleType::u8);
    Header header;
    header.spec =
        options_.orient
            ? checked_spec(HEIF(image_handle_get_width)(image), HEIF(image_handle_get_height)(image), format)
            : checked_spec(HEIF(image_handle_get_ispe_width)(image), HEIF(image_handle_get_ispe_height)(image), format);
    header.metadata.icc_profile = profile();
    header.working_bytes = source_.size() + 3 * header.spec.bytes();
    constexpr int without_alpha = LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA;
    if (const int further = HEIF(image_handle_get_number_of_auxiliary_images)(image, without_alpha); further > 0)
      notify_(fmt::format("its {} further picture(s), such as a depth map or an HDR gain map, are not read", further));
    return header;
  }

  void decode(const Rect& /*rect*/, const ImageView& to) override {
    const Format format = to.format();
    const bool wide = format.type == SampleType::u16;
    const heif_chroma chroma = format.has_alpha()
                                   ? (wide ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RGBA)
                                   : (wide ? heif_chroma_interleaved_RRGGBB_LE : heif_chroma_interleaved_RGB);
    const Owner<heif_decoding_options> settings(HEIF(decoding_options_alloc)(), HEIF(decoding_options_free));
    settings->ignore_transformations = options_.orient ? 0 : 1;
    heif_image* made = nullptr;
    const heif_error error = HEIF(decode_image)(image_.get(), &made, heif_colorspace_RGB, chroma, settings.get());
    const Owner<heif_image, const heif_image> pixels(made, HEIF(image_release));
    require(error);
    constexpr heif_channel all = heif_channel_interleaved;
    int stride = 0;
    const std::uint8_t* samples = HEIF(image_get_plane_readonly)(made, all, &stride);
    const int bits = HEIF(image_get_bits_per_pixel_range)(made, all);
    if (samples == nullptr || HEIF(image_get_width)(made, all) != to.width() ||
        HEIF(image_get_height)(made, all) != to.height() || bits < 8 || bits > 16 || (bits > 8) != wide)
      fail_damaged("HEIF", "a picture is not of the size or depth that its header says");
    copy(ImageView(samples, to.spec(), {.row_stride = stride}), to);
    if (wide) widen_to_full_range(bytes_of(to), bits);
    if (format.has_alpha() && HEIF(image_handle_is_premultiplied_alpha)(image_.get()) != 0)
      undo_premultiplication(bytes_of(to), format);
  }

 private:
  [[nodiscard]] std::vector<std::byte> profile() const {
    std::vector<std::byte> bytes(HEIF(image_handle_get_raw_color_profile_size)(image_.get()));
    if (!bytes.empty()) require(HEIF(image_handle_get_raw_color_profile)(image_.get(), bytes.data()));
    heif_color_profile_nclx* found = nullptr;
    if (!bytes.empty() || HEIF(image_handle_get_nclx_color_profile)(image_.get(), &found).code != heif_error_Ok)
      return bytes;
    const Owner<heif_color_profile_nclx> codes(found, HEIF(nclx_color_profile_free));
    return profile_for_codes(codes->color_primaries, codes->transfer_characteristics, notify_);
  }

  std::vector<std::byte> content_;
  Owner<heif_context> context_{HEIF(context_alloc)(), HEIF(context_free)};
  std::vector<heif_item_id> images_;  // The primary one first.
  Owner<heif_image_handle, const heif_image_handle> image_{nullptr, HEIF(image_handle_release)};
};

}  // namespace
}  // namespace pixlane::codecs
#endif

pixlane::codecs::Codec pixlane::codecs::heif() {
  Codec codec{.name = "HEIF", .extensions = {".heic", ".heif", ".hif"}, .recognises = [](std::string_view start) {
                return has_brand(start, {"heic", "heix", "heim", "heis", "mif1"});
              }};
#ifdef PIXLANE_WITH_HEIF
  codec.decoder = make_decoder<HeifDecoder>;
#else
  codec.missing = "libheif-dev";
#endif
  return codec;
}
