"""Writes a few valid inputs for each fuzz target to start from: seeds.py FOLDER."""

import struct
import sys
from pathlib import Path


def npy(code: str, shape: str, fortran: bool = False) -> bytes:
    header = f"{{'descr': '{code}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes([1, 0, 0, 0, 0, 0, 0, 0]) * 12


def bmp(length: int, bits: int, compression: int, table: bytes, raster: bytes) -> bytes:
    header = struct.pack("<IiiHHI", length, 4, 2, 1, bits, compression).ljust(length, b"\0")
    return b"BM" + struct.pack("<III", 0, 0, 14 + length + len(table)) + header + table + raster


def exif(order: str) -> bytes:
    entries = [(0x112, 3, 1, 6), (0x11A, 5, 1, 62), (0x11B, 5, 1, 62), (0xB002, 7, 32, 62)]
    start = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "IH", 8, len(entries))
    return start + b"".join(struct.pack(order + "HHII", *entry) for entry in entries) + bytes(range(40))


def tiff(photometric: int, samples: int, bits: int, *more: tuple[int, int]) -> bytes:
    tags = sorted([(256, 4), (257, 2), (258, bits), (262, photometric), (273, 8), (277, samples), (279, 128), *more])
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags)
    return b"II*\0" + struct.pack("<I128xH", 136, len(tags)) + entries + bytes(4)


def gif(interlace: int) -> bytes:
    """Frames of 2 by 2 on a screen of 4 by 3, one for each way of disposing of them."""
    file = b"GIF89a" + struct.pack("<HHBBB", 4, 3, 0x81, 0, 0) + bytes(range(12))
    for disposal in range(4):
        file += struct.pack("<BBBBHBB", 0x21, 0xF9, 4, disposal << 2 | disposal % 2, 0, 1, 0)
        file += struct.pack("<BHHHHB", 0x2C, disposal % 3, disposal % 2, 2, 2, interlace) + b"\x02\x03\x44\x34\x05\0"
    return file + b";"


def y4m(space: str, frame_bytes: int) -> bytes:
    header = f"YUV4MPEG2 W4 H2 F25:1 Ip A1:1 C{space} XCOLORRANGE=LIMITED\n".encode()
    return header + (b"FRAME\n" + bytes(frame_bytes)) * 2


def segment(marker: int, content: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def jpeg(samplings: list[int], restart: int = 0, apart: bool = False) -> bytes:
    """Of 3 by 3 MCUs. In either table, the code of each symbol is a run of ones and a zero."""
    ids = range(1, len(samplings) + 1)
    frame = struct.pack(">BHHB", 8, 24 * (samplings[0] & 15) - 3, 24 * (samplings[0] >> 4) - 5, len(samplings))
    file = b"\xff\xd8" + segment(0xE1, b"Exif\0\0" + exif("<")) + segment(0xDB, bytes(range(65)))
    file += segment(0xC0, frame + b"".join(bytes([number, samplings[number - 1], 0]) for number in ids))
    for table in 0x00, 0x10, 0x01, 0x11:
        symbols = [0, 1, 0x12, 3, 0xF0, 0x34, 5, 0x61, 7, 0xA2, 9, 0xE1, 15] if table & 0x10 else range(13)
        file += segment(0xC4, bytes([table, *[1] * 13, 0, 0, 0, *(reversed(symbols) if table == 1 else symbols)]))
    file += segment(0xDD, struct.pack(">H", restart))
    for scan in [[number] for number in ids] if apart else [ids]:
        tables = b"".join(bytes([number, 0x11 if number > 1 else 0]) for number in scan)
        file += segment(0xDA, bytes([len(scan)]) + tables + b"\0\x3f\0")
        mcu = ""
        for number in scan:
            blocks = (samplings[number - 1] >> 4) * (samplings[number - 1] & 15)
            mcu += blocks * (("111111111110" if number > 1 else "10") + "1" + "11001" + "1110010" + "111100")
        intervals = []
        for _ in range(9 // (restart or 9)):
            bits = mcu * (restart or 9)
            bits += "1" * (-len(bits) % 8)
            intervals.append(int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0"))
        file += b"".join(data + bytes([0xFF, 0xD0 + index % 8]) for index, data in enumerate(intervals))[:-2]
    return file + b"\xff\xd9"


TEXT = """page = gray  # A name.
paper = page | dilate(15, shape=disk) | gaussian(2.5, [5, 3], border=wrap) | linear(1,5)
page | divide(paper, type=f32) | correlate([[1, 2, 1]]) | threshold(50%) | subtract(dark); """

FORMULAS = (
    b"m = measure(mean); formula(if(v > m and not x <= 50%, -v.r[1, -2] * $gain, input(b).c1 / full), fill=-3)",
    b"formula([min(r, g, 1e3), pow(dark.a, 2) != y or width, mix(mod(a, 2), (height - 1.5), atan2(1, 2))], type=f32)",
    b"=clamp(sqrt(v[0, 1] * other.g) - round($k), 0, 20%) >= hypot(exp(x), -log(c2))",
)

SEEDS = {
    "text": [
        TEXT.encode(),
        TEXT.encode("utf-16"),
        b"input(a) | convert(u16, scale=1e-3) | color(rgb) | box(3)",
        *FORMULAS,
    ],
    "npy": [npy(code, "2, 2, 3", code[0] == ">") for code in ("|u1", ">u2", "<i4", "<i8", "<f2", ">f8", "|b1")],
    "pnm": [
        b"P1 2 1\n10",
        b"P3\n# Text.\n1 1 999\n1 2 3\n",
        b"P4 3 1\n\x80P5 1 1 1000\n\x01\x02",
        b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nab",
        b"Pf 1 2 -1.0\n" + bytes(8),
    ],
    "bmp": [
        bmp(124, 24, 0, b"", bytes(24)),
        bmp(40, 1, 0, bytes(8), bytes(8)),
        bmp(40, 16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F), bytes(16)),
        bmp(40, 8, 1, bytes(16), bytes([2, 1, 0, 0, 0, 3, 1, 2, 3, 0, 0, 1])),
        bmp(40, 4, 2, bytes(16), bytes([0, 2, 1, 1, 3, 0x12, 0, 1])),
    ],
    "gif": [gif(0), gif(0x40)],
    "profile": [(Path(__file__).parents[2] / "profiles/h100.json").read_bytes()],
    "exif": [exif("<"), b"Exif\0\0" + exif(">")],
    "tiff": [tiff(0, 1, 1), tiff(2, 4, 16, (338, 1)), tiff(5, 4, 8, (274, 6)), tiff(6, 3, 8), tiff(1, 1, 32, (339, 2))],
    "jpeg": [
        jpeg([0x11]),
        *(jpeg([luma, 0x11, 0x11], restart) for luma in (0x11, 0x21, 0x12, 0x22) for restart in (0, 1, 3)),
        jpeg([0x22, 0x11, 0x11], apart=True),
    ],
    "y4m": [y4m("420jpeg", 12), y4m("422", 16), y4m("444", 24), y4m("mono", 8), y4m("mono16", 16), y4m("420p10", 24)],
}


def main() -> None:
    for target, seeds in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
