//! Turns a template into Cranelift's instructions.
//!
//! Each instruction of the template becomes one for each vector of a group, side by side, so that the vectors
//! hide each other's latency. Primitives are in `prims`; this module reads and writes memory.

use aad_core::ir::{self, Algebra, Prim, Word};
use aad_core::math::Machine;
use aad_core::precision::splat;
use aad_core::program::{Address, Instr, Local, Place, Space, Template, Term};
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use smallvec::SmallVec;

use super::host::Features;
use crate::Group;
use crate::block::kernel::Guards;

pub(super) const VECTOR_BYTES: usize = 16;
/// How many vectors a group has.
pub(super) const VECTORS: usize = size_of::<Group>() / VECTOR_BYTES;

/// Every access is in bounds and aligned.
pub(super) const TRUSTED: MemFlagsData = MemFlagsData::trusted();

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
pub(super) enum GroupValue {
    Constant(ir::Type, Word),
    InMemory(Address),
    Computed([Value; VECTORS]),
}

/// Where an operand's vectors come from.
#[derive(Clone, Copy)]
enum Source {
    Registers([Value; VECTORS]),
    Pointer(Value),
}

pub(super) struct Selector<'a, 'f> {
    pub at: &'a mut FuncCursor<'f>,
    pub bases: Bases,
    pub features: Features,
    pub guards: Guards,
}

