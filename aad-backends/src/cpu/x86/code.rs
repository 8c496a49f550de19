//! Machine instructions on values that have no registers yet: what selection makes and allocation consumes.

use aad_core::ir::Prim;
use aad_core::program::Place;
use smallvec::SmallVec;

use super::opcode::Opcode;

/// One vector or one mask register's worth of lanes, defined once.
pub(super) type Value = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Vector,
    Mask,
}

/// A block of memory that generated code holds a pointer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Area {
    Uniforms,
    /// The draws of this group of the block.
    Draws(u8),
    Tape,
    Sums,
    Scratch,
    Constants,
}

/// `offset` bytes into a place of an area. The places of scratch and constants are single bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Location {
    pub area: Area,
    pub place: Place,
    pub offset: u32,
}

impl Location {
    pub fn at(area: Area, offset: usize) -> Self {
        Self { area, place: Place::Fixed(0), offset: offset as u32 }
    }
}

/// Where a value can be read from at any time, so that it never needs spilling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Home {
    Whole(Location),
    /// A single lane, which is broadcast to all.
    Lane(Location),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// `result = opcode(sources)`, with an immediate byte or none.
    Plain(Opcode, Option<u8>),
    /// `result = opcode(sources)`, for an instruction that writes over its first source.
    Overwrite(Opcode),
    /// `c + a * b` or `c - a * b` of the sources `[a, b, c]`.
    MulAdd {
        negated: bool,
    },
    /// `opcode(result, result)`, which makes all zeros or all ones whatever the register held.
    Fresh(Opcode),
    Store(Location),
    /// Reads the table at this location at the indices. The sources are `[zeros, indices, all lanes]`; it
    /// destroys the first and the last.
    Gather(Location),
    /// Gives the primitive's scalar result on the lanes of a mask that is nearly always empty. The sources are
    /// `[result so far, first operand, second operand, mask]`; it destroys the first.
    Patch(Prim),
    /// Adds its source to a sum in memory, or subtracts it. The result is only a register to work in.
    AddTo {
        sum: Location,
        negated: bool,
    },
}

/// Adds each lane of `values` to the same lane of the vector that lies that lane's `offsets` bytes from `sums`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scatter {
    pub sums: Location,
    /// Where in scratch the offsets are.
    pub offsets: usize,
    /// Where in scratch the values are.
    pub values: usize,
    pub vector: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct MachineOp {
    pub action: Action,
    pub sources: SmallVec<[Value; 3]>,
    /// The mask of an AVX-512 instruction. Outside it the result is 0, except for a blend.
    pub mask: Option<Value>,
}

impl MachineOp {
    pub fn new(action: Action, sources: &[Value]) -> Self {
        Self { action, sources: sources.into(), mask: None }
    }

    pub fn reads(&self) -> impl Iterator<Item = Value> + '_ {
        self.sources.iter().copied().chain(self.mask)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ValueInfo {
    pub class: Class,
    pub home: Option<Home>,
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub op: MachineOp,
    pub result: Option<Value>,
    /// The last vector of the block that the step depends on.
    pub vector: usize,
}

/// One instance of a template, for a whole block.
#[derive(Default)]
pub(super) struct Body {
    pub steps: Vec<Step>,
    pub values: Vec<ValueInfo>,
    /// These follow the steps. By then their operands have left the store queue, so the loads of one lane
    /// need not wait for the stores of the lane before.
    pub scatters: Vec<Scatter>,
    /// The bytes of scratch that hold the scatters' operands.
    pub scratch: usize,
}

impl Body {
    pub fn new_value(&mut self, class: Class, home: Option<Home>) -> Value {
        self.values.push(ValueInfo { class, home });
        self.values.len() as Value - 1
    }

    pub fn push(&mut self, op: MachineOp, class: Class, vector: usize) -> Value {
        let result = self.new_value(class, None);
        self.steps.push(Step { op, result: Some(result), vector });
        result
    }

    pub fn store(&mut self, location: Location, value: Value, vector: usize) {
        self.steps.push(Step { op: MachineOp::new(Action::Store(location), &[value]), result: None, vector });
    }

    /// Folds each AVX-512 choice between a value and zero into the instruction that makes the value.
    pub fn fold_masks(&mut self) {
        let mut uses = vec![0; self.values.len()];
        self.steps.iter().flat_map(|step| step.op.reads()).for_each(|value| uses[value as usize] += 1);
        let mut definitions: Vec<Option<usize>> = vec![None; self.values.len()];
        let mut folded = vec![false; self.steps.len()];
        for position in 0..self.steps.len() {
            let step = &self.steps[position];
            step.result.into_iter().for_each(|result| definitions[result as usize] = Some(position));
            if let MachineOp { action: Action::Plain(Opcode::Move, _), sources, mask: mask @ Some(_) } =
                &step.op
                && uses[sources[0] as usize] == 1
                && self.values[sources[0] as usize].class == Class::Vector
                && let Some(maker) = definitions[sources[0] as usize]
                && let op @ MachineOp { action: Action::Plain(..), mask: None, .. } = &self.steps[maker].op
            {
                self.steps[position].op = MachineOp { mask: *mask, ..op.clone() };
                folded[maker] = true;
            }
        }
        let mut folded = folded.into_iter();
        self.steps.retain(|_| folded.next() == Some(false));
    }
}
