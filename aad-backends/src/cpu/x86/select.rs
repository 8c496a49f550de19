//! Chooses the instructions for a template.
//!
//! Each instruction of the template becomes one for each vector of the block. Primitives are in `prims`; this
//! module reads and writes memory.

use aad_core::ir::{Algebra, Prim, Type, Word};
use aad_core::math::SMALL_BITS;
use aad_core::program::{Address, Instr, Local, Space, Template, Term};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assembler::GATHER_SCRATCH;
use super::code::{Action, Area, Body, Class, Home, Location, MachineOp, Scatter, Value};
use super::layout::{Constants, Layout, MAX_VECTORS};
use super::opcode::Opcode;
use crate::Group;
use crate::block::kernel::{Guards, UNIFORM_PADDING};

/// A value on every lane of the block. One that is the same on all lanes repeats one vector.
#[derive(Clone, Copy)]
pub(super) struct BlockValue {
    pub vectors: [Value; MAX_VECTORS],
    pub constant: Option<Word>,
}

pub(super) struct Selector<'a> {
    pub layout: Layout,
    pub guards: Guards,
    pub body: Body,
    constants: &'a mut Constants,
    homed: FxHashMap<Home, Value>,
    computed: FxHashMap<MachineOp, Value>,
    stash: FxHashMap<Value, usize>,
}

pub(super) fn select(template: &Template, layout: Layout, guards: Guards, constants: &mut Constants) -> Body {
    let (homed, computed, stash) = Default::default();
    let body = Body { scratch: GATHER_SCRATCH, ..Body::default() };
    let mut selector = Selector { layout, guards, body, constants, homed, computed, stash };
    let mut locals: Vec<Option<BlockValue>> = vec![None; template.instrs.len()];
    let ranges = template.ranges();
    // AVX-512 has enough registers for the order in which the payoff was written.
    let order = match layout.vectors.has_avx512() {
        true => (0..template.instrs.len() as Local).collect(),
        false => super::order::frugal(template),
    };
    for position in order {
        let (instr, ty) = (template.instrs[position as usize], template.types[position as usize]);
        let local = |local: Local| locals[local as usize].expect("an operand is a value");
        let value = match instr {
            Instr::Prim(prim @ (Prim::ToInt | Prim::ToReal), [a, ..])
                if layout.vectors.is_f32() || ranges[a as usize].fits(SMALL_BITS) =>
            {
                Some(selector.convert_small(prim, local(a)))
            }
            _ => selector.instr(instr, ty, local),
        };
        locals[position as usize] = value;
    }
    selector.body.fold_masks();
    selector.body.scatters.sort_by_key(|scatter| scatter.vector);
    selector.body
}

