//! Sobol direction numbers from Joe and Kuo's table `new-joe-kuo-6.21201`. Its licence is in this folder.
//!
//! `table.bin` is a stream of bits, least significant first. Each dimension after the first has its
//! polynomial's degree `s` in 5 bits, its `s - 1` inner coefficients, and the initial numbers `m[0..s]`.
//! `m[k]` is odd and below `2^(k + 1)`, so it takes `k` bits.

/// How many dimensions the table has.
pub(super) const DIMENSIONS: usize = 21_201;
/// How many direction numbers each dimension has, so that the sequence has `2^BITS` points.
pub(super) const BITS: usize = 32;

static TABLE: &[u8] = include_bytes!("table.bin");

/// For each dimension in turn, the odd numbers `m[k]` whose direction numbers are `m[k] / 2^(k + 1)`.
pub(super) fn dimensions() -> impl Iterator<Item = [u64; BITS]> {
    let mut stream = Stream { position: 0 };
    std::iter::once([1; BITS]).chain((1..DIMENSIONS).map(move |_| stream.dimension()))
}

struct Stream {
    position: usize,
}

impl Stream {
    fn dimension(&mut self) -> [u64; BITS] {
        let degree = self.take(5) as usize;
        let coefficients = self.take(degree - 1);
        let mut m = [0; BITS];
        for k in 0..BITS {
            m[k] = if k < degree {
                self.take(k) << 1 | 1
            } else {
                let term = |back: usize| (coefficients >> (degree - 1 - back) & 1) * (m[k - back] << back);
                (1..degree).fold(m[k - degree] ^ m[k - degree] << degree, |sum, back| sum ^ term(back))
            };
        }
        m
    }

    /// Reads the next `width` bits, which are at most 24.
    fn take(&mut self, width: usize) -> u64 {
        let bytes = TABLE[self.position / 8..].iter().take(4);
        let word = bytes.rfold(0, |word, &byte| word << 8 | u64::from(byte)) >> (self.position % 8);
        self.position += width;
        word & ((1 << width) - 1)
    }
}
