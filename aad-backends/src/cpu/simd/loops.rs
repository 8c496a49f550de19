//! Loops from memory to memory, for what is too long or too rare to have an opcode of its own. They are plain
//! Rust on arrays of eight, which the compiler vectorises once for each instruction set.

use aad_core::ir::{Prim, PrimVisitor, Span, Word};
use aad_core::math::{self, Lane, OneLane};
use aad_core::precision::Word32;
use bytemuck::{cast_slice, cast_slice_mut};

use super::code::Opcode;
use crate::Group;
use crate::vector::BASELINE_HAS_FMA;
use crate::vector::isa::{Isa, VectorType};

type GroupBits = [Word; Group::LANES];

/// An operand of one instance. Group `g` is `g * stride` bytes from the start; a stride of 0 marks one word
/// that serves every lane, or a sum.
#[derive(Clone, Copy)]
pub(super) struct RowPointer {
    pub start: *mut u8,
    pub stride: usize,
}

/// A loop over a block. It takes the destination and three sources, a number of groups and a table's length.
///
/// # Safety
/// The rows are valid for that many groups and a table for that length, and the CPU has the instruction set.
pub(super) type RowLoop = unsafe fn(&[RowPointer; 4], usize, u32);

/// The body of a [`RowLoop`].
trait LoopBody {
    /// # Safety
    /// As for [`RowLoop`].
    unsafe fn run<L: Lane>(machine: OneLane<L>, rows: &[RowPointer; 4], groups: usize, len: u32);
}

fn compiled<B: LoopBody>(vectors: VectorType) -> RowLoop {
    if vectors.is_f32() { compiled_on::<B, Word32>(vectors.isa) } else { compiled_on::<B, Word>(vectors.isa) }
}

fn compiled_on<B: LoopBody, L: Lane>(isa: Isa) -> RowLoop {
    macro_rules! with_features {
        ($($features:literal)?, $fuses:expr) => {{
            $(#[target_feature(enable = $features)])?
            unsafe fn run<B: LoopBody, L: Lane>(rows: &[RowPointer; 4], groups: usize, len: u32) {
                // SAFETY: the caller of a `RowLoop` ensures the same conditions.
                unsafe { B::run(OneLane::<L>::new($fuses), rows, groups, len) }
            }
            run::<B, L>
        }};
    }
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => with_features!("avx512f,avx512dq,avx512vl,avx2,fma", true),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => with_features!("avx2,fma", true),
        _ => with_features!(, BASELINE_HAS_FMA),
    }
}

/// Whether a program can hold this primitive and no opcode computes it. Outlining has replaced divisions of
/// integers with calls, and those listed here with simpler primitives.
const fn needs_loop(prim: Prim) -> bool {
    use Prim::*;
    let is_outlined = matches!(prim, Sigmoid | Softplus);
    math::is_inline(prim) && !is_outlined && !Opcode::covers(prim)
}

pub(super) fn of_prim(prim: Prim, vectors: VectorType) -> RowLoop {
    struct Choose(VectorType);

    impl PrimVisitor for Choose {
        type Output = RowLoop;

        fn visit<const INDEX: usize>(self) -> RowLoop {
            // The condition is constant, so that no other primitive's loops are ever compiled.
            if const { needs_loop(Prim::ALL[INDEX]) } {
                compiled::<Map<INDEX>>(self.0)
            } else {
                unreachable!("the primitive has an opcode, or has been outlined")
            }
        }
    }
    prim.dispatch(Choose(vectors))
}

/// The loop for a look-up in a table of this length.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn lookup(vectors: VectorType, len: u32, index_is_word: bool) -> RowLoop {
    #[cfg(target_arch = "x86_64")]
    if vectors.isa == Isa::Avx512 && len as usize <= SMALL_TABLE && !index_is_word {
        return if vectors.is_f32() { lookup_avx512::<Word32> } else { lookup_avx512::<Word> };
    }
    compiled::<Lookup>(vectors)
}

pub(super) fn scatter(vectors: VectorType) -> RowLoop {
    compiled::<Scatter>(vectors)
}

/// Sets the destination to `Prim::ALL[INDEX]` of the sources.
struct Map<const INDEX: usize>;

impl<const INDEX: usize> LoopBody for Map<INDEX> {
    #[inline(always)]
    unsafe fn run<L: Lane>(machine: OneLane<L>, [out, a, b, c]: &[RowPointer; 4], groups: usize, _: u32) {
        let mut buffer = [[0; Group::LANES]; 3];
        let [a_buffer, b_buffer, c_buffer] = &mut buffer;
        // SAFETY: the caller vouches for the rows. A group is read whole before it is written, so the
        // destination may be one of the sources.
        unsafe {
            let a = a.broadcast(a_buffer);
            let b = if const { Prim::ALL[INDEX].operands().len() } > 1 { b.broadcast(b_buffer) } else { a };
            let c = if const { Prim::ALL[INDEX].operands().len() } > 2 { c.broadcast(c_buffer) } else { a };
            let out = *out;
            for group in 0..groups {
                let operands = [a.read(group), b.read(group), c.read(group)];
                out.group(group).write(each_lane::<L, INDEX>(machine, operands));
            }
        }
    }
}

/// Sets the destination to the entries of a table of uniforms at the indices.
struct Lookup;

