//! The reference's own WebAssembly interface, built for `make bench`.

#[cfg(target_arch = "wasm32")]
pub use sbo3l_core::wasm::verify_capsule_strict_json_js;
