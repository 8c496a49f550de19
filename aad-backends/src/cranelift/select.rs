//! Turns a template into Cranelift's instructions.
//!
//! Each instruction of the template becomes one for each vector of a group, side by side, so that the vectors
//! hide each other's latency. Primitives are in `prims`; this module reads and writes memory.

use aad_core::ir::{Algebra, Prim, Word};
use aad_core::lower::Machine;
use aad_core::program::{Address, Instr, Local, Place, Space, Template, Term};
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::{F64, F64X2, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use smallvec::SmallVec;

use super::host::Unit;
use crate::Group;
use crate::kernel::Guards;

const VECTOR_BYTES: usize = 16;
/// How many vectors a group has.
const VECTORS: usize = size_of::<Group>() / VECTOR_BYTES;

/// Every access is in bounds and aligned.
const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// Where the instance's columns are, and where place 0 of each space is for the current group.
#[derive(Clone, Copy)]
pub(super) struct Bases {
    /// How many groups a tape row has.
    pub groups: usize,
    pub columns: Value,
    pub uniforms: Value,
    pub draws: Value,
    pub tape: Value,
    pub sums: Value,
}

/// A value on every lane of a group. Cranelift's register allocator would spill a constant or a loaded value
/// rather than fetch it again, so these are fetched anew for each use.
#[derive(Clone, Copy)]
pub(super) enum Wide {
    Constant(Word),
    InMemory(Address),
    Computed([Value; VECTORS]),
}

/// An operand, ready to give its vectors.
#[derive(Clone, Copy)]
enum Source {
    Registers([Value; VECTORS]),
    Pointer(Value),
}

pub(super) struct Selector<'a, 'f> {
    at: &'a mut FuncCursor<'f>,
    bases: Bases,
    pub unit: Unit,
    guards: Guards,
}

impl<'a, 'f> Selector<'a, 'f> {
    pub fn new(at: &'a mut FuncCursor<'f>, bases: Bases, unit: Unit, guards: Guards) -> Self {
        Self { at, bases, unit, guards }
    }

    pub fn template(&mut self, template: &Template) {
        let mut locals: Vec<Option<Wide>> = Vec::with_capacity(template.instrs.len());
        for &instr in &template.instrs {
            let value = self.instr(instr, |local| locals[local as usize].expect("an operand is a value"));
            locals.push(value);
        }
    }

    fn instr(&mut self, instr: Instr, local: impl Fn(Local) -> Wide) -> Option<Wide> {
        let args: SmallVec<[Wide; 3]> = instr.operands().into_iter().map(local).collect();
        match instr {
            Instr::Const(bits) => return Some(Wide::Constant(bits)),
            Instr::Load(address) => return Some(Wide::InMemory(address)),
            Instr::Prim(prim, _) => return Some(self.apply(prim, &args)),
            Instr::AddTerm(_, term) => return Some(self.add_term(args[0], term, &args[1..])),
            Instr::Lookup { first, len, .. } => return Some(self.lookup(first, len, args[0])),
            Instr::Store(address, _) => self.store(address, args[0]),
            Instr::Accumulate(address, term) => {
                let sum = self.add_term(Wide::InMemory(address), term, &args);
                self.store(address, sum);
            }
            Instr::Scatter { first, len, .. } => self.scatter(first, len, args[0], args[1]),
        }
        None
    }

    /// Applies an operation to each vector of the operands, read as `ty`.
    pub fn each<const N: usize>(
        &mut self,
        ty: Type,
        operands: [Wide; N],
        mut operation: impl FnMut(&mut FuncCursor<'f>, [Value; N]) -> Value,
    ) -> Wide {
        let sources = operands.map(|operand| self.source(ty, operand));
        Wide::Computed(std::array::from_fn(|k| {
            let vectors = sources.map(|source| self.vector(ty, source, k));
            operation(self.at, vectors)
        }))
    }

    /// The partial of a `chain`. A guard clears it where the seed is 0, so the same product serves both ways.
    pub fn guarded(&mut self, seed: Wide, partial: Wide) -> Wide {
        let is_finite = matches!(partial, Wide::Constant(bits) if f64::from_bits(bits).is_finite());
        if self.guards == Guards::Optional || is_finite {
            return partial;
        }
        let is_seeded = self.with_real(Prim::Ne, seed, 0.0);
        self.and(is_seeded, partial)
    }

    fn add_term(&mut self, sum: Wide, term: Term, factors: &[Wide]) -> Wide {
        let [seed, partial] = *factors else {
            return self.apply(if term.negated { Prim::Sub } else { Prim::Add }, &[sum, factors[0]]);
        };
        let partial = self.guarded(seed, partial);
        if term.negated { self.sub_product(sum, seed, partial) } else { self.mul_add(seed, partial, sum) }
    }

    fn store(&mut self, address: Address, value: Wide) {
        let (source, pointer) = (self.source(F64X2, value), self.pointer(address));
        for k in 0..VECTORS {
            let vector = self.vector(F64X2, source, k);
            self.at.ins().store(TRUSTED, vector, pointer, (k * VECTOR_BYTES) as i32);
        }
    }

    fn lookup(&mut self, first: Address, len: u32, index: Wide) -> Wide {
        let table = self.pointer(first);
        self.each(I64X2, [index], |at, [indices]| {
            let mut entry = |lane| {
                let pointer = element(at, table, len, size_of::<Word>(), indices, lane);
                at.ins().load(F64, TRUSTED, pointer, 0)
            };
            let entries = [entry(0), entry(1)];
            pair(at, entries)
        })
    }

    fn scatter(&mut self, first: Address, len: u32, index: Wide, value: Wide) {
        let (sums, index, value) =
            (self.pointer(first), self.source(I64X2, index), self.source(F64X2, value));
        for k in 0..VECTORS {
            let (indices, values) = (self.vector(I64X2, index, k), self.vector(F64X2, value, k));
            for lane in 0..2 {
                let sum = element(self.at, sums, len, size_of::<Group>(), indices, lane);
                let offset = (k * VECTOR_BYTES + usize::from(lane) * size_of::<f64>()) as i32;
                let added = self.at.ins().extractlane(values, lane);
                let before = self.at.ins().load(F64, TRUSTED, sum, offset);
                let after = self.at.ins().fadd(added, before);
                self.at.ins().store(TRUSTED, after, sum, offset);
            }
        }
    }

    fn source(&mut self, ty: Type, operand: Wide) -> Source {
        let shared = match operand {
            Wide::Computed(vectors) => return Source::Registers(vectors),
            Wide::InMemory(address) if address.space != Space::Uniform => {
                return Source::Pointer(self.pointer(address));
            }
            Wide::InMemory(address) => {
                let pointer = self.pointer(address);
                let word = self.at.ins().load(F64, TRUSTED, pointer, 0);
                self.at.ins().splat(F64X2, word)
            }
            Wide::Constant(bits) => {
                let bytes = [bits.to_le_bytes(); 2];
                let constant = self.at.func.dfg.constants.insert(bytes.as_flattened().into());
                self.at.ins().vconst(ty, constant)
            }
        };
        Source::Registers([shared; VECTORS])
    }

    fn vector(&mut self, ty: Type, source: Source, k: usize) -> Value {
        match source {
            Source::Registers(vectors) => read_as(self.at, ty, vectors[k]),
            Source::Pointer(pointer) => self.at.ins().load(ty, TRUSTED, pointer, (k * VECTOR_BYTES) as i32),
        }
    }

    /// Where the group's first lane of an address is.
    fn pointer(&mut self, Address { space, place }: Address) -> Value {
        let Bases { uniforms, draws, tape, sums, groups, columns, .. } = self.bases;
        let (base, place_bytes) = match space {
            Space::Uniform => (uniforms, size_of::<Word>()),
            Space::Draw => (draws, size_of::<Group>()),
            Space::Tape => (tape, groups * size_of::<Group>()),
            Space::Sum => (sums, size_of::<Group>()),
        };
        match place {
            Place::Fixed(place) => self.at.ins().iadd_imm_s(base, i64::from(place) * place_bytes as i64),
            Place::Column(column) => {
                let place = self.at.ins().uload32(TRUSTED, columns, column as i32 * size_of::<u32>() as i32);
                advance(self.at, base, place, place_bytes)
            }
        }
    }
}

/// The same bits as another type of vector.
pub(super) fn read_as(at: &mut FuncCursor<'_>, ty: Type, vector: Value) -> Value {
    if at.func.dfg.value_type(vector) == ty {
        vector
    } else {
        at.ins().bitcast(ty, MemFlagsData::new(), vector)
    }
}

/// The vector of two scalars.
pub(super) fn pair(at: &mut FuncCursor<'_>, [low, high]: [Value; 2]) -> Value {
    let ty = at.func.dfg.value_type(low).by(2).expect("a scalar has a vector of two");
    let half = at.ins().scalar_to_vector(ty, low);
    at.ins().insertlane(half, high, 1)
}

/// Where the element is that one lane's index names, or the last if that is out of range.
fn element(at: &mut FuncCursor<'_>, first: Value, len: u32, size: usize, indices: Value, lane: u8) -> Value {
    let (index, last) = (at.ins().extractlane(indices, lane), at.ins().iconst(I64, i64::from(len) - 1));
    let index = at.ins().umin(index, last);
    advance(at, first, index, size)
}

/// `pointer + count * size`, for a size that is a power of two.
fn advance(at: &mut FuncCursor<'_>, pointer: Value, count: Value, size: usize) -> Value {
    let bytes = at.ins().ishl_imm_u(count, i64::from(size.ilog2()));
    at.ins().iadd(pointer, bytes)
}
