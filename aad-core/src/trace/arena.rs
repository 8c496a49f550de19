//! Homes for values that a twin needs a reference to, such as an element read at a computed index.
#![allow(unsafe_code)]

use super::recorder;

/// Values that live until the recording ends, each with the function that frees it.
#[derive(Default)]
pub(super) struct Arena(Vec<(*mut (), Free)>);

type Free = unsafe fn(*mut ());

/// Moves a value to where it stays until the recording ends.
///
/// The lifetime is the caller's choice, so that the reference has the type that the user's code gives it.
/// It cannot outlive the recording: twins run only inside one, return only `Real`s from it, and have no
/// way to name a static of a twin type.
pub(super) fn keep<'a, T: 'a>(value: T) -> &'a T {
    /// # Safety
    /// The pointer must come from `Box::<T>::into_raw`, and not be used again.
    unsafe fn free<T>(pointer: *mut ()) {
        // SAFETY: as the caller promises.
        drop(unsafe { Box::from_raw(pointer.cast::<T>()) });
    }
    let pointer = Box::into_raw(Box::new(value));
    recorder::with(|recorder| recorder.arena.0.push((pointer.cast(), free::<T>)));
    // SAFETY: the box is freed only when the recorder is dropped, after the twin has returned or unwound,
    // and nothing writes to it before then.
    unsafe { &*pointer }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for (pointer, free) in self.0.drain(..).rev() {
            // SAFETY: `keep` paired the pointer with the function for its type, and each is drained once.
            // References inside the value may dangle by now, but only std's containers and twins hold
            // them, and dropping those reads no borrowed data: the macros give no twin a `Drop`.
            unsafe { free(pointer) };
        }
    }
}
