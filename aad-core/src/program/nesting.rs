//! The tree of the scopes that a program makes use of.

use super::pieces::Pieces;
use super::remainders::Remainder;
use crate::ir::Graph;

/// A scope by its number, or `None` for the whole program.
pub(super) type Within = Option<usize>;

/// What a program does with one of its graph's scopes.
pub(super) enum Role {
    Unused,
    /// It is skipped in favour of these remainders, forward and in reverse.
    Skip(Box<[Remainder; 2]>),
    Window,
}

pub(super) struct Nesting {
    pub roles: Vec<Role>,
    /// For each scope, the innermost one around it that is used.
    parents: Vec<Within>,
    /// For each scope, the window that it is or that it lies in.
    windows: Vec<Within>,
    /// For each piece, the innermost scope around it that is used. It is empty if there are no scopes.
    of_pieces: Vec<Within>,
    has_windows: bool,
}

impl Nesting {
    /// The tree of the scopes that have remainders, without windows.
    pub fn new(pieces: &Pieces, remainders: Vec<Option<[Remainder; 2]>>) -> Self {
        let role = |remainders: Option<_>| remainders.map_or(Role::Unused, |pair| Role::Skip(Box::new(pair)));
        Self::of_roles(pieces, remainders.into_iter().map(role).collect())
    }

    /// The same tree with the graph's windows.
    pub fn with_windows(mut self, graph: &Graph, pieces: &Pieces) -> Self {
        let windows =
            self.roles.iter_mut().zip(&pieces.scopes).filter(|(_, scope)| scope.test(graph).is_none());
        windows.for_each(|(role, _)| *role = Role::Window);
        Self::of_roles(pieces, self.roles)
    }

    /// The same tree with no windows.
    pub fn without_windows(mut self, pieces: &Pieces) -> Self {
        self.roles
            .iter_mut()
            .filter(|role| matches!(role, Role::Window))
            .for_each(|role| *role = Role::Unused);
        Self::of_roles(pieces, self.roles)
    }

    fn of_roles(pieces: &Pieces, roles: Vec<Role>) -> Self {
        let (mut parents, mut windows) = (vec![None; roles.len()], vec![None; roles.len()]);
        let (mut of_pieces, mut current) = (Vec::new(), None);
        for boundary in
            pieces.boundaries.iter().filter(|boundary| !matches!(roles[boundary.scope], Role::Unused))
        {
            of_pieces.resize(boundary.piece, current);
            if boundary.is_entry {
                parents[boundary.scope] = current;
                let is_window = matches!(roles[boundary.scope], Role::Window);
                windows[boundary.scope] =
                    if is_window { Some(boundary.scope) } else { current.and_then(|scope| windows[scope]) };
            }
            current = if boundary.is_entry { Some(boundary.scope) } else { parents[boundary.scope] };
        }
        let has_windows = windows.iter().any(Option::is_some);
        Self { roles, parents, windows, of_pieces, has_windows }
    }

    /// Each scope that may be skipped, with its remainders.
    pub fn skips(&self) -> impl Iterator<Item = (usize, &[Remainder; 2])> {
        self.roles.iter().enumerate().filter_map(|(scope, role)| match role {
            Role::Skip(remainders) => Some((scope, &**remainders)),
            Role::Unused | Role::Window => None,
        })
    }

    pub fn has_windows(&self) -> bool {
        self.has_windows
    }

    pub fn parent(&self, scope: usize) -> Within {
        self.parents[scope]
    }

    pub fn of_piece(&self, piece: usize) -> Within {
        self.of_pieces.get(piece).copied().flatten()
    }

    pub fn window_of(&self, scope: Within) -> Within {
        self.windows[scope?]
    }

    pub fn window_of_piece(&self, piece: usize) -> Within {
        self.window_of(self.of_piece(piece))
    }

    /// The innermost scope that holds both. A scope's number is greater than its parent's.
    pub fn around_both(&self, mut a: Within, mut b: Within) -> Within {
        while a != b {
            (a, b) = (self.parent(a.max(b)?), a.min(b));
        }
        a
    }
}
