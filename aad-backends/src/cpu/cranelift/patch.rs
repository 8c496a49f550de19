//! The cold block that calls Rust for the lanes that are beyond the reach of an expansion.

use aad_core::ir::{Prim, Word};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, BlockArg, InstBuilder, Signature, StackSlotData, StackSlotKind};

use super::select::{GroupValue, Selector, TRUSTED, VECTOR_BYTES, VECTORS, read_as};
use crate::Group;
use crate::cpu::patch::{Request, patch};

/// The results, the first operands and the second, of one group.
type Rows = [Word; 3 * Group::LANES];

extern "C" fn patch_in_c_convention(rows: &mut Rows, request: u32) {
    patch(rows, request);
}

impl Selector<'_, '_> {
    /// The first of `rows`, with the scalar result for the other two on the lanes of `mask`.
    pub fn patch(&mut self, prim: Prim, rows: [GroupValue; 3], mask: GroupValue) -> GroupValue {
        let (features, results, masks) = (self.features, self.vectors(rows[0]), self.vectors(mask));
        let [cold, join] = [(); 2].map(|()| self.at.func.dfg.make_block());
        let any = masks[1..].iter().fold(masks[0], |any, &mask| self.at.ins().bor(any, mask));
        let any = read_as(self.at, features.integers, any);
        let any = self.at.ins().vany_true(any);
        self.at.ins().brif(any, cold, &[], join, &results.map(BlockArg::from));

        self.at.insert_block(cold);
        self.at.func.layout.set_cold(cold);
        let slot = StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            size_of::<Rows>() as u32,
            VECTOR_BYTES.ilog2() as u8,
        );
        let slot = self.at.func.create_sized_stack_slot(slot);
        let pointer = self.at.ins().stack_addr(I64, slot, 0);
        let offset = |vector: usize| (vector * VECTOR_BYTES) as i32;
        for (k, &vector) in rows.map(|row| self.vectors(row)).as_flattened().iter().enumerate() {
            self.at.ins().store(TRUSTED, vector, pointer, offset(k));
        }
        let mut signature = Signature::new(self.at.func.signature.call_conv);
        signature.params = vec![AbiParam::new(I64), AbiParam::new(I32)];
        let signature = self.at.func.import_signature(signature);
        let callee =
            self.at.ins().iconst(I64, (patch_in_c_convention as *const ()).expose_provenance() as i64);
        let request = Request { prim, precision: features.precision, fuses: features.has_fma };
        let request = self.at.ins().iconst(I32, i64::from(request.to_bits()));
        self.at.ins().call_indirect(signature, callee, &[pointer, request]);
        let patched: [BlockArg; VECTORS] =
            std::array::from_fn(|k| self.at.ins().load(features.reals, TRUSTED, pointer, offset(k)).into());
        self.at.ins().jump(join, &patched);

        self.at.insert_block(join);
        GroupValue::Computed(
            [(); VECTORS].map(|()| self.at.func.dfg.append_block_param(join, features.reals)),
        )
    }
}
