//! What `js/host.js` does for us: the static parts of the page, and the browser's own services.

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, HtmlElement};

#[wasm_bindgen]
extern "C" {
    /// The object that `js/host.js` makes.
    #[derive(Clone)]
    pub type Host;

    #[wasm_bindgen(method)]
    pub fn element(this: &Host, id: &str) -> HtmlElement;

    /// Hands over what came in while the WebAssembly was loading, and all that comes later.
    #[wasm_bindgen(method)]
    pub fn listen(this: &Host, files: &JsValue, link: &JsValue, key: &JsValue, signers: &JsValue);

    #[wasm_bindgen(method, getter)]
    pub fn build(this: &Host) -> String;

    /// The host that serves the page; nothing for the single file.
    #[wasm_bindgen(method, getter)]
    pub fn site(this: &Host) -> Option<String>;

    #[wasm_bindgen(method, getter, js_name = siteSigners)]
    pub fn site_signers(this: &Host) -> Option<String>;

    /// Resolves to the text of one of the site's own files, or to nothing.
    #[wasm_bindgen(method, js_name = siteText)]
    pub fn site_text(this: &Host, path: &str) -> Promise;

    /// The same as a `Blob`, for a file whose bytes matter.
    #[wasm_bindgen(method, js_name = siteFile)]
    pub fn site_file(this: &Host, path: &str) -> Promise;

    #[wasm_bindgen(method, js_name = storedSigners)]
    pub fn stored_signers(this: &Host) -> Option<String>;

    /// `false` when the browser keeps nothing.
    #[wasm_bindgen(method, js_name = storeSigners)]
    pub fn store_signers(this: &Host, json: &str) -> bool;

    #[wasm_bindgen(method, js_name = setKey)]
    pub fn set_key(this: &Host, text: &str);

    /// Tells a screen reader, and makes room on the page for a result.
    #[wasm_bindgen(method)]
    pub fn announce(this: &Host, text: &str);

    /// Moves the focus to this element once it is drawn.
    #[wasm_bindgen(method)]
    pub fn focus(this: &Host, id: &str);

    /// The chosen file of an `<input type="file">`, which it then forgets.
    #[wasm_bindgen(method, js_name = takeFile)]
    pub fn take_file(this: &Host, event: &JsValue) -> Option<Blob>;

    #[wasm_bindgen(method)]
    pub fn download(this: &Host, name: &str, text: &str);

    /// Copies the page's address with this fragment, if the browser lets it, and gives the link.
    #[wasm_bindgen(method)]
    pub fn share(this: &Host, fragment: &str) -> String;

    #[wasm_bindgen(method)]
    pub fn print(this: &Host);

    #[wasm_bindgen(method)]
    pub fn random(this: &Host, into: &mut [u8]);

    #[wasm_bindgen(method, js_name = nextTask)]
    fn next_task(this: &Host) -> Promise;

    /// Reads a `Blob` or a `Uint8Array` in the worker. Resolves to a [`Content`], or to nothing.
    #[wasm_bindgen(method)]
    pub fn read(this: &Host, source: &JsValue, needs_text: bool) -> Promise;

    /// What was read of a file.
    pub type Content;

    /// In UTF-8.
    #[wasm_bindgen(method, getter)]
    pub fn text(this: &Content) -> Uint8Array;

    /// Nothing where they are the text's own.
    #[wasm_bindgen(method, getter)]
    pub fn bytes(this: &Content) -> Option<Uint8Array>;

    /// A file that the user brought.
    #[derive(Clone)]
    pub type Incoming;

    #[wasm_bindgen(method, getter)]
    pub fn name(this: &Incoming) -> String;

    #[wasm_bindgen(method, getter)]
    pub fn blob(this: &Incoming) -> Blob;

    #[wasm_bindgen(method, getter, js_name = inFolder)]
    pub fn in_folder(this: &Incoming) -> bool;
}

impl Host {
    /// Goes on in a task of its own, so that the browser can draw and take input.
    pub async fn yield_now(&self) {
        // The promise is never rejected.
        let _ = JsFuture::from(self.next_task()).await;
    }
}

pub fn now() -> Option<capsule_verifier::Time> {
    capsule_verifier::Time::from_unix_millis(js_sys::Date::now() as i64)
}
