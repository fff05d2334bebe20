//! Answers the page's jobs. `site/js/engine-worker.js` passes them in.

#[cfg(feature = "full")]
mod identify;
#[cfg(feature = "full")]
mod playground;
mod proof;
#[cfg(feature = "full")]
mod set;
#[cfg(feature = "full")]
mod table;
mod tree;

use capsule_messages::{File, Job, Refusal, Setup, Trusted, proof::Checked};
use capsule_verifier::{
    Expectation, ExpectedKey, KnownSigners, Source, Supplied, Trust, Unreadable, Verifier,
    input::decode,
    internals::{Found, link},
};
use js_sys::{Function, Uint8Array};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use self::proof::Shown;

/// One worker's state.
#[wasm_bindgen]
#[derive(Default)]
pub struct Engine {
    verifier: Verifier,
    shown: Shown,
    #[cfg(feature = "full")]
    set: set::Set,
}

/// A file and its bytes.
struct Received {
    name: String,
    content: Result<Vec<u8>, Unreadable>,
}

type Buffers = std::vec::IntoIter<Uint8Array>;

#[wasm_bindgen]
impl Engine {
    /// One that trusts nobody.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// The reply to a job. `progress` hears of proofs that were checked, and of more that were found.
    #[cfg_attr(not(feature = "full"), expect(unused_variables))]
    pub fn answer(&mut self, buffers: Vec<Uint8Array>, progress: &Function) -> Result<Vec<u8>, JsError> {
        let mut buffers = buffers.into_iter();
        let buffers = &mut buffers;
        match postcard::from_bytes(&next_bytes(buffers))? {
            Job::Prepare(setup) => {
                self.prepare(setup, buffers);
                encode(&())
            }
            Job::Check { file, row, edits } => {
                self.shown = Shown::default();
                let file = Received::take(file, buffers);
                #[cfg(feature = "full")]
                if let Some(row) = row {
                    self.verifier.add_vouchers(self.set.vouchers());
                    return encode(&self.set.check_row(row, file, &edits, &self.verifier, &mut self.shown));
                }
                encode(&self.shown.check_file(file, &edits, &self.verifier))
            }
            Job::Warm(file) => {
                let checked: Checked =
                    Shown::default().check_file(Received::take(file, buffers), &[], &Verifier::default());
                encode(&checked)
            }
            Job::Branch { route, page } => encode(&self.shown.branch(&route, page)),
            Job::Events { first } => encode(&self.shown.events(first)),
            Job::Report => Ok(self.shown.report_json().into()),
            Job::Content => Ok(self.shown.bytes().into()),
            Job::Link => encode(&link::fragment(&self.shown.shareable())),
            #[cfg(feature = "full")]
            other => self.answer_in_full(other, buffers, progress),
            #[cfg(not(feature = "full"))]
            _ => Err(JsError::new("this job is for the full build")),
        }
    }
}

impl Engine {
    fn prepare(&mut self, Setup { trusted, supplied }: Setup, buffers: &mut Buffers) {
        let supply = |file| Received::take(file, buffers).lend(|found| Supplied::new(found.ok()?).ok());
        let verifier = Verifier::new(trust(&trusted), supplied.into_iter().filter_map(supply).collect());
        self.verifier = verifier.expecting(Expectation::parse_all(&trusted.expected).unwrap_or_default());
        #[cfg(feature = "full")]
        self.set.drop_unfinished();
    }

    #[cfg(feature = "full")]
    fn answer_in_full(
        &mut self,
        job: Job,
        buffers: &mut Buffers,
        progress: &Function,
    ) -> Result<Vec<u8>, JsError> {
        match job {
            Job::Identify(files) => encode(
                &files
                    .into_iter()
                    .map(|file| identify::file(&Received::take(file, buffers)))
                    .collect::<Vec<_>>(),
            ),
            Job::Takes { shown, new, is_one_proof } => {
                let mut take_all = |files: Vec<File>| -> Vec<_> {
                    files.into_iter().map(|file| Received::take(file, buffers)).collect()
                };
                encode(&identify::takes(&take_all(shown), &take_all(new), is_one_proof))
            }
            Job::Examine { files, first, among_several, share } => {
                let report = |checked: usize, found: usize| {
                    drop(progress.call2(&JsValue::NULL, &checked.into(), &found.into()))
                };
                let files = files.into_iter().map(|file| Received::take(file, buffers));
                encode(&set::examine((first..).zip(files), among_several, share, &self.verifier, &report))
            }
            Job::Gather => {
                self.set.gather(postcard::from_bytes(&next_bytes(buffers))?, &self.verifier);
                encode(&())
            }
            Job::Finish { head, stated_total } => {
                // A head that cannot be read is one that no set holds.
                let head = (!head.trim().is_empty()).then(|| head.parse().unwrap_or_default());
                encode(&self.set.finish(&self.verifier, head, stated_total))
            }
            Job::Rows(query) => encode(&table::rows(self.set.rows(), &query)),
            Job::Export(format) => Ok(self.set.export(format).into()),
            Job::Issue(draft) => encode(&playground::issue(&draft)),
            _ => Err(JsError::new("this job is answered by both builds")),
        }
    }
}

fn next_bytes(buffers: &mut Buffers) -> Vec<u8> {
    buffers.next().map_or_default(|buffer| buffer.to_vec())
}

fn encode(reply: &impl Serialize) -> Result<Vec<u8>, JsError> {
    Ok(postcard::to_vec(reply)?)
}

fn trust(Trusted { keys, roots, expected: payment, known, site }: &Trusted) -> Trust {
    let expected = if keys.trim().is_empty() { Ok(vec![]) } else { ExpectedKey::parse_all(keys) };
    // While the expected key or payment cannot be read, nothing may turn green.
    let (Ok(expected), Ok(_)) = (expected, Expectation::parse_all(payment)) else { return Trust::default() };
    Trust {
        expected,
        known: KnownSigners::parse(known).unwrap_or_default(),
        listed_by_site: site.clone().and_then(|(host, list)| Some((host, KnownSigners::parse(&list).ok()?))),
        roots: roots.split([' ', ',']).filter_map(|root| root.parse().ok()).collect(),
    }
}

impl Received {
    fn take(File { name, refusal }: File, buffers: &mut Buffers) -> Self {
        let bytes = next_bytes(buffers);
        Self { name, content: refusal.map_or(Ok(bytes), |refusal| Err(unreadable(refusal))) }
    }

    fn lend<T>(&self, read: impl FnOnce(Found<'_>) -> T) -> T {
        match &self.content {
            Ok(bytes) => read(Ok(&Source::new(&self.name, bytes, &decode(bytes)))),
            Err(why) => read(Err((&self.name, why.clone()))),
        }
    }
}

fn unreadable(refusal: Refusal) -> Unreadable {
    let why = match refusal {
        Refusal::TooLarge(limit) => return Unreadable::TooLarge(limit),
        Refusal::TooDeep => return Unreadable::TooDeep,
        Refusal::Gone => "it was moved or changed after you chose it, or the browser ran out of room",
        Refusal::EmptyFolder => {
            "it is a folder that holds no file, or that the browser will not list, as for a page opened from disk. \
             Choose the files themselves, or drop a ZIP"
        }
        Refusal::NotPublished => {
            "this site has no proof with this id. The link may be cut short, or the proof taken down"
        }
        Refusal::Unreachable => {
            "the site does not answer, and this browser has no copy of it. Try again when you are online"
        }
    };
    Unreadable::Inaccessible(why.into())
}
