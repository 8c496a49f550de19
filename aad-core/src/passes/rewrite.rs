//! Copies one graph into another, node by node. Nearly every pass is such a copy with a few exceptions.

use smallvec::SmallVec;

use crate::ir::{Builder, Graph, Signature, ValueId};

/// A new graph, and where the nodes of the old one went.
pub(crate) struct Rewrite<'a> {
    pub old: &'a Graph,
    pub new: Builder,
    moved: Vec<Option<ValueId>>,
}

impl<'a> Rewrite<'a> {
    /// Starts a graph with the old one's signature.
    pub fn new(old: &'a Graph) -> Self {
        Self::with_signature(old, old.signature().clone())
    }

    pub fn with_signature(old: &'a Graph, signature: Signature) -> Self {
        Self::onto(old, Builder::new(signature))
    }

    /// Adds to a graph that may have nodes already.
    pub fn onto(old: &'a Graph, new: Builder) -> Self {
        Self { old, new, moved: vec![None; old.len()] }
    }

    /// Visits the old nodes in order, keeping their segments.
    pub fn each(&mut self, mut visit: impl FnMut(&mut Self, ValueId)) {
        let old = self.old;
        for segment in old.segments() {
            self.new.start_segment();
            for id in segment {
                self.new.follow(old, id);
                visit(self, id);
            }
        }
    }

    /// Copies a node whose arguments are already in the new graph.
    pub fn copy(&mut self, id: ValueId) {
        self.copy_with(id, &self.args(id));
    }

    /// [`Rewrite::copy`], in a pass that changes no draw-free node.
    pub fn keep(&mut self, id: ValueId) {
        let op = self.old.op(id);
        if self.old.varies(id) || op.is_leaf() || op.is_effect() {
            return self.copy(id);
        }
        self.moved[id.index()] = Some(self.new.copy_unchanged(self.old, id, &self.args(id)));
    }

    pub fn copy_with(&mut self, id: ValueId, args: &[ValueId]) {
        self.moved[id.index()] = self.new.copy(self.old, id, args);
    }

    /// Makes `value` stand for an old node.
    pub fn set(&mut self, id: ValueId, value: ValueId) {
        self.moved[id.index()] = Some(value);
    }

    /// The new value of an old node, if it has one yet.
    pub fn find(&self, id: ValueId) -> Option<ValueId> {
        self.moved[id.index()]
    }

    /// The new value of an old node.
    pub fn value(&self, id: ValueId) -> ValueId {
        self.find(id).expect("a value is rewritten before its uses")
    }

    /// The new values of an old node's arguments.
    #[inline]
    pub fn args(&self, id: ValueId) -> SmallVec<[ValueId; 4]> {
        // `collect` is slow enough to show in a build's time, so the usual counts avoid it.
        match *self.old.args(id) {
            [a] => SmallVec::from_buf_and_len([self.value(a); 4], 1),
            [a, b] => SmallVec::from_buf_and_len([self.value(a), self.value(b), id, id], 2),
            ref args => args.iter().map(|&arg| self.value(arg)).collect(),
        }
    }
}
