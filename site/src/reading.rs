//! Brings what the reading worker gives into our own memory, within the limits and without holding up the page.

use std::pin::Pin;

use capsule_verifier::{
    Source, Unreadable,
    input::{HEAD_BYTES, Origin, is_archive, size_limit},
};
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

use crate::host::{Content, Host};

const BYTES_A_TASK: usize = 4 << 20;

/// A file in memory.
#[derive(Clone, Default)]
pub struct Loaded {
    pub name: String,
    pub text: String,
    /// `None` where they are the text's own.
    bytes: Option<Vec<u8>>,
    pub origin: Origin,
}

impl Loaded {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }

    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.text.as_bytes())
    }

    pub fn source(&self) -> Source<'_> {
        Source::new(&self.name, self.bytes(), &self.text).with_origin(self.origin)
    }
}

/// A file that cannot be read: its name, and why.
pub type Refused = (String, Unreadable);
pub type Reading = Pin<Box<dyn Future<Output = Result<Loaded, Refused>>>>;

/// For bytes that were unpacked, and so are within the limits.
pub fn decode(host: &Host, name: String, bytes: &Uint8Array) -> Reading {
    receive(host, name, host.read(bytes, true))
}

/// The worker starts on a small file at once, so that many can be under way while one is verified.
pub fn read(host: &Host, name: String, blob: Blob) -> Reading {
    if blob.size() <= HEAD_BYTES as f64 {
        return receive(host, name, host.read(&blob, true));
    }
    let host = host.clone();
    Box::pin(async move {
        let Ok(head) = blob.slice_with_i32_and_i32(0, HEAD_BYTES as i32) else { return Err(gone(name)) };
        let head = receive(&host, name, host.read(&head, true)).await?;
        let limit = size_limit(&head.source()).map_err(|why| (head.name.clone(), why))?;
        if blob.size() > limit as f64 {
            return Err((head.name, Unreadable::TooLarge(limit)));
        }
        let whole = host.read(&blob, !is_archive(head.bytes()));
        receive(&host, head.name, whole).await
    })
}

fn gone(name: String) -> Refused {
    let why = "it was moved or changed after you chose it, or the browser ran out of room";
    (name, Unreadable::Inaccessible(why.into()))
}

fn receive(host: &Host, name: String, content: Promise) -> Reading {
    let (host, content) = (host.clone(), JsFuture::from(content));
    Box::pin(async move {
        let content = content.await.ok().filter(|content| !content.is_undefined());
        let Some(content) = content.map(Content::unchecked_from_js) else { return Err(gone(name)) };
        let Ok(text) = String::from_utf8(copy(&host, content.text()).await) else {
            return Err((name, Unreadable::NotText));
        };
        let bytes = match content.bytes() {
            Some(bytes) => Some(copy(&host, bytes).await),
            None => None,
        };
        Ok(Loaded { name, text, bytes, origin: Origin::default() })
    })
}

async fn copy(host: &Host, bytes: Uint8Array) -> Vec<u8> {
    let length = bytes.length() as usize;
    let mut copy = Vec::with_capacity(length);
    for from in (0..length).step_by(BYTES_A_TASK) {
        let to = length.min(from + BYTES_A_TASK);
        copy.resize(to, 0);
        bytes.subarray(from as u32, to as u32).copy_to(&mut copy[from..]);
        if length > BYTES_A_TASK {
            host.yield_now().await;
        }
    }
    copy
}
