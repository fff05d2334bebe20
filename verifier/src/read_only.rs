//! Values that anyone can read, and that only the verifier can make or alter.

use std::ops::Deref;

use serde::Serialize;

/// A value that anyone can read, and that only the verifier can make or alter.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ReadOnly<T>(pub(crate) T);

impl<T> Deref for ReadOnly<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
