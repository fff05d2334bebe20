//! Each view's address. What the user brought is named by a number that means nothing outside this tab.

use leptos::prelude::window;
use wasm_bindgen::JsValue;

#[derive(Clone, PartialEq)]
pub enum Address {
    Landing,
    Brought {
        id: u64,
        row: Option<usize>,
    },
    Sample(String),
    Published(String),
    /// A link that holds a proof, whole.
    Link(String),
}

impl Address {
    pub fn current() -> Self {
        let whole = window().location().href().unwrap_or_default();
        let fragment = whole.split_once('#').map_or("", |(_, fragment)| fragment);
        let value = |name: &str| fragment.split('&').find_map(|pair| pair.strip_prefix(name));
        if let Some(id) = value("files=").and_then(|id| id.parse().ok()) {
            Self::Brought { id, row: value("row=").and_then(|row| row.parse().ok()) }
        } else if let Some(name) = value("sample=") {
            Self::Sample(name.into())
        } else if let Some(published) = Self::published_in(&whole) {
            published
        } else if value("proof=").is_some()
            || ["?capsule=", "&capsule="].iter().any(|name| whole.contains(name))
        {
            Self::Link(whole)
        } else {
            Self::Landing
        }
    }

    /// Mail and chat programs leave punctuation or a query after a link, so the id ends where its letters do.
    pub fn published_in(link: &str) -> Option<Self> {
        let (_, rest) = link.split_once("#published=")?;
        let id: String = rest.chars().take_while(char::is_ascii_alphanumeric).collect();
        Some(Self::Published(id.to_ascii_lowercase()))
    }

    /// Without a query, which may hold an earlier proof.
    fn text(&self) -> String {
        let page = page();
        match self {
            Self::Landing => page,
            Self::Brought { id, row: None } => format!("{page}#files={id}"),
            Self::Brought { id, row: Some(row) } => format!("{page}#files={id}&row={row}"),
            Self::Sample(name) => format!("{page}#sample={name}"),
            Self::Published(id) => format!("{page}#published={id}"),
            Self::Link(whole) => whole.clone(),
        }
    }

    pub fn push(&self) {
        let _ = window()
            .history()
            .map(|history| history.push_state_with_url(&JsValue::NULL, "", Some(&self.text())));
    }

    pub fn replace(&self) {
        let _ = window()
            .history()
            .map(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&self.text())));
    }
}

fn page() -> String {
    window().location().href().unwrap_or_default().split(['?', '#']).next().unwrap_or_default().into()
}

/// A path on this disk opens nowhere else, and may name its owner.
pub fn shareable_page() -> String {
    Some(page()).filter(|page| !page.starts_with("file:")).unwrap_or("file:///capsule-verifier.html".into())
}
