"""Packs Joe and Kuo's table: `python3 pack.py < new-joe-kuo-6.21201 > table.bin`. mod.rs gives the layout."""

import sys


def bits(value: int, width: int) -> str:
    """The low `width` bits of a value, least significant first."""
    return "".join(str(value >> k & 1) for k in range(width))


def pack(line: str) -> str:
    """The bits of one dimension."""
    _, degree, coefficients, *initial = map(int, line.split())
    odd_numbers = "".join(bits(m >> 1, k) for k, m in enumerate(initial))
    return bits(degree, 5) + bits(coefficients, degree - 1) + odd_numbers


def main() -> None:
    stream = "".join(pack(line) for line in sys.stdin.read().splitlines()[1:])
    sys.stdout.buffer.write(bytes(int(stream[k : k + 8][::-1], 2) for k in range(0, len(stream), 8)))


if __name__ == "__main__":
    main()