impl Selector<'_> {
    fn instr(&mut self, instr: Instr, ty: Type, local: impl Fn(Local) -> BlockValue) -> Option<BlockValue> {
        match instr {
            Instr::Const(bits) => return Some(self.constant(ty, bits)),
            Instr::Load(address) => {
                let bits = self.load(address);
                return Some(self.as_type(ty, bits));
            }
            Instr::Prim(prim, _) => {
                let args: SmallVec<[BlockValue; 3]> = instr.operands().into_iter().map(local).collect();
                return Some(self.apply(prim, &args));
            }
            Instr::AddTerm(addend, Term { value, times, negated }) => {
                let partial = self.partial(local(value), times.map(&local));
                return Some(self.each(|this, k| {
                    this.add_term(local(addend).vectors[k], local(value), partial, negated, k)
                }));
            }
            Instr::Lookup { first, len, index } => {
                let bits = self.lookup(first, len, local(index));
                return Some(self.as_type(ty, bits));
            }
            Instr::Store(address, value) => self.store(address, local(value)),
            Instr::Accumulate(address, Term { value, times, negated }) => {
                let partial = self.partial(local(value), times.map(&local));
                self.accumulate(address, local(value), partial, negated);
            }
            Instr::Scatter { first, len, index, value } => {
                self.scatter(first, len, local(index), local(value))
            }
        }
        None
    }

    pub fn has_mask_registers(&self) -> bool {
        self.layout.vectors.has_avx512()
    }

    /// AVX2 lacks several operations on integers of 64 bits.
    pub fn has_all_integer_ops(&self) -> bool {
        self.has_mask_registers() || self.layout.vectors.is_f32()
    }

    pub fn mask_class(&self) -> Class {
        if self.has_mask_registers() { Class::Mask } else { Class::Vector }
    }

    pub fn each(&mut self, mut vector: impl FnMut(&mut Self, usize) -> Value) -> BlockValue {
        let mut vectors = [0; MAX_VECTORS];
        for (k, value) in vectors.iter_mut().enumerate().take(self.layout.vectors_per_block()) {
            *value = vector(self, k);
        }
        BlockValue { vectors, constant: None }
    }

    /// Emits one instruction for each vector. Inlining it into every expansion would only slow the build.
    #[inline(never)]
    pub fn emit(
        &mut self,
        action: Action,
        class: Class,
        sources: &[BlockValue],
        mask: Option<BlockValue>,
    ) -> BlockValue {
        self.each(|this, k| {
            let sources = sources.iter().map(|source| source.vectors[k]).collect();
            this.compute(MachineOp { action, sources, mask: mask.map(|mask| mask.vectors[k]) }, class, k)
        })
    }

    /// Emits a plain instruction from vectors to a vector.
    pub fn op(&mut self, opcode: Opcode, sources: &[BlockValue]) -> BlockValue {
        self.emit(Action::Plain(opcode, None), Class::Vector, sources, None)
    }

    /// A constant with these lanes in every vector.
    pub fn lanes(&mut self, lanes: [Word; Group::LANES]) -> BlockValue {
        let home = Home::Whole(self.constants.locate(lanes));
        self.each(|this, _| this.at_home(home))
    }

    /// Reads lanes of bits as a type. A mask moves to a mask register if there are any.
    pub fn as_type(&mut self, ty: Type, bits: BlockValue) -> BlockValue {
        if ty == Type::Mask && self.has_mask_registers() {
            return self.emit(Action::Plain(Opcode::VectorToMask, None), Class::Mask, &[bits], None);
        }
        bits
    }

    /// Emits an operation unless an equal one exists, so a value that all vectors share is computed once.
    fn compute(&mut self, op: MachineOp, class: Class, vector: usize) -> Value {
        *self.computed.entry(op).or_insert_with_key(|op| self.body.push(op.clone(), class, vector))
    }

    fn at_home(&mut self, home: Home) -> Value {
        *self.homed.entry(home).or_insert_with(|| self.body.new_value(Class::Vector, Some(home)))
    }

    fn load(&mut self, address: Address) -> BlockValue {
        let home = if address.space == Space::Uniform { Home::Lane } else { Home::Whole };
        self.each(|this, k| this.at_home(home(this.layout.locate(address, k))))
    }

    fn store(&mut self, address: Address, value: BlockValue) {
        let in_mask_registers = self.body.values[value.vectors[0] as usize].class == Class::Mask;
        let bits = if in_mask_registers { self.op(Opcode::MaskToVector, &[value]) } else { value };
        for k in 0..self.layout.vectors_per_block() {
            self.body.store(self.layout.locate(address, k), bits.vectors[k], k);
        }
    }

    /// The partial of a `chain`. A guard clears it where the seed is 0, so the same product serves both ways.
    pub fn partial(&mut self, seed: BlockValue, partial: Option<BlockValue>) -> Option<BlockValue> {
        let partial = partial?;
        let is_finite = partial.constant.is_some_and(|bits| f64::from_bits(bits).is_finite());
        if self.guards == Guards::Optional || is_finite {
            return Some(partial);
        }
        let (seeded, zero) = (self.with_real(Prim::Ne, seed, 0.0), self.real(0.0));
        Some(self.select(seeded, partial, zero))
    }

    fn add_term(
        &mut self,
        sum: Value,
        value: BlockValue,
        partial: Option<BlockValue>,
        negated: bool,
        k: usize,
    ) -> Value {
        let op = match partial {
            Some(partial) => {
                MachineOp::new(Action::MulAdd { negated }, &[value.vectors[k], partial.vectors[k], sum])
            }
            None => {
                let opcode = if negated { Opcode::Sub } else { Opcode::Add };
                MachineOp::new(Action::Plain(opcode, None), &[sum, value.vectors[k]])
            }
        };
        self.compute(op, Class::Vector, k)
    }

    /// The vectors of a block are summed first, so that instances wait on each other for one addition only.
    fn accumulate(
        &mut self,
        address: Address,
        value: BlockValue,
        partial: Option<BlockValue>,
        negated: bool,
    ) {
        let parts = self.layout.vectors_per_group();
        for part in 0..parts {
            let mut total = value.vectors[part];
            if let Some(partial) = partial {
                let product =
                    MachineOp::new(Action::Plain(Opcode::Mul, None), &[total, partial.vectors[part]]);
                total = self.compute(product, Class::Vector, part);
            }
            for k in (part + parts..self.layout.vectors_per_block()).step_by(parts) {
                total = self.add_term(total, value, partial, false, k);
            }
            let action = Action::AddTo { sum: self.layout.locate(address, part), negated };
            let last_vector = self.layout.vectors_per_block() - parts + part;
            self.body.push(MachineOp::new(action, &[total]), Class::Vector, last_vector);
        }
    }

    /// The index itself if it is below `len`, as an unsigned number, and otherwise `len - 1`.
    fn clamp(&mut self, index: BlockValue, len: u32) -> BlockValue {
        let last = self.int(i64::from(len) - 1);
        if self.has_all_integer_ops() {
            return self.op(Opcode::UnsignedMin, &[index, last]);
        }
        // A blend looks at the sign bit alone, so a negative index is its own mask.
        let past = self.apply(Prim::IntLt, &[last, index]);
        let outside = self.op(Opcode::Or, &[past, index]);
        self.op(Opcode::Blend, &[index, last, outside])
    }

    fn lookup(&mut self, first: Address, len: u32, index: BlockValue) -> BlockValue {
        let index = self.clamp(index, len);
        let table = self.layout.locate(first, 0);
        if self.has_mask_registers() && len as usize <= UNIFORM_PADDING {
            return self.lookup_in_registers(table, len, index);
        }
        let (mask_class, ones) = match self.mask_class() {
            Class::Mask => (Class::Mask, Opcode::MaskEqual),
            Class::Vector => (Class::Vector, Opcode::IntEqual),
        };
        self.each(|this, k| {
            let zeros = this.body.push(MachineOp::new(Action::Fresh(Opcode::Xor), &[]), Class::Vector, k);
            let all = this.body.push(MachineOp::new(Action::Fresh(ones), &[]), mask_class, k);
            this.body.push(
                MachineOp::new(Action::Gather(table), &[zeros, index.vectors[k], all]),
                Class::Vector,
                k,
            )
        })
    }

    /// Permutes whole vectors of the table, which may reach into the padding after the uniforms.
    fn lookup_in_registers(&mut self, table: Location, len: u32, index: BlockValue) -> BlockValue {
        let bytes = self.layout.vectors.bytes() as u32;
        // A uniform fills a word, which is two lanes in `f32`.
        let index =
            if self.layout.vectors.is_f32() { self.op(Opcode::IntAdd, &[index, index]) } else { index };
        let from_pair = |this: &mut Self, first: u32| {
            let [low, high] = [first, first + 1].map(|vector| {
                let home = Home::Whole(Location { offset: table.offset + vector * bytes, ..table });
                this.each(|this, _| this.at_home(home))
            });
            this.emit(Action::Overwrite(Opcode::Permute), Class::Vector, &[index, low, high], None)
        };
        let low = from_pair(self, 0);
        if len as usize <= 2 * Group::LANES {
            return low;
        }
        let high = from_pair(self, 2);
        let bit = self.int((2 * bytes / self.layout.vectors.lane_bytes() as u32).into());
        let is_high = self.emit(Action::Plain(Opcode::TestBits, None), Class::Mask, &[index, bit], None);
        self.select(is_high, high, low)
    }

    fn scatter(&mut self, first: Address, len: u32, index: BlockValue, value: BlockValue) {
        let index = self.clamp(index, len);
        let offsets = self.with_int(Prim::Shl, index, size_of::<Group>().ilog2().into());
        for vector in 0..self.layout.vectors_per_block() {
            let [offsets, values] =
                [offsets, value].map(|operand| self.stash(operand.vectors[vector], vector));
            let sums = self.layout.locate(first, vector);
            self.body.scatters.push(Scatter { sums, offsets, values, vector });
        }
    }

    /// Stores a value in scratch until the end of the instance, and returns its offset there.
    fn stash(&mut self, value: Value, vector: usize) -> usize {
        *self.stash.entry(value).or_insert_with(|| {
            let place = self.body.scratch;
            self.body.scratch += size_of::<Group>();
            self.body.store(Location::at(Area::Scratch, place), value, vector);
            place
        })
    }
}