impl<'f> Selector<'_, 'f> {
    pub fn template(&mut self, template: &Template) {
        let mut locals: Vec<Option<GroupValue>> = Vec::with_capacity(template.instrs.len());
        for (&instr, &ty) in template.instrs.iter().zip(&template.types) {
            let value = self.instr(instr, ty, |local| locals[local as usize].expect("an operand is a value"));
            locals.push(value);
        }
    }

    fn instr(
        &mut self,
        instr: Instr,
        ty: ir::Type,
        local: impl Fn(Local) -> GroupValue,
    ) -> Option<GroupValue> {
        let args: SmallVec<[GroupValue; 3]> = instr.operands().into_iter().map(local).collect();
        match instr {
            Instr::Const(bits) => return Some(GroupValue::Constant(ty, bits)),
            Instr::Load(address) => return Some(GroupValue::InMemory(address)),
            Instr::Prim(prim, _) => return Some(self.apply(prim, &args)),
            Instr::AddTerm(_, term) => return Some(self.add_term(args[0], term, &args[1..])),
            Instr::Lookup { first, len, .. } => return Some(self.lookup(first, len, args[0])),
            Instr::Store(address, _) => self.store(address, args[0]),
            Instr::Accumulate(address, term) => {
                let sum = self.add_term(GroupValue::InMemory(address), term, &args);
                self.store(address, sum);
            }
            Instr::Scatter { first, len, .. } => self.scatter(first, len, args[0], args[1]),
        }
        None
    }

    /// Applies an operation to each vector of the operands, read as `ty`. One copy of this serves all the
    /// operations, which keeps the crate quick to build.
    #[inline(never)]
    pub fn each<const N: usize>(
        &mut self,
        ty: Type,
        operands: [GroupValue; N],
        operation: &dyn Fn(&mut FuncCursor<'f>, [Value; N]) -> Value,
    ) -> GroupValue {
        let sources = operands.map(|operand| self.source(ty, operand));
        GroupValue::Computed(std::array::from_fn(|k| {
            let vectors = sources.map(|source| self.vector(ty, source, k));
            operation(self.at, vectors)
        }))
    }

    /// The partial of a `chain`. A guard clears it where the seed is 0, so the same product serves both ways.
    pub fn guarded(&mut self, seed: GroupValue, partial: GroupValue) -> GroupValue {
        let is_finite = matches!(partial, GroupValue::Constant(_, bits) if f64::from_bits(bits).is_finite());
        if self.guards == Guards::Optional || is_finite {
            return partial;
        }
        let is_seeded = self.with_real(Prim::Ne, seed, 0.0);
        self.and(is_seeded, partial)
    }

    fn add_term(&mut self, sum: GroupValue, term: Term, factors: &[GroupValue]) -> GroupValue {
        let [seed, partial] = *factors else {
            return self.apply(if term.negated { Prim::Sub } else { Prim::Add }, &[sum, factors[0]]);
        };
        let partial = self.guarded(seed, partial);
        if term.negated { self.sub_product(sum, seed, partial) } else { self.mul_add(seed, partial, sum) }
    }

    fn store(&mut self, address: Address, value: GroupValue) {
        let (source, pointer) = (self.source(self.features.reals, value), self.pointer(address));
        for k in 0..VECTORS {
            let vector = self.vector(self.features.reals, source, k);
            self.at.ins().store(TRUSTED, vector, pointer, (k * VECTOR_BYTES) as i32);
        }
    }

    /// The vectors of a value, read as reals.
    pub fn vectors(&mut self, value: GroupValue) -> [Value; VECTORS] {
        let source = self.source(self.features.reals, value);
        std::array::from_fn(|k| self.vector(self.features.reals, source, k))
    }

    fn lookup(&mut self, first: Address, len: u32, index: GroupValue) -> GroupValue {
        let Features { reals, integers, .. } = self.features;
        let table = self.pointer(first);
        self.each(integers, [index], &|at, [indices]| {
            let entry = |lane| {
                let pointer = element(at, table, len, size_of::<Word>(), indices, lane);
                at.ins().load(reals.lane_type(), TRUSTED, pointer, 0)
            };
            let entries: SmallVec<[Value; 4]> = (0..reals.lane_count() as u8).map(entry).collect();
            vector_of(at, &entries)
        })
    }

    fn scatter(&mut self, first: Address, len: u32, index: GroupValue, value: GroupValue) {
        let Features { reals, integers, .. } = self.features;
        let sums = self.pointer(first);
        let (index, value) = (self.source(integers, index), self.source(reals, value));
        for k in 0..VECTORS {
            let (indices, values) = (self.vector(integers, index, k), self.vector(reals, value, k));
            for lane in 0..reals.lane_count() as u8 {
                let sum = element(self.at, sums, len, size_of::<Group>(), indices, lane);
                let offset = (k * VECTOR_BYTES) as i32 + i32::from(lane) * reals.lane_type().bytes() as i32;
                let added = self.at.ins().extractlane(values, lane);
                let before = self.at.ins().load(reals.lane_type(), TRUSTED, sum, offset);
                let after = self.at.ins().fadd(added, before);
                self.at.ins().store(TRUSTED, after, sum, offset);
            }
        }
    }

    fn source(&mut self, ty: Type, operand: GroupValue) -> Source {
        let shared = match operand {
            GroupValue::Computed(vectors) => return Source::Registers(vectors),
            GroupValue::InMemory(address) if address.space != Space::Uniform => {
                return Source::Pointer(self.pointer(address));
            }
            GroupValue::InMemory(address) => {
                let pointer = self.pointer(address);
                let word = self.at.ins().load(self.features.reals.lane_type(), TRUSTED, pointer, 0);
                self.at.ins().splat(self.features.reals, word)
            }
            GroupValue::Constant(kind, bits) => {
                let bytes = [splat(self.features.precision, kind, bits).to_le_bytes(); 2];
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

    /// Computes the pointer to an address for the current group.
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

/// Reads a vector's bits as another type.
pub(super) fn read_as(at: &mut FuncCursor<'_>, ty: Type, vector: Value) -> Value {
    if at.func.dfg.value_type(vector) == ty {
        vector
    } else {
        at.ins().bitcast(ty, MemFlagsData::new(), vector)
    }
}

pub(super) fn vector_of(at: &mut FuncCursor<'_>, lanes: &[Value]) -> Value {
    let ty = at.func.dfg.value_type(lanes[0]).by(lanes.len() as u32).expect("the scalars fill a vector");
    let first = at.ins().scalar_to_vector(ty, lanes[0]);
    (1..lanes.len()).fold(first, |vector, lane| at.ins().insertlane(vector, lanes[lane], lane as u8))
}

/// Computes the pointer to the element at one lane's index, or to the last element if that is out of range.
fn element(at: &mut FuncCursor<'_>, first: Value, len: u32, size: usize, indices: Value, lane: u8) -> Value {
    let (index, last) = (at.ins().extractlane(indices, lane), at.ins().iconst(I64, i64::from(len) - 1));
    let index = if at.func.dfg.value_type(index) == I64 { index } else { at.ins().uextend(I64, index) };
    let index = at.ins().umin(index, last);
    advance(at, first, index, size)
}

/// `pointer + count * size`, for a size that is a power of two.
fn advance(at: &mut FuncCursor<'_>, pointer: Value, count: Value, size: usize) -> Value {
    let bytes = at.ins().ishl_imm_u(count, i64::from(size.ilog2()));
    at.ins().iadd(pointer, bytes)
}
