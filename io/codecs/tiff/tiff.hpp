// What TIFF's reader and writer give to its `Codec`.
#pragma once

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

std::unique_ptr<Decoder> tiff_decoder(const Opened& file);
std::unique_ptr<Encoder> tiff_encoder(std::FILE* file, const WriteOptions& options);
std::uint64_t tiff_row_memory(const ImageSpec& spec, const WriteOptions& options);

}  // namespace pixlane::codecs
