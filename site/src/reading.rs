//! Reading files. The browser's `FileReader` turns bytes into text, and honours a byte-order mark.

use std::pin::Pin;

use capsule_verifier::{
    Source, Unreadable,
    input::{HEAD_BYTES, is_archive, size_limit},
};
use gloo_file::futures::read_as_text;
use js_sys::Uint8Array;
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

/// A file in memory.
#[derive(Clone, Default)]
pub struct Loaded {
    pub name: String,
    pub bytes: Vec<u8>,
    pub text: String,
}

impl Loaded {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self { name: name.into(), bytes: text.into(), text: text.into() }
    }

    pub fn source(&self) -> Source<'_> {
        Source::new(&self.name, &self.bytes, &self.text)
    }
}

/// A file that cannot be read: its name, and why.
pub type Refused = (String, Unreadable);
pub type Reading = Pin<Box<dyn Future<Output = Result<Loaded, Refused>>>>;

/// For bytes that are in memory already. The blob holds them too, outside our own memory.
pub fn decode(name: String, bytes: Vec<u8>) -> (Blob, Reading) {
    let blob = gloo_file::Blob::new(&bytes[..]);
    let text = read_as_text(&blob);
    let reading = async move {
        match text.await {
            Ok(text) => Ok(Loaded { name, bytes, text }),
            Err(_) => Err((name, Unreadable::Inaccessible("the browser ran out of room".into()))),
        }
    };
    (blob.into(), Box::pin(reading))
}

/// The browser starts on a small file at once, so that many can be under way while one is verified.
pub fn read(name: String, blob: Blob) -> Reading {
    if blob.size() <= HEAD_BYTES as f64 {
        return read_whole(name, &blob, true);
    }
    Box::pin(async move {
        let head = gloo_file::Blob::from(blob.clone()).slice(0, HEAD_BYTES as u64);
        let head = read_whole(name, &head.into(), true).await?;
        let limit = size_limit(&head.source()).map_err(|why| (head.name.clone(), why))?;
        if blob.size() > limit as f64 {
            return Err((head.name, Unreadable::TooLarge(limit)));
        }
        read_whole(head.name, &blob, !is_archive(&head.bytes)).await
    })
}

fn read_whole(name: String, blob: &Blob, as_text_too: bool) -> Reading {
    let (bytes, text) =
        (JsFuture::from(blob.array_buffer()), as_text_too.then(|| read_as_text(&blob.clone().into())));
    Box::pin(async move {
        let text = if let Some(text) = text { text.await.ok() } else { Some(String::new()) };
        match (bytes.await, text) {
            (Ok(buffer), Some(text)) => Ok(Loaded { name, bytes: Uint8Array::new(&buffer).to_vec(), text }),
            _ => Err((name, Unreadable::Inaccessible("it was moved or changed after you chose it".into()))),
        }
    })
}
