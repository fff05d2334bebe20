//! Brings what `js/reading.js` reads into our own memory, within the limits and without holding up the page.

use std::pin::Pin;

use capsule_verifier::{
    Source, Unreadable,
    input::{HEAD_BYTES, is_archive, size_limit},
};
use js_sys::{JsString, Promise, Uint8Array};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

use web_sys::Blob;

use crate::host::{Content, Host};

/// So many bytes or characters are copied in one task.
const PIECE: u32 = 2 << 20;

/// A file in memory.
#[derive(Clone, Default)]
pub struct Loaded {
    pub name: String,
    pub text: String,
    /// `None` where they are the text's own.
    bytes: Option<Vec<u8>>,
}

impl Loaded {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into(), bytes: None }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(self.text.as_bytes())
    }

    pub fn source(&self) -> Source<'_> {
        Source::new(&self.name, self.bytes(), &self.text)
    }
}

/// A file that cannot be read: its name, and why.
pub type Refused = (String, Unreadable);
pub type Reading = Pin<Box<dyn Future<Output = Result<Loaded, Refused>>>>;

/// For bytes that are in memory already. The blob holds them too, outside our own memory.
pub fn decode(host: &Host, name: String, bytes: Vec<u8>) -> (Blob, Reading) {
    let blob = host.blob_of(&bytes);
    let (host, text) = (host.clone(), JsFuture::from(host.text_of(&blob)));
    let reading = async move {
        match text.await {
            Ok(text) => {
                Ok(Loaded { name, text: copy_text(&host, text.unchecked_into()).await, bytes: Some(bytes) })
            }
            Err(_) => Err((name, Unreadable::Inaccessible("the browser ran out of room".into()))),
        }
    };
    (blob, Box::pin(reading))
}

/// The browser starts on a small file at once, so that many can be under way while one is verified.
pub fn read(host: &Host, name: String, blob: Blob) -> Reading {
    if blob.size() <= HEAD_BYTES as f64 {
        return copy_content(host, name, host.content_of(&blob));
    }
    let host = host.clone();
    Box::pin(async move {
        let Ok(head) = blob.slice_with_i32_and_i32(0, HEAD_BYTES as i32) else { return Err(moved(name)) };
        let head = copy_content(&host, name, host.content_of(&head)).await?;
        let limit = size_limit(&head.source()).map_err(|why| (head.name.clone(), why))?;
        if blob.size() > limit as f64 {
            return Err((head.name, Unreadable::TooLarge(limit)));
        }
        let whole = if is_archive(head.bytes()) { host.bytes_of(&blob) } else { host.content_of(&blob) };
        copy_content(&host, head.name, whole).await
    })
}

fn moved(name: String) -> Refused {
    (name, Unreadable::Inaccessible("it was moved or changed after you chose it".into()))
}

fn copy_content(host: &Host, name: String, content: Promise) -> Reading {
    let (host, content) = (host.clone(), JsFuture::from(content));
    Box::pin(async move {
        let Ok(content) = content.await.map(Content::unchecked_from_js) else {
            return Err(moved(name));
        };
        let bytes = match content.bytes() {
            Some(bytes) => Some(copy_bytes(&host, bytes).await),
            None => None,
        };
        Ok(Loaded { name, text: copy_text(&host, content.text()).await, bytes })
    })
}

async fn copy_bytes(host: &Host, bytes: Uint8Array) -> Vec<u8> {
    let mut copy = Vec::with_capacity(bytes.length() as usize);
    in_pieces(host, bytes.length(), &mut |from, to| copy.append(&mut bytes.subarray(from, to).to_vec()))
        .await;
    copy
}

async fn copy_text(host: &Host, text: JsString) -> String {
    let mut copy = String::with_capacity(text.length() as usize);
    // A piece must not end between the two halves of a surrogate pair.
    let boundary = |at: u32| at + u32::from((0xdc00..0xe000).contains(&(text.char_code_at(at) as u32)));
    in_pieces(host, text.length(), &mut |from, to| {
        copy += &String::from(text.slice(boundary(from), boundary(to)))
    })
    .await;
    copy
}

async fn in_pieces(host: &Host, length: u32, copy: &mut dyn FnMut(u32, u32)) {
    for from in (0..length).step_by(PIECE as usize) {
        if from > 0 {
            host.yield_now().await;
        }
        copy(from, from + PIECE);
    }
}
