//! Builds the function for one template: a loop over instances, around a loop over the groups of a block.

use std::mem::offset_of;

use aad_core::ir::Word;
use aad_core::program::Template;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, Function, InstBuilder, MemFlagsData, Value};

use super::host::Features;
use super::select::{Bases, Selector};
use crate::Group;
use crate::block::kernel::Guards;

/// Generated code, which takes the spaces, the first instance's columns and a positive number of instances.
pub(super) type Routine = unsafe extern "C" fn(&Spaces, *const u32, usize);

/// The memory of a block, as generated code reads it.
#[repr(C)]
pub(super) struct Spaces {
    pub uniforms: *const Word,
    pub draws: *const Group,
    /// The distance between the groups of one slot, counted in groups.
    pub draw_stride: usize,
    pub tape: *mut Group,
    pub sums: *mut Group,
}

const GROUP_BYTES: i64 = size_of::<Group>() as i64;

/// Makes an empty function into the template's [`Routine`].
pub(super) fn build(
    function: &mut Function,
    template: &Template,
    groups: usize,
    features: Features,
    guards: Guards,
) {
    function.signature.params = vec![AbiParam::new(I64); 3];
    let mut at = FuncCursor::new(function);
    let [entry, instances, each_group, next_instance, exit] = [(); 5].map(|()| at.func.dfg.make_block());

    let [spaces, first_columns, count] = enter(&mut at, entry);
    let mut field = |offset: usize| at.ins().load(I64, MemFlagsData::trusted(), spaces, offset as i32);
    let (uniforms, tape) = (field(offset_of!(Spaces, uniforms)), field(offset_of!(Spaces, tape)));
    let (draws, draw_stride) = (field(offset_of!(Spaces, draws)), field(offset_of!(Spaces, draw_stride)));
    let sums = field(offset_of!(Spaces, sums));
    at.ins().jump(instances, &[first_columns.into(), count.into()]);

    let [columns, left] = enter(&mut at, instances);
    let zero = at.ins().iconst(I64, 0);
    at.ins().jump(each_group, &[zero.into()]);

    // `start` is the group's place in a tape row, in bytes.
    let [start] = enter(&mut at, each_group);
    let earlier_draws = at.ins().imul(start, draw_stride);
    let (draws, tape) = (at.ins().iadd(draws, earlier_draws), at.ins().iadd(tape, start));
    let bases = Bases { groups, columns, uniforms, draws, tape, sums };
    Selector { at: &mut at, bases, features, guards }.template(template);
    let next = at.ins().iadd_imm_s(start, GROUP_BYTES);
    let is_inside = at.ins().icmp_imm_s(IntCC::NotEqual, next, groups as i64 * GROUP_BYTES);
    at.ins().brif(is_inside, each_group, &[next.into()], next_instance, &[]);

    let [] = enter(&mut at, next_instance);
    let columns = at.ins().iadd_imm_s(columns, (template.columns * size_of::<u32>()) as i64);
    let left = at.ins().iadd_imm_s(left, -1);
    at.ins().brif(left, instances, &[columns.into(), left.into()], exit, &[]);

    let [] = enter(&mut at, exit);
    at.ins().return_(&[]);
}

/// Starts a block that takes `N` integers.
fn enter<const N: usize>(at: &mut FuncCursor<'_>, block: Block) -> [Value; N] {
    at.insert_block(block);
    [(); N].map(|()| at.func.dfg.append_block_param(block, I64))
}
