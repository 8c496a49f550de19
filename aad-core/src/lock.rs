use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even after a panic. It is for what is whole whenever the lock is free, such as a cache.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
