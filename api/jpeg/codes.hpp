// What the host works out from a scan's Huffman codes.
#pragma once

#include <optional>
#include <span>

#include "api/jpeg/huffman.hpp"

namespace pixlane::jpeg {

/// From how many codes there are of each length, and their symbols. Nothing if libjpeg would refuse them.
std::optional<Code> code_of(std::span<const u8> counts, std::span<const u8> symbols, bool is_dc);

/// Sets `period`, `flat_bits` and `flat_step`, once the scan has all its tables.
void find_repeats(Scan& scan);

}  // namespace pixlane::jpeg
