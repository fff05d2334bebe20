//! What an audit keeps of a proof: enough to read it, and later to show it again with the same verdict.

use std::future::ready;

use capsule_verifier::input::Origin;
use js_sys::Uint8Array;
use web_sys::Blob;

use crate::{
    host::Host,
    reading::{Loaded, Reading, Refused, decode, read},
};

#[derive(Clone)]
pub enum Kept {
    File(String, Blob),
    /// The bytes lie outside our own memory, which never shrinks.
    Unpacked(String, Uint8Array, Origin),
    Entry(Loaded),
    Refused(Refused),
}

impl Kept {
    pub fn load(&self, host: &Host) -> Reading {
        let (reading, origin) = match self.clone() {
            Self::File(name, blob) => (read(host, name, blob), Origin::among_several()),
            Self::Unpacked(name, bytes, origin) => (decode(host, name, &bytes), origin),
            Self::Entry(loaded) => return Box::pin(ready(Ok(loaded))),
            Self::Refused(refused) => return Box::pin(ready(Err(refused))),
        };
        Box::pin(async move { Ok(reading.await?.with_origin(origin)) })
    }

    /// How many bytes loading it brings in.
    pub fn size(&self) -> f64 {
        match self {
            Self::File(_, blob) => blob.size(),
            Self::Unpacked(_, bytes, _) => bytes.length().into(),
            Self::Entry(_) | Self::Refused(_) => 0.0,
        }
    }
}
