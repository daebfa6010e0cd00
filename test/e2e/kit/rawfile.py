"""Takes 64-bit raw profiles apart and renumbers them, with none of libprofile's code."""

import struct
from dataclasses import dataclass
from pathlib import Path

MAGIC = 0xFF6C70726F667281
BYTE_COUNTERS = 1 << 60

_COUNTS = "records counters_lead counters counters_tail"
_BITMAP = "bitmap bitmap_tail"
_LAST = "names counters_delta bitmap_delta names_delta"
_V5 = f"{_COUNTS} names counters_delta names_delta last_kind"
FIELDS = {
    5: _V5,
    6: f"{_V5} ids",
    7: f"ids {_V5}",
    8: f"ids {_V5}",
    9: f"ids {_COUNTS} {_BITMAP} {_LAST} last_kind",
    10: f"ids {_COUNTS} {_BITMAP} {_LAST} vtables vtable_names last_kind",
    11: f"ids {_COUNTS} {_BITMAP} uniform uniform_tail uniform_delta {_LAST} vtables "
    "vtable_names last_kind",
}
RECORD_SIZE = {5: 48, 6: 48, 7: 48, 8: 48, 9: 64, 10: 64, 11: 72}


def native_version(clang):
    first_clang = {5: 11, 7: 13, 8: 14, 9: 18, 10: 19, 11: 23}
    return max(raw for raw, first in first_clang.items() if clang.version >= first)


@dataclass
class RawFile:
    """A file that holds one profile."""

    version: int
    variant: int
    header: dict
    ids: bytes
    records: bytes
    rest: bytes

    @classmethod
    def load(cls, path):
        data = Path(path).read_bytes()
        magic, word = struct.unpack_from("<2Q", data)
        assert magic == MAGIC
        version = word & 0xFFFFFFFF
        names = FIELDS[version].split()
        header = dict(zip(names, struct.unpack_from(f"<{len(names)}Q", data, 16)))
        ids_at = 16 + 8 * len(names)
        records_at = ids_at + header.get("ids", 0)
        rest_at = records_at + header["records"] * RECORD_SIZE[version]
        parts = data[ids_at:records_at], data[records_at:rest_at], data[rest_at:]
        return cls(version, word - version, header, *parts)

    def counters(self):
        size = self.header["counters"] * (1 if self.variant & BYTE_COUNTERS else 8)
        return self.rest[self.header["counters_lead"] :][:size]

    def save_as(self, version, path):
        """Changes the header alone, except that records lose two fields from 11 to 10."""
        assert (self.version, version) in [(6, 5), (6, 7), (11, 10)]
        names = FIELDS[version].split()
        words = [MAGIC, self.variant + version, *(self.header[name] for name in names)]
        ids = self.ids if "ids" in names else b""
        records = self._narrow_records() if self.version == 11 else self.records
        Path(path).write_bytes(struct.pack(f"<{len(words)}Q", *words) + ids + records + self.rest)
        return path

    def _narrow_records(self):
        assert self.header["uniform"] == self.header["uniform_tail"] == 0
        narrow = b""
        for index, fields in enumerate(struct.iter_unpack("<16s3q32s", self.records)):
            hashes, counters, _uniform, bitmap, tail = fields
            # The pointers are relative to their record, which moves by 8 bytes for each before it.
            moved = 8 * index
            narrow += struct.pack("<16s2q32s", hashes, counters + moved, bitmap + moved, tail)
        return narrow
