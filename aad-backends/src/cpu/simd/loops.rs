//! Loops from memory to memory, for what is too long or too rare to have a code of its own. They are plain
//! Rust on arrays of eight, which the compiler vectorises once for each instruction set.

use aad_core::ir::{Prim, PrimVisitor, Span, Word};
use aad_core::math::{self, Lane, OneLane};
use aad_core::precision::{Half, Precision};
use bytemuck::{cast_slice, cast_slice_mut};

use super::Unit;
use super::code::Code;
use super::vector::BASELINE_FUSES;
use crate::Group;
use crate::vector::isa::Isa;

type Lanes = [Word; Group::LANES];

/// An operand of one instance. Group `g` is `g * stride` bytes from the start; a stride of 0 marks one word
/// that serves every lane, or a sum.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub start: *mut u8,
    pub stride: usize,
}

/// Takes the destination and three sources, the number of groups, and the length of a table.
///
/// # Safety
/// The rows are valid for that many groups and a table for that length, and the CPU has the instruction set.
pub(super) type Loop = unsafe fn(&[Row; 4], usize, u32);

/// The body of a [`Loop`].
trait Body {
    /// # Safety
    /// As for [`Loop`].
    unsafe fn run<L: Lane>(machine: OneLane<L>, rows: &[Row; 4], groups: usize, len: u32);
}

fn compiled<B: Body>(Unit { isa, precision }: Unit) -> Loop {
    if precision == Precision::F32 { compiled_on::<B, Half>(isa) } else { compiled_on::<B, Word>(isa) }
}

/// A body, compiled for an instruction set.
fn compiled_on<B: Body, L: Lane>(isa: Isa) -> Loop {
    macro_rules! with_features {
        ($($features:literal)?, $fuses:expr) => {{
            $(#[target_feature(enable = $features)])?
            unsafe fn run<B: Body, L: Lane>(rows: &[Row; 4], groups: usize, len: u32) {
                // SAFETY: the caller of a `Loop` ensures the same conditions.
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
        _ => with_features!(, BASELINE_FUSES),
    }
}

/// The loop of a primitive.
pub(super) fn of_prim(prim: Prim, unit: Unit) -> Loop {
    struct Choose(Unit);

    impl PrimVisitor for Choose {
        type Output = Loop;

        fn visit<const INDEX: usize>(self) -> Loop {
            // A constant condition, so that no other primitive's loops are ever compiled.
            if const { math::is_inline(Prim::ALL[INDEX]) && !Code::covers(Prim::ALL[INDEX]) } {
                compiled::<Map<INDEX>>(self.0)
            } else {
                unreachable!("the primitive has a code, or is a call by now")
            }
        }
    }
    prim.dispatch(Choose(unit))
}

/// The loop of a look-up in a table of this length.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn lookup(unit: Unit, len: u32, index_is_word: bool) -> Loop {
    #[cfg(target_arch = "x86_64")]
    if unit.isa == Isa::Avx512 && len as usize <= super::x86::SMALL_TABLE && !index_is_word {
        return if unit.precision == Precision::F32 {
            super::x86::lookup_avx512::<Half>
        } else {
            super::x86::lookup_avx512::<Word>
        };
    }
    compiled::<Lookup>(unit)
}

pub(super) fn scatter(unit: Unit) -> Loop {
    compiled::<Scatter>(unit)
}

/// Sets the destination to `Prim::ALL[INDEX]` of the sources.
struct Map<const INDEX: usize>;

impl<const INDEX: usize> Body for Map<INDEX> {
    #[inline(always)]
    unsafe fn run<L: Lane>(machine: OneLane<L>, [out, a, b, c]: &[Row; 4], groups: usize, _: u32) {
        let mut spread = [[0; Group::LANES]; 3];
        let [a_spread, b_spread, c_spread] = &mut spread;
        // SAFETY: the caller vouches for the rows. A group is read whole before it is written, so the
        // destination may be one of the sources.
        unsafe {
            let a = a.spread(a_spread);
            let b = if const { Prim::ALL[INDEX].operands().len() } > 1 { b.spread(b_spread) } else { a };
            let c = if const { Prim::ALL[INDEX].operands().len() } > 2 { c.spread(c_spread) } else { a };
            let out = *out;
            for group in 0..groups {
                out.group(group)
                    .write(each_lane::<L, INDEX>(machine, [a.read(group), b.read(group), c.read(group)]));
            }
        }
    }
}

/// Sets the destination to the entries of a table of uniforms at the indices.
struct Lookup;

impl Body for Lookup {
    #[inline(always)]
    unsafe fn run<L: Lane>(_: OneLane<L>, [out, table, index, _]: &[Row; 4], groups: usize, len: u32) {
        let mut spread = [0; Group::LANES];
        // SAFETY: the caller vouches for the rows and the table, and `Span::at` is below `len`.
        unsafe {
            let (out, table, index) = (*out, table.start.cast::<Word>(), index.spread(&mut spread));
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

/// Adds the values to the sums at the indices.
struct Scatter;

impl Body for Scatter {
    #[inline(always)]
    unsafe fn run<L: Lane>(_: OneLane<L>, [sums, index, value, _]: &[Row; 4], groups: usize, len: u32) {
        let mut spread = [[0; Group::LANES]; 2];
        let [index_spread, value_spread] = &mut spread;
        // SAFETY: the caller vouches for the rows and the sums, and `Span::at` is below `len`.
        unsafe {
            let (sums, index, value) =
                (sums.start.cast::<Group>(), index.spread(index_spread), value.spread(value_spread));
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
fn each_lane<L: Lane, const INDEX: usize>(machine: OneLane<L>, [a, b, c]: [Lanes; 3]) -> Lanes {
    let mut results = [0; Group::LANES];
    let [a, b, c]: [&[L]; 3] = [cast_slice(&a), cast_slice(&b), cast_slice(&c)];
    for (lane, result) in cast_slice_mut::<_, L>(&mut results).iter_mut().enumerate() {
        *result = machine.eval(const { Prim::ALL[INDEX] }, [a[lane], b[lane], c[lane]]);
    }
    results
}

impl Row {
    #[inline(always)]
    fn group(self, group: usize) -> *mut Lanes {
        self.start.wrapping_add(group * self.stride).cast()
    }

    /// # Safety
    /// The row has this group, and is not a single word.
    #[inline(always)]
    unsafe fn read(self, group: usize) -> Lanes {
        // SAFETY: as the caller ensures.
        unsafe { self.group(group).read() }
    }

    /// The row itself or, if it is a single word, eight copies of it in `buffer`.
    ///
    /// # Safety
    /// The row is valid for reading, and `buffer` outlives the result.
    #[inline(always)]
    unsafe fn spread(self, buffer: &mut Lanes) -> Self {
        if self.stride != 0 {
            return self;
        }
        // SAFETY: as the caller ensures.
        *buffer = [unsafe { self.start.cast::<Word>().read() }; Group::LANES];
        Self { start: std::ptr::from_mut(buffer).cast(), stride: 0 }
    }
}
