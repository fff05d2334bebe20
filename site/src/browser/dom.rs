//! The document, the clipboard and downloads.

use std::time::Duration;

use js_sys::{Array, Promise};
use leptos::prelude::{document, set_timeout, window};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    Blob, FocusOptions, HtmlAnchorElement, HtmlElement, MessageChannel, ScrollIntoViewOptions,
    ScrollLogicalPosition, Url,
};

/// A download has started long before its address is given up.
const DOWNLOAD_WINDOW: Duration = Duration::from_secs(60);

pub fn find<T: JsCast>(id: &str) -> Option<T> {
    document().get_element_by_id(id).map(JsCast::unchecked_into)
}

/// One that `index.html` has.
pub fn element<T: JsCast>(id: &str) -> T {
    find(id).expect_throw(id)
}

/// Goes on in a task of its own. A timer would do, but a tab in the background gets one a second.
pub async fn next_task() {
    let Ok(channel) = MessageChannel::new() else { return };
    let heard = Promise::new(&mut |resolve, _| channel.port1().set_onmessage(Some(&resolve)));
    if channel.port2().post_message(&JsValue::NULL).is_ok() {
        let _ = JsFuture::from(heard).await;
    }
}

pub async fn sleep(duration: Duration) {
    let elapsed =
        Promise::new(&mut |resolve, _| set_timeout(move || drop(resolve.call0(&JsValue::NULL)), duration));
    let _ = JsFuture::from(elapsed).await;
}

/// Moves the focus to this element once it is drawn.
pub fn focus_soon(id: impl Into<String>) {
    let id = id.into();
    set_timeout(move || drop(find::<HtmlElement>(&id).map(|element| element.focus())), Duration::ZERO);
}

/// Scrolls the verdict into view once it is drawn.
pub fn reveal_verdict(takes_focus: bool) {
    let reveal = move || {
        let heading: HtmlElement =
            document().query_selector("#result > :not([hidden]) .verdict").ok()??.unchecked_into();
        let focus = FocusOptions::new();
        let scroll = ScrollIntoViewOptions::new();
        focus.set_prevent_scroll(true);
        scroll.set_block(ScrollLogicalPosition::Nearest);
        heading.closest(".banner").ok()??.scroll_into_view_with_scroll_into_view_options(&scroll);
        takes_focus.then(|| heading.focus_with_options(&focus))
    };
    set_timeout(move || drop(reveal()), Duration::ZERO);
}

/// `false` when the browser refuses.
pub async fn copy(text: &str) -> bool {
    let clipboard = window().navigator().clipboard();
    !clipboard.is_undefined() && JsFuture::from(clipboard.write_text(text)).await.is_ok()
}

/// `content` is text or bytes.
pub fn blob_of(content: &JsValue) -> Blob {
    Blob::new_with_u8_array_sequence(&Array::of1(content)).unwrap_throw()
}

pub fn download(name: &str, content: &JsValue) {
    let Ok(address) = Url::create_object_url_with_blob(&blob_of(content)) else { return };
    if let Ok(link) = document().create_element("a").map(JsCast::unchecked_into::<HtmlAnchorElement>) {
        link.set_href(&address);
        link.set_download(name);
        link.click();
    }
    set_timeout(move || drop(Url::revoke_object_url(&address)), DOWNLOAD_WINDOW);
}

pub fn random<const N: usize>() -> Option<[u8; N]> {
    let mut bytes = [0; N];
    window().crypto().ok()?.get_random_values_with_u8_array(&mut bytes).ok()?;
    Some(bytes)
}

/// Takes every result off the page, so that no earlier verdict stands, and says why.
pub fn give_up(message: &str) {
    element::<HtmlElement>("app").set_hidden(true);
    if let Some(result) = find::<HtmlElement>("result") {
        result.set_text_content(None);
    }
    let fatal: HtmlElement = element("fatal");
    fatal.set_text_content(Some(message));
    fatal.set_hidden(false);
}