impl LoopBody for Lookup {
    #[inline(always)]
    unsafe fn run<L: Lane>(_: OneLane<L>, [out, table, index, _]: &[RowPointer; 4], groups: usize, len: u32) {
        let mut buffer = [0; Group::LANES];
        // SAFETY: the caller vouches for the rows and the table, and `Span::at` is below `len`.
        unsafe {
            let (out, index) = (*out, index.broadcast(&mut buffer));
            let table = table.start.cast::<Word>();
            for group in 0..groups {
                let mut entries = index.read(group);
                for entry in cast_slice_mut::<_, L>(&mut entries) {
                    *entry = L::of_uniform(table.add(Span { first: 0, len }.at((*entry).into())).read());
                }
                out.group(group).write(entries);
            }
        }
    }
}

/// The longest table that [`lookup_avx512`] takes.
#[cfg(target_arch = "x86_64")]
const SMALL_TABLE: usize = 4 * Group::LANES;

/// A [`RowLoop`] that looks a row of indices up in a table that fits in four registers.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
unsafe fn lookup_avx512<L>([out, table, index, _]: &[RowPointer; 4], groups: usize, len: u32) {
    use std::arch::x86_64::*;
    const { assert!(SMALL_TABLE <= crate::block::kernel::UNIFORM_PADDING) };
    let last = len - 1;
    // SAFETY: the caller vouches for the rows, and the padding of the uniforms covers the rest of the registers.
    unsafe {
        let [a, b, c, d] = table.start.cast::<[__m512i; 4]>().read_unaligned();
        let (out, index) = (out.start.cast::<__m512i>(), index.start.cast::<__m512i>());
        for group in 0..groups {
            let index = index.add(group).read();
            out.add(group).write(if const { size_of::<L>() == size_of::<Word32>() } {
                // Each uniform has two lanes, so the even ones of four registers fit in two.
                let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
                let low = _mm512_permutex2var_epi32(a, even, b);
                let high = _mm512_permutex2var_epi32(c, even, d);
                let index = _mm512_min_epu32(index, _mm512_set1_epi32(last.cast_signed()));
                _mm512_permutex2var_epi32(low, index, high)
            } else {
                let index = _mm512_min_epu64(index, _mm512_set1_epi64(last.into()));
                let (low, high) =
                    (_mm512_permutex2var_epi64(a, index, b), _mm512_permutex2var_epi64(c, index, d));
                let is_high = _mm512_test_epi64_mask(index, _mm512_set1_epi64(SMALL_TABLE as i64 / 2));
                _mm512_mask_blend_epi64(is_high, low, high)
            });
        }
    }
}

/// Adds the values to the sums at the indices.
struct Scatter;

impl LoopBody for Scatter {
    #[inline(always)]
    unsafe fn run<L: Lane>(
        _: OneLane<L>,
        [sums, index, value, _]: &[RowPointer; 4],
        groups: usize,
        len: u32,
    ) {
        let mut buffer = [[0; Group::LANES]; 2];
        let [index_buffer, value_buffer] = &mut buffer;
        // SAFETY: the caller vouches for the rows and the sums, and `Span::at` is below `len`.
        unsafe {
            let sums = sums.start.cast::<Group>();
            let (index, value) = (index.broadcast(index_buffer), value.broadcast(value_buffer));
            for group in 0..groups {
                let (indices, values) = (index.group(group).cast::<L>(), value.group(group).cast::<L>());
                for lane in 0..size_of::<Group>() / size_of::<L>() {
                    let place = Span { first: 0, len }.at(indices.add(lane).read().into());
                    let sum = sums.add(place).cast::<L>().add(lane);
                    *sum = L::eval(Prim::Add, [*sum, values.add(lane).read(), *sum]);
                }
            }
        }
    }
}

#[inline(always)]
fn each_lane<L: Lane, const INDEX: usize>(machine: OneLane<L>, [a, b, c]: [GroupBits; 3]) -> GroupBits {
    let mut results = [0; Group::LANES];
    let mut needs_patch = false;
    let lanes: [&[L]; 3] = [cast_slice(&a), cast_slice(&b), cast_slice(&c)];
    for (lane, result) in cast_slice_mut::<_, L>(&mut results).iter_mut().enumerate() {
        let [a, b, c] = [lanes[0][lane], lanes[1][lane], lanes[2][lane]];
        *result = machine.eval(const { Prim::ALL[INDEX] }, [a, b, c]);
        needs_patch |= machine.needs_scalar(const { Prim::ALL[INDEX] }, [a, b]);
    }
    if needs_patch {
        // Only these copies are lent to the call, so that the usual path keeps its groups in registers.
        let (mut patched, operands) = (results, [a, b]);
        let operands = [cast_slice(&operands[0]), cast_slice(&operands[1])];
        machine.patch(const { Prim::ALL[INDEX] }, cast_slice_mut(&mut patched), operands);
        return patched;
    }
    results
}

impl RowPointer {
    #[inline(always)]
    fn group(self, group: usize) -> *mut GroupBits {
        self.start.wrapping_add(group * self.stride).cast()
    }

    /// # Safety
    /// The row has this group, and is not a single word.
    #[inline(always)]
    unsafe fn read(self, group: usize) -> GroupBits {
        // SAFETY: as the caller ensures.
        unsafe { self.group(group).read() }
    }

    /// The row itself or, if it is a single word, eight copies of it in `buffer`.
    ///
    /// # Safety
    /// The row is valid for reading, and `buffer` outlives the result.
    #[inline(always)]
    unsafe fn broadcast(self, buffer: &mut GroupBits) -> Self {
        if self.stride != 0 {
            return self;
        }
        // SAFETY: as the caller ensures.
        *buffer = [unsafe { self.start.cast::<Word>().read() }; Group::LANES];
        Self { start: std::ptr::from_mut(buffer).cast(), stride: 0 }
    }
}
