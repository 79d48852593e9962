// NumPy's .npy: a Python dictionary that describes the array, and then its samples.
#include <algorithm>
#include <array>
#include <charconv>

#include "io/codecs/samples.hpp"

namespace pixlane::codecs {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
// In the order of `SampleType`.
constexpr std::array<std::string_view, 8> type_codes{"u1", "u2", "i2", "f4", "f2", "u8", "f8", "i4"};

// The header, from the start of a key's value.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
  if (start == std::string_view::npos) fail_damaged("NPY", fmt::format("the header has no '{}'", key));
  return header.substr(start);
}

// Height, width and channels.
std::vector<std::uint64_t> shape_of(std::string_view header) {
  std::string_view rest = value_of(header, "shape");
  const std::string_view whole = rest = rest.substr(0, rest.find(')'));
  std::vector<std::uint64_t> shape;
  for (std::size_t start = 0; (start = rest.find_first_not_of("(, L")) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(rest.data() + start, rest.data() + rest.size(), shape.emplace_back());
    if (error != std::errc{}) fail_damaged("NPY", "the shape is not a list of sizes");
    rest.remove_prefix(end - rest.data());
  }
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || shape[2] < 1 || shape[2] > max_channels) {
    fail_unsupported(fmt::format("an array of shape {}); an image is (H, W) or (H, W, C) with 1 to 4 channels",
                                 whole.substr(0, 80)));
  }
  return shape;
}

class NpyDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  Header select(int /*page*/) override {
    source_.seek(magic.size());
    const unsigned version = source_.byte();
    source_.byte();
    const std::uint64_t length = number_from(source_.take(version == 1 ? 2 : 4));
    if (length > UINT16_MAX) fail_damaged("NPY", fmt::format("a header of {} bytes", length));
    const std::string_view text = source_.take(length);
    read_type(value_of(text, "descr"));
    by_columns_ = value_of(text, "fortran_order").starts_with("True");
    const std::vector<std::uint64_t> shape = shape_of(text);
    Header header;
    header.spec = checked_spec(shape[1], shape[0],
                               format_with(static_cast<int>(shape[2]), half_ ? SampleType::f16 : type_.read_as()));
    header.wide_integers = type_.is_wide_integer() && !options_.type;
    source_.require(shape[0] * shape[1], shape[2] * type_.bits / 8);
    header.access = by_columns_ ? Access::whole : Access::any_rectangle;
    raster_start_ = source_.position();
    spec_ = header.spec;
    return header;
  }

  void decode(const Rect& rect, const ImageView& image) override {
    type_.notice_rounding(notify_);
    if (by_columns_) {
      for (int c = 0; c < image.format().channels(); ++c) {
        for (int x = 0; x < image.width(); ++x)
          read_samples(image.height(), image.address(x, 0, c), image.planes()[0].row_stride);
      }
    } else {
      const int sample_bytes = size_of(image.format().type);
      each_run(rect, spec_.width, image, [&](std::uint64_t first_pixel, std::span<std::byte> bytes) {
        source_.seek(place_of(first_pixel));
        read_samples(bytes.size() / sample_bytes, bytes.data(), sample_bytes);
      });
    }
    source_.seek(place_of(std::uint64_t{1} * spec_.width * spec_.height));
    notice_if_followed_by(magic);
  }

 private:
  [[nodiscard]] std::uint64_t place_of(std::uint64_t pixel) const {
    return raster_start_ + pixel * spec_.format.channels() * (type_.bits / 8);
  }

  void read_type(std::string_view value) {
    const std::string_view code = value.substr(0, std::min<std::size_t>(value.find_first_of("'\""), 16));
    big_endian_ = code.starts_with('>');
    const std::string_view name = code.substr(code.find_first_of("<>|=") == 0 ? 1 : 0);
    constexpr std::array known{"b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"};
    if (std::ranges::count(known, name) == 0)
      fail_unsupported(fmt::format("samples of NumPy type '{}'; save integers, floats or booleans", code));
    using Kind = StoredType::Kind;
    boolean_ = name[0] == 'b';
    half_ = name == "f2";
    type_ = {name[0] == 'f'   ? Kind::real
             : name[0] == 'i' ? Kind::signed_integer
                              : Kind::unsigned_integer,
             8 * (name[1] - '0'), options_.type.has_value()};
    if (half_) type_.kind = Kind::unsigned_integer;  // Its bits pass as they are.
  }

  void read_samples(std::size_t count, std::byte* to, std::ptrdiff_t stride) {
    constexpr std::size_t block_samples = 1 << 15;
    for (std::size_t done = 0; done < count; done += block_samples) {
      const std::size_t samples = std::min(block_samples, count - done);
      block_.resize(samples * type_.bits / 8);
      source_.read(block_);
      if (big_endian_) swap_bytes(block_, type_.bits / 8);
      if (boolean_) std::ranges::replace_if(block_, [](std::byte b) { return b != std::byte{0}; }, std::byte{255});
      convert_samples(type_, block_.data(), samples, to + done * stride, stride);
    }
  }

  ImageSpec spec_;
  std::uint64_t raster_start_ = 0;
  StoredType type_;
  bool big_endian_ = false;
  bool boolean_ = false;
  bool half_ = false;
  bool by_columns_ = false;
  std::vector<std::byte> block_;
};

std::string header_of(const ImageSpec& spec) {
  const Format format = spec.format;
  const std::string shape = fmt::format("{}{}{}", format.is_table() ? "" : fmt::format("{}, ", spec.height), spec.width,
                                        format.channels() > 1 ? fmt::format(", {}", format.channels())
                                        : format.is_table()   ? ","
                                                              : "");
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  format.type == SampleType::u8 ? '|' : '<', type_codes.at(static_cast<int>(format.type)), shape);
  // The samples start at a multiple of 64 bytes, after the magic, the version, the length and this header.
  constexpr std::size_t length = 128 - 10;
  header.resize(length - 1, ' ');
  return std::string(magic) + std::string{1, 0, length, 0} + header + '\n';
}

class NpyEncoder final : public Encoder {
 public:
  NpyEncoder(std::FILE* file, const WriteOptions& /*options*/) : file_(file) {}

  void begin(const PageInfo& page) override { put(file_, header_of(page.spec)); }
  void add_rows(const ImageView& rows) override { put_rows(file_, rows); }

 private:
  std::FILE* file_;
};

std::string obstacle(const ImageSpec& spec, const WriteOptions& /*options*/) {
  if (spec.is_object_table()) return "a table of objects; write .csv or .json";
  return spec.format.is_camera() ? picture_obstacle(spec, {.types = {SampleType::u8}}) : "";
}

}  // namespace

Codec npy() {
  return {.name = "NPY",
          .extensions = {".npy"},
          .recognises = [](std::string_view start) { return start.starts_with(magic); },
          .decoder = make_decoder<NpyDecoder>,
          .obstacle = obstacle,
          .encoder = make_row_encoder<NpyEncoder>,
          .row_memory = one_row,
          .arrangement = Arrangement::interleaved,
          .holds_tables = true};
}

}  // namespace pixlane::codecs
