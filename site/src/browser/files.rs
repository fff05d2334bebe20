//! The files that the user brings. They are read here, because WebKit's workers cannot read them from `file://`.

use std::sync::{Arc, OnceLock};

use capsule_messages::{File, Refusal};
use capsule_verifier::{
    Unreadable,
    internals::{HEAD_BYTES, size_limit},
};
use futures::future::{LocalBoxFuture, join_all};
use js_sys::{Array, Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, DataTransfer, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

use super::dom::{blob_of, next_task};

const ENTRIES_A_TASK: usize = 50;
const MOST_TO_ASK_ABOUT: u32 = 300;
const LARGEST_TO_REMEMBER: u32 = 4 << 20;

#[derive(Clone)]
pub struct Brought {
    pub name: String,
    pub is_in_folder: bool,
    content: Result<Blob, Refusal>,
    /// What was first read, so that a later change on disk does not take the proof from the page.
    remembered: Arc<OnceLock<Uint8Array>>,
}

impl PartialEq for Brought {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.remembered, &other.remembered)
    }
}

impl Brought {
    pub fn new(name: &str, content: Result<Blob, Refusal>) -> Self {
        Self { name: name.into(), is_in_folder: false, content, remembered: Arc::default() }
    }

    pub fn of_bytes(name: &str, bytes: &[u8]) -> Self {
        Self::new(name, Ok(blob_of(&Uint8Array::from(bytes))))
    }

    fn chosen(file: web_sys::File) -> Self {
        Self::new(&file.name(), Ok(file.into()))
    }

    /// Asking waits for the disk, so it is not done for thousands at once.
    pub fn size(&self) -> f64 {
        self.content.as_ref().map_or(0.0, Blob::size)
    }

    /// The bytes are the caller's to hand over.
    pub async fn read(&self) -> (File, Uint8Array) {
        let bytes = self.bytes().await;
        let file = File { name: self.name.clone(), refusal: bytes.as_ref().err().copied() };
        (file, bytes.unwrap_or_default())
    }

    pub async fn read_and_remember(&self) -> (File, Uint8Array) {
        let (file, bytes) = self.read().await;
        if file.refusal.is_none() && bytes.length() <= LARGEST_TO_REMEMBER {
            self.remembered.get_or_init(|| Uint8Array::new(&bytes));
        }
        (file, bytes)
    }

    async fn bytes(&self) -> Result<Uint8Array, Refusal> {
        if let Some(bytes) = self.remembered.get() {
            return Ok(Uint8Array::new(bytes));
        }
        let blob = self.content.clone()?;
        // The start of a large file may show already that it is past a limit.
        if blob.size() > LARGEST_TO_REMEMBER.into() {
            let head = blob.slice_with_i32_and_i32(0, HEAD_BYTES as i32).map_err(|_| Refusal::Gone)?;
            match size_limit(&bytes_of(&head).await?.to_vec()) {
                Ok(limit) if blob.size() > limit as f64 => return Err(Refusal::TooLarge(limit)),
                Err(Unreadable::TooDeep) => return Err(Refusal::TooDeep),
                _ => {}
            }
        }
        bytes_of(&blob).await
    }
}

async fn bytes_of(blob: &Blob) -> Result<Uint8Array, Refusal> {
    JsFuture::from(blob.array_buffer())
        .await
        .map(|buffer| Uint8Array::new(&buffer))
        .map_err(|_| Refusal::Gone)
}

/// The files one after another, which the verifier reads as a set.
pub fn joined(files: &[Brought]) -> Blob {
    let line_break = JsValue::from_str("\n");
    let parts = files.iter().filter_map(|file| file.content.as_ref().ok());
    let parts: Array = parts.flat_map(|blob| [blob.into(), line_break.clone()]).collect();
    Blob::new_with_blob_sequence(&parts).unwrap_throw()
}

pub fn chosen(list: Option<FileList>) -> Vec<Brought> {
    list.iter()
        .flat_map(|list| (0..list.length()).filter_map(|index| list.get(index)))
        .map(Brought::chosen)
        .collect()
}

/// The items are taken at once: the browser empties them when the event ends. Folders are listed later.
pub fn transferred(transfer: &DataTransfer) -> impl Future<Output = Vec<Brought>> + use<> {
    let items = transfer.items();
    let mut files = vec![];
    let mut folders = vec![];
    for item in (0..items.length()).filter_map(|index| items.get(index)) {
        let Ok(Some(file)) = item.get_as_file() else { continue };
        // Asking waits for the disk. In a heap, a folder that is named like a file gets a row as an unreadable one.
        let may_be_folder = items.length() <= MOST_TO_ASK_ABOUT || file.type_().is_empty();
        match may_be_folder
            .then(|| item.webkit_get_as_entry().ok()?)
            .flatten()
            .filter(FileSystemEntry::is_directory)
        {
            Some(folder) => folders.push(folder),
            None => files.push(Brought::chosen(file)),
        }
    }
    async move {
        for folder in folders {
            files.extend(files_under(folder).await);
        }
        files
    }
}

fn files_under(entry: FileSystemEntry) -> LocalBoxFuture<'static, Vec<Brought>> {
    Box::pin(async move {
        let name = entry.full_path();
        let found =
            |content| Brought { is_in_folder: true, ..Brought::new(name.trim_start_matches('/'), content) };
        if entry.is_file() {
            let entry: &FileSystemFileEntry = entry.unchecked_ref();
            let file = answer(|resolve, reject| entry.file_with_callback_and_callback(resolve, reject)).await;
            return vec![found(file.map(JsCast::unchecked_into).ok_or(Refusal::Gone))];
        }
        let reader = entry.unchecked_ref::<FileSystemDirectoryEntry>().create_reader();
        let mut files = vec![];
        // A reader gives a folder's entries a hundred at a time.
        loop {
            let entries = answer(|resolve, reject| {
                drop(reader.read_entries_with_callback_and_callback(resolve, reject))
            })
            .await;
            let Some(entries) = entries.map(|list| Array::from(&list).to_vec()) else {
                files.push(found(Err(Refusal::EmptyFolder)));
                return files;
            };
            if entries.is_empty() {
                return files;
            }
            // Chromium answers each of these inside the task that asks, so a large folder would freeze the page.
            for entries in entries.chunks(ENTRIES_A_TASK) {
                files.extend(
                    join_all(entries.iter().map(|entry| files_under(entry.clone().unchecked_into())))
                        .await
                        .concat(),
                );
                next_task().await;
            }
        }
    })
}

async fn answer(ask: impl Fn(&Function, &Function)) -> Option<JsValue> {
    JsFuture::from(Promise::new(&mut |resolve, reject| ask(&resolve, &reject))).await.ok()
}
