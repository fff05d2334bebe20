//! The verifier as WebAssembly. It is built twice: small, for a capsule's first verdict, and full.

#[cfg(feature = "full")]
mod library;
mod worker;
